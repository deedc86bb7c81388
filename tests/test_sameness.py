"""`same` tells values apart by all that they hold, and never guesses that they are equal."""

import copy
import functools
import io
import threading

import pytest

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
