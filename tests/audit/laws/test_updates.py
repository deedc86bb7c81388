"""`keys-declared`, `state-untouched`, `replay` and `no-echo`."""

import itertools
import operator
from dataclasses import dataclass
from typing import Annotated

import pytest
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.graph import END, MessagesState
from langgraph.types import Command

from properties.audit.core import faults
from properties.audit.generate.marking import MARK
from properties.audit.laws.echo import no_echo
from properties.audit.laws.updates import keys_declared, replay, state_untouched
from tests.audit.laws.histories import (
    ALIKE,
    Rerun,
    Turn,
    graph,
    keeps,
    keys,
    level,
    line,
    only,
    seen,
    times_checked,
    unchecked,
    violations,
)

State = keys(total=int, items=list, log=Annotated[list, operator.add])
PLAIN = graph(State, "a", "b")


def test_a_misspelt_key():
    found = only(keys_declared, Turn(PLAIN).node("a", {"totl": 1}).end())
    assert level(found) == "alarm" and found.message == (
        "Node 'a' returned the key 'totl', which the state does not have, so its value is lost. "
        "Did you mean 'total'?"
    )
    assert keeps(keys_declared, Turn(PLAIN).node("a", {"total": 1}).end())


def test_a_commands_update_is_held_to_the_graph_that_it_is_for():
    outer = graph(keys(owner=str), ("inner", PLAIN))

    def sending(command):
        return Turn(outer).enter("inner").node("a", command).leave().end()

    assert only(keys_declared, sending(Command(update={"owner": "me"}))).node == "inner/a"
    assert keeps(keys_declared, sending(Command(update={"owner": "me"}, graph=Command.PARENT)))


def test_a_dict_of_data_or_an_object_of_the_wrong_class_is_one_mistake():
    @dataclass
    class Other:
        x: int = 1
        y: int = 2

    for returned in ({"x": 1, "y": 2}, Other()):
        assert only(keys_declared, Turn(PLAIN).node("a", returned).end()).about == ("a",)


def test_a_key_from_a_made_up_answer_is_a_note():
    history = Turn(PLAIN).node("a", {"hits": 1}).tool("search", mode="stub", result={"hits": 1})
    assert level(only(keys_declared, history.end())) == "note"


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ('Add links. Reply as {"total": 1}.', "note"),
        ('Reply as {"total": 1, "links": []}.', "alarm"),
        ("Reply in JSON, with a total and links.", "alarm"),
    ],
)
def test_a_key_of_a_reply_counts_if_the_prompt_asks_for_it(prompt, expected):
    turn = Turn(PLAIN).node("a", {"links": 1}).model(prompt, '{"links": 1}', guessed=True)
    assert level(only(keys_declared, turn.end())) == expected


def test_a_key_that_is_only_passed_on():
    sent = Turn(PLAIN).node("a", {"item": 1}, given={"item": 1}, sent=True)
    calling = Turn(PLAIN).enter("a", graph(keys(own=int), "x")).node("x").leave({"own": 1})
    assert keeps(keys_declared, sent.end()) and keeps(keys_declared, calling.end())


def assigns(state):
    state["total"] = 3


def fills_in(state):
    if state.get("total") is None:
        state["total"] = 3
    return {"items": [state["total"]]}


def reads_total(state):
    return {"items": [state["total"]]}


def counts_tries(state):
    state["total"] += 1
    return END


def trims(state):
    reply = state["log"][-1]
    state["log"] = state["log"][-1:]
    return {"log": [reply, "new"]}


def untouched(history):
    """With a copy of the state for each call, the same calls change it."""
    return violations(state_untouched, history, ALIKE)


def test_a_change_that_is_lost():
    [found] = untouched(Turn(graph(State, assigns)).node("assigns", mutates={"total": 3}).end())
    assert found.message == "Node 'assigns' changed 'total' in the state that it was given, to 3."
    assert line(found) == 'state["total"] = 3'


def test_a_routers_change_is_lost_too():
    turn = Turn(graph(State, "a", routers=[("a", counts_tries)]), {"total": 1}).node("a")
    [found] = untouched(turn.router(END, mutates={"total": 2}).end())
    assert found.message.startswith("The router after 'a'") and "from 1 to 2" in found.message


def test_a_helper_that_many_nodes_call_is_one_cause():
    history = Turn(PLAIN).node("a", mutates={"total": 1}).node("b", mutates={"total": 2}).end()
    assert {found.about for found in untouched(history)} == {("helper", "total")}


