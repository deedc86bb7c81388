"""`same` tells values apart by all that they hold, and never guesses that they are equal."""

import copy
import functools
import io
import threading

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.types import Command, Send

from properties.sameness import same, snapshot

pytestmark = pytest.mark.any_langgraph


class Slotted:
    __slots__ = ("value",)

    def __init__(self, value):
        self.value = value

    def get(self):
        return self.value


class Grid(Slotted):
    """Compares as an array does."""

    def __eq__(self, other):
        raise ValueError("The truth value is ambiguous")

    def __repr__(self):
        return "Grid(...)"


class Array(Grid):
    tolist = Slotted.get


class Table(Grid):
    def equals(self, other):
        return self.value == other.value


def nested(value):
    return functools.reduce(lambda inner, _: [inner], range(5_000), value)


def cyclic(value):
    loop = [value]
    loop.append(loop)
    return loop


@pytest.mark.parametrize(
    "holding",
    [
        *(Slotted, Grid, Array, Table, nested, cyclic, io.StringIO, iter),
        lambda value: Slotted(value).get,
        lambda value: functools.partial(print, value),
    ],
)
def test_a_difference_is_seen_wherever_it_is_held(holding):
    assert same(holding("a"), holding("a")) and not same(holding("a"), holding("b"))


def test_what_cannot_be_looked_into_is_only_itself():
    lock = threading.Lock()
    assert same([lock], snapshot([lock])) and not same(lock, threading.Lock())


def test_a_snapshot_never_looks_like_a_change():
    class Client:
        def __init__(self):
            self.lock = threading.Lock()

        def __deepcopy__(self, _):
            return Client()

    client = Client()
    assert not same(client, copy.deepcopy(client)) and same(client, snapshot(client))


@pytest.mark.parametrize("id", ["1", None])
def test_snapshots_share_a_message_until_it_changes(id):
    message, shared = AIMessage("", id=id, tool_calls=[{"name": "a", "args": {}, "id": "c"}]), {}
    [first], [second] = snapshot([message], shared), snapshot([message], shared)
    assert first is second is not message
    message.tool_calls[0]["args"]["added"] = 1
    [third] = snapshot([message], shared)
    assert (first.tool_calls[0]["args"], third.tool_calls[0]["args"]) == ({}, {"added": 1})


@pytest.mark.parametrize(
    "pair",
    [
        (HumanMessage("a", id="1"), HumanMessage("b", id="1")),
        (HumanMessage("a", id="1", mood="glad"), HumanMessage("a", id="1", mood="sad")),
        [ToolMessage("a", id="1", tool_call_id="c", artifact=Array([n])) for n in (1, 2)],
    ],
    ids=["content", "extra field", "array"],
)
def test_messages_with_one_id_keep_their_own_data(pair):
    first, second = snapshot(list(pair), {})
    assert first is not second and same([first, second], list(pair))


@pytest.mark.parametrize("holding", [lambda s: Send("n", s), lambda s: Command(update=s)])
def test_a_directive_is_copied_even_if_it_holds_a_lock(holding):
    state = {"items": [], "lock": threading.Lock()}
    twin = snapshot(directive := holding(state))
    assert same(twin, directive)
    state["items"].append(1)
    assert not same(twin, directive)


def test_a_tuple_is_as_good_as_a_list_unless_the_type_has_to_be_exact():
    assert same({"a": [1]}, {"a": (1,)}) and not same({"a": [1]}, {"a": (1,)}, exact=True)


def test_a_value_that_is_too_deep_to_copy_is_still_the_same_as_its_snapshot():
    deep = nested("a")
    assert same(snapshot(deep), deep) and not same(snapshot(deep), nested("b"))
