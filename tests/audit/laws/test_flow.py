"""`once-per-run`, `join-fires`, `pause-resumable` and `non-blocking`."""

import runpy

import pytest
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, MessagesState

from properties.audit.core.events import Blocking, Question
from properties.audit.laws.flow import join_fires, once_per_run, pause_resumable
from properties.audit.laws.isolation import non_blocking
from properties.compat.langgraph.server import Server
from properties.compat.langgraph.trace import Join
from tests.audit.laws.histories import Rerun, Turn, graph, keeps, keys, level, only

State = keys(slow=int)
UNEVEN = graph(
    State,
    *("short", "long", "longer", "confirm"),
    edges=[
        *[(START, "short"), ("short", "confirm")],
        *[(START, "long"), ("long", "longer"), ("longer", "confirm")],
    ],
)


def both_branches():
    return Turn(UNEVEN).node("short").node("long", beside=True).node("longer")


def test_a_node_after_two_branches_of_uneven_length():
    history = both_branches().node("confirm", beside=True).node("confirm").end()
    assert only(once_per_run, history).message == (
        "Node 'confirm' ran 2 times: after 'short' and again after 'longer'."
    )


def test_a_node_that_waits_for_both_branches():
    assert keeps(once_per_run, both_branches().node("confirm").end())


def test_a_node_that_is_sent_twice():
    turn = both_branches().node("confirm", beside=True, sent=True).node("confirm", sent=True)
    assert keeps(once_per_run, turn.end())


def test_a_node_in_a_loop_or_beside_one():
    turn = Turn(graph(State, "a", "b", "log"))
    turn.node("a", wakes=["b", "log"]).node("b", wakes=["a", "log"]).node("log", beside=True)
    turn.node("a", wakes=[]).node("log", beside=True)
    assert keeps(once_per_run, turn.end())


@pytest.mark.parametrize(("missed", "is_early"), [("slow", True), ("no key of the state", False)])
def test_a_node_that_misses_the_slower_branchs_key(missed, is_early):
    turn = Turn(UNEVEN).node("short").node("long", beside=True)
    history = turn.node("confirm", raises=KeyError(missed)).end()
    if is_early:
        assert only(once_per_run, history).message == (
            "Node 'confirm' missed 'slow': it started while 'longer' had yet to lead to it again."
        )
    else:
        assert keeps(once_per_run, history)


CAFE = graph(State, "kitchen", "bar", "till")
HALF_FED = [Join("till", frozenset({"kitchen", "bar"}), frozenset({"kitchen"}))]


def test_a_join_that_still_waits_at_the_end():
    assert only(join_fires, Turn(CAFE).node("kitchen").end(half_fed=HALF_FED)).message == (
        "The run ended while node 'till' was still waiting for 'bar'; 'kitchen' had run."
    )


def test_a_joins_node_that_another_edge_has_led_to():
    assert keeps(join_fires, Turn(CAFE).node("kitchen").node("till").end(half_fed=HALF_FED))


def test_a_pause_with_no_checkpointer():
    found = only(pause_resumable, Turn(CAFE).node("till", pauses="Pay?").end())
    assert found.message.startswith("The graph pauses at 'till' but has no checkpointer")
    assert level(found) == "alarm"


def test_a_breakpoint_with_no_checkpointer():
    turn = Turn(graph(State, "bar", "till", interrupt_before=["till"])).node("bar").node("till")
    assert only(pause_resumable, turn.end(paused=True)).node == "till"


def test_a_pause_with_a_checkpointer():
    turn = Turn(graph(State, "till", checkpointer=MemorySaver())).node("till", pauses="Pay?")
    assert keeps(pause_resumable, turn.event(Question, "").end())


def test_a_pause_that_the_node_catches():
    found = only(pause_resumable, Turn(CAFE).node("till").event(Question, "cafe.py:3").end())
    assert found.location == "cafe.py:3" and "nobody is asked" in found.message


def test_a_checkpointer_that_the_server_refuses():
    history = Turn(CAFE, server=Server(refused=("checkpointer",))).end()
    assert only(pause_resumable, history).message == (
        "The graph has a checkpointer of its own, so `langgraph dev` refuses to start."
    )


@pytest.mark.parametrize(
    ("server", "expected"),
    [
        ("from .flow import builder as b\napp = b.compile(checkpointer=saver)", "note"),
        ("from shop.flow import graph\ngraph.checkpointer = saver", "note"),
        ("from flow import builder\napp = builder.compile()", "alarm"),
        ("from flow import other\napp = other.compile(checkpointer=saver)", "alarm"),
        ("from workflow import builder\napp = builder.compile(checkpointer=saver)", "alarm"),
    ],
)
def test_a_file_beside_the_graph_may_supply_the_checkpointer(tmp_path, server, expected):
    (tmp_path / "server.py").write_text(server)
    (flow := tmp_path / "flow.py").write_text(
        "def till(state):\n    pass\ndef build():\n    graph = builder.compile()\n"
    )
    turn = Turn(graph(MessagesState, runpy.run_path(str(flow))["till"])).node("till", pauses="Pay?")
    rerun = Rerun()
    rerun.home = f"{flow}:4"
    assert level(only(pause_resumable, turn.end(), rerun)) == expected


def test_a_wait_that_holds_the_event_loop():
    history = Turn(CAFE).node("bar").event(Blocking, "a sleep", "cafe.py:9").end()
    assert only(non_blocking, history).message == (
        "Node 'bar' waits for a sleep without `await`, so every other run on the event loop "
        "stands still."
    )
    assert keeps(non_blocking, Turn(CAFE).node("bar").end())