@pytest.mark.parametrize("returned", [{"total": 3}, Command(update={"total": 3})])
def test_a_change_that_is_returned(returned):
    assert not untouched(Turn(PLAIN).node("a", returned, mutates={"total": 3}).end())


def test_a_change_that_a_crash_kept_from_being_returned():
    assert not untouched(Turn(PLAIN).node("a", raises=OSError(), mutates={"total": 3}).end())


@pytest.mark.parametrize(("input", "is_shared"), [({"items": []}, True), ({}, False)])
def test_a_returned_change_that_a_parallel_node_may_see(input, is_shared):
    turn = Turn(PLAIN, input).node("a", {"items": [1]}, mutates={"items": [1]})
    assert len(untouched(turn.node("b", beside=True).end())) == is_shared


@pytest.mark.parametrize(("later", "is_lost"), [("other", False), (reads_total, True)])
def test_a_default_is_for_the_nodes_own_use(later, is_lost):
    turn = Turn(graph(State, fills_in, later))
    history = turn.node("fills_in", {"items": [3]}, mutates={"total": 3}).end()
    assert len(untouched(history)) == is_lost


def test_a_trim_of_the_nodes_own_copy_is_lost_though_it_returns_the_key():
    turn = Turn(graph(State, trims), {"log": ["x", "y"]})
    [found] = untouched(turn.node("trims", {"log": ["y", "new"]}, mutates={"log": ["y"]}).end())
    assert found.key == "log"


def test_only_the_parallel_node_that_changes_the_state_is_blamed():
    def both(*, a):
        turn = Turn(PLAIN, {"items": []}).node("a", mutates=a)
        return turn.node("b", mutates={"items": [1]}, beside=True).end()

    assert only(state_untouched, both(a={"items": [1]}), Rerun(both(a={}))).node == "b"


def retried():
    turn = Turn(PLAIN, {"items": []})
    turn.node("a", raises=OSError(), mutates={"items": [1]}).fault(faults.TIMEOUT)
    return turn.node("a", {"items": [1, 1]}, given={"items": [1]}, mutates={"items": [1, 1]}).end()


def test_a_retry_is_handed_what_the_failed_attempt_changed():
    straight = Turn(PLAIN).node("a", {"items": [1]}).end()
    rerun = Rerun(lambda calm: straight if calm else retried())
    assert only(state_untouched, retried(), rerun).message.endswith(
        "and changed it again on its retry. So the run ends with 'items' = [1, 1], not [1]."
    )
    assert keeps(state_untouched, retried(), Rerun(retried()))


def test_the_same_change_is_checked_a_few_times():
    history = Turn(PLAIN).node("a", mutates={"total": 3}).end()
    assert times_checked(state_untouched, history) == 12
    assert times_checked(state_untouched, Turn(PLAIN).node("a").end()) == 100


def test_the_updates_add_up():
    assert keeps(replay, Turn(PLAIN, {"log": ["a"]}).node("a", {"log": ["b"], "total": 1}).end())


def test_a_change_in_place_that_reaches_the_state():
    turn = Turn(PLAIN, {"items": []}).node("a", mutates={"items": [1]}).holds(items=[1])
    assert only(replay, turn.end(), ALIKE).message == (
        "Node 'a' changed 'items' in place. The updates add up to 'items' = [], but the state "
        "holds [1]."
    )


def test_a_change_that_no_call_has_made():
    history = Turn(PLAIN).node("a", {"log": ["a"]}).holds(log=["a", "a"]).end()
    assert only(replay, history).message.endswith("Something changed the value without an update.")


def test_a_result_that_is_not_the_last_state():
    assert only(replay, Turn(PLAIN).node("a", {"total": 1}).end(result={"total": 2})).key == "total"


def test_a_reducer_that_stamps_its_writes_cannot_be_replayed():
    stamps = itertools.count()
    shape = graph(keys(log=Annotated[list, lambda held, new: [*held, next(stamps)]]), "a")
    reason = unchecked(replay, Turn(shape).node("a", {"log": ["a"]}).end())
    assert reason == "The reducer of 'log' gives two results for the same writes."


def test_a_reducer_that_knows_a_sentinel_by_identity():
    clear = []
    reducer = lambda held, new: [] if new is clear else held + new  # noqa: E731
    turn = Turn(graph(keys(log=Annotated[list, reducer]), "a"), {"log": ["old"]})
    assert keeps(replay, turn.node("a", {"log": clear}).holds(log=[]).end())


def test_a_reducer_that_fails_when_it_is_called_again():
    turn = Turn(graph(keys(log=Annotated[list, lambda held, new: new[1]]), "a"))
    assert keeps(replay, turn.node("a", {"log": []}).holds(log=["a"]).end())


def echoes(annotation, held, write):
    """What `no-echo` finds in a node that writes `write(held)`."""
    shape = graph(keys(value=annotation), "a")

    def run(prepare=None):
        usual = Turn(shape, {"value": held}).node("a", {"value": write(held)}).end()
        if prepare is None:
            return usual
        [call] = usual.trace.calls
        larger = prepare(call, call.given)["value"]
        return Turn(shape, {"value": held}).node("a", {"value": write(larger)}).end()

    return violations(no_echo, run(), Rerun(run))


def test_a_list_that_is_handed_back():
    [found] = echoes(Annotated[list, operator.add], ["a"], lambda held: [*held, "b"])
    assert found.message == (
        "Node 'a' handed back what 'value' already held, ['a'], in its write ['a', 'b']. The "
        "reducer added it again, giving ['a', 'a', 'b']."
    )


def add_counts(held, new):
    return {key: held.get(key, 0) + new.get(key, 0) for key in {**held, **new}}


@pytest.mark.parametrize(
    ("annotation", "held", "write", "is_echo"),
    [
        (Annotated[str, operator.add], "a", lambda held: held + "b", True),
        (Annotated[int, operator.add], 10, lambda held: held + 1, True),
        (Annotated[dict, add_counts], {"a": 1}, lambda held: {**held, "b": 1}, True),
        (Annotated[str, operator.add], "a", lambda held: "ab", False),
        (Annotated[str, operator.add], "a", lambda held: "a" if held == "a" else "b", False),
        (Annotated[list, operator.add], ["a"], lambda held: held[-1:], False),
        (Annotated[list, operator.add], ["a"], lambda held: ["b"], False),
        (Annotated[int, operator.add], 10, lambda held: held // 10, False),
        (Annotated[int, lambda a, b: max(a, b)], 10, lambda held: held + 1, False),
    ],
)
def test_an_echo_grows_with_what_is_held_and_a_coincidence_does_not(
    annotation, held, write, is_echo
):
    assert len(echoes(annotation, held, write)) == is_echo


def test_the_same_suspect_of_an_echo_is_checked_a_few_times():
    history = Turn(PLAIN, {"log": ["a"]}).node("a", {"log": ["a"]}).end()
    assert times_checked(no_echo, history, seen(history, novel=False)) == 8
    faulty = Turn(PLAIN, {"log": ["a"]}).node("a", {"log": ["a"]}).fault(faults.BLANK).end()
    assert times_checked(no_echo, faulty) == 2
    assert times_checked(no_echo, faulty, seen(faulty, novel=False)) == 0


CHAT = graph(MessagesState, "chat")


def twice(message, reply="Fine."):
    """Two turns, in each of which the node adds such a message."""
    first = Turn(CHAT).node("chat", {"messages": [message()]}).end()
    return Turn(CHAT, after=first).node("chat", {"messages": [message()]}).model(reply=reply).end()


def test_a_system_message_that_every_turn_adds():
    found = only(no_echo, twice(lambda: SystemMessage("Be kind.")), ALIKE)
    assert level(found) == "alarm" and found.message == (
        "Node 'chat' adds the system message 'Be kind.' on every turn, so the conversation holds "
        "it more than once."
    )


def test_an_earlier_turns_question_that_is_added_again():
    history = twice(lambda: HumanMessage(f"Why? {MARK}"))
    assert level(only(no_echo, history, ALIKE)) == "hardening"


@pytest.mark.parametrize(
    "history",
    [
        twice(lambda: SystemMessage("Be kind.", id="fixed")),
        twice(lambda: SystemMessage("A summary."), reply="A summary."),
        twice(lambda: HumanMessage("Go on.")),
    ],
    ids=["it has a fixed id", "the model repeats itself", "it is the node's own prompt"],
)
def test_a_message_that_may_come_again(history):
    assert keeps(no_echo, history, ALIKE)
