"""`completes`, but for whose fault a crash is."""

import pytest
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.graph import END
from langgraph.types import Command, Send

from properties.audit.core import faults
from properties.audit.core.events import Connection
from properties.audit.laws import completion
from properties.audit.laws.completion import completes
from properties.isolation.guard import Hang
from tests.audit.laws.histories import (
    Rerun,
    Turn,
    graph,
    judged,
    keeps,
    keys,
    level,
    only,
    seen,
    thrown,
    unchecked,
)

State = keys(tries=int, note=str)


def route(state):
    return state["note"]


PLAIN = graph(State, "a", "b")
MAPPED = graph(State, "a", "b", routers=[("a", route, {"on": "b", "stop": END})])
OPEN = graph(State, "a", "b", routers=[("a", route)])


def test_a_run_that_ends():
    assert judged(completes, Turn(MAPPED).node("a").router("on").node("b").end()) == []


@pytest.mark.parametrize(
    ("turn", "message"),
    [
        (
            Turn(MAPPED).node("a").router("b"),
            "The router after 'a' chose 'b', which is not one of its routes ('on' and 'stop').",
        ),
        (
            Turn(OPEN).node("a").router([Send("c", {}), "b"]),
            "The router after 'a' chose 'c', which is not a node.",
        ),
        (Turn(PLAIN).node("a", Command(goto="c")), "Node 'a' chose 'c', which is not a node."),
    ],
)
def test_a_route_to_nowhere(turn, message):
    found = only(completes, turn.end())
    assert (level(found), found.message) == ("alarm", message)


def test_a_send_or_a_command_to_the_parent_goes_past_the_map():
    assert keeps(completes, Turn(MAPPED).node("a").router(Send("b", {})).end())
    upward = Command(goto="outer", graph=Command.PARENT)
    turn = Turn(graph(State, ("inner", PLAIN), "outer")).enter("inner").node("a", upward).leave()
    assert keeps(completes, turn.end())


def test_a_route_from_a_made_up_answer_is_a_note():
    turn = Turn(MAPPED).node("a").tool("status", mode="service", result={"next": "wait"})
    assert level(only(completes, turn.router("wait").end())) == "note"


@pytest.mark.parametrize(("word", "expected"), [("", "note"), ("a", "note"), ("wait", "alarm")])
def test_a_route_from_a_reply_in_json_counts_if_the_prompt_offers_it(word, expected):
    prompt, reply = 'Answer as {"next": "go" or "wait"}.', f'{{"next": "{word}"}}'
    turn = Turn(MAPPED).node("a").model(prompt, reply, guessed=True)
    assert level(only(completes, turn.router(word).end())) == expected


def test_a_route_in_the_models_own_words_is_for_another_law():
    assert keeps(completes, Turn(MAPPED).node("a").model(reply="Wait").router("wait").end())


def test_two_writes_to_a_key_with_no_reducer():
    turn = Turn(PLAIN).node("a", {"note": "x"}).node("b", {"note": "y"}, beside=True)
    error = InvalidUpdateError("At key 'note': Can receive only one value per step.")
    assert only(completes, turn.end(error=error)).message == (
        "Key 'note' has no reducer, but got 2 writes in one superstep, from 'a' and 'b'. The run "
        "ended in InvalidUpdateError."
    )


def test_a_return_value_that_is_no_update():
    history = Turn(PLAIN).node("a", "a text").end(error=InvalidUpdateError("Expected dict"))
    found = only(completes, history)
    assert (found.node, found.message) == (
        "a",
        "The run ended in InvalidUpdateError: Expected dict",
    )


def looping(shape=OPEN, input=None, step=0, **options):
    turn, tries = Turn(shape, input, **options), (input or {}).get("tries", 0)
    for _ in range(6):
        turn.node("a", {"tries": (tries := tries + step)}).router("a")
    return turn.end(error=GraphRecursionError())


def test_a_loop_with_no_end():
    found = only(completes, looping())
    assert found.message == "The run was still going through 'a' after 250 supersteps."
    assert level(found) == "alarm"


def test_a_loop_that_meets_the_graphs_own_limit():
    limited = graph(State, "a", routers=[("a", route)], recursion_limit=6)
    assert only(completes, looping(limited)).message.endswith("recursion limit of 6.")


def test_a_loop_that_ends_if_its_count_starts_at_zero_is_a_note():
    rerun = Rerun(Turn(OPEN).end())
    assert level(only(completes, looping(input={"tries": 7}, step=1), rerun)) == "note"
    assert rerun.asked[0]["case"].start.input == {"tries": 0}
    assert level(only(completes, looping(input={"tries": 7}, step=1, real=True))) == "alarm"


def sets_a_limit(compiled):
    return compiled.invoke({}, {"recursion_limit": 100})


@pytest.mark.parametrize(("input", "expected"), [({}, "alarm"), ({"tries": 40}, "hardening")])
def test_a_run_past_the_limit_of_a_caller_who_sets_none(monkeypatch, input, expected):
    monkeypatch.setattr(completion, "USUAL_RECURSION_LIMIT", 2)
    found = only(completes, Turn(PLAIN, input).node("a").node("b").end())
    assert level(found) == expected and found.message == (
        "The run takes 2 supersteps, and this version of LangGraph ends one with "
        "GraphRecursionError at 2."
    )


def test_a_caller_in_the_graphs_own_file_may_set_a_limit(monkeypatch):
    monkeypatch.setattr(completion, "USUAL_RECURSION_LIMIT", 2)
    assert keeps(completes, Turn(OPEN).node("a").node("b").end())


def test_a_hang():
    hang = Hang("ran for 5 s", [(__file__, 1)])
    found = only(completes, Turn(PLAIN).node("a", raises=OSError()).end(error=None, hang=hang))
    assert found.message == "Node 'a' hangs: it ran for 5 s."


def test_a_blocked_connection_is_a_note_with_the_flag_that_gets_past_it():
    turn = Turn(PLAIN).node("a", raises=OSError()).event(Connection, "db:5432", "a.py:1", "fetch")
    found = only(completes, turn.end(undecided="a connection was blocked"))
    assert level(found) == "note" and "--stub fetch=null" in found.hint


def test_what_stopped_the_import_is_a_note():
    blocked = [Connection(None, "db:5432", "a.py:1", "connect")]
    known = seen(shape=PLAIN, blocked_at_import=blocked, import_error=thrown(OSError("no key")))
    first, second = completes.check_graph(known)
    assert first.message.startswith("The audit blocked a connection from outside any node")
    assert "the import ended in OSError: no key" in second.message
    assert level(first) == level(second) == "note"


@pytest.mark.parametrize(("stuck", "flag"), [("question", "--answer"), ("breakpoint", "--inputs")])
def test_a_run_that_keeps_pausing_has_no_verdict(stuck, flag):
    assert flag in unchecked(completes, Turn(PLAIN).node("a", pauses="Again?").end(stuck=stuck))


def test_a_run_that_was_set_aside_has_no_verdict():
    history = Turn(PLAIN).node("a", raises=OSError()).end(undecided="no reply fitted")
    assert unchecked(completes, history) == "Some runs were set aside: no reply fitted."


def test_how_a_run_ends_after_an_injected_fault_is_for_other_laws():
    assert keeps(completes, Turn(PLAIN).node("a", raises=OSError()).fault(faults.TIMEOUT).end())


def test_a_middleware_with_no_async_hook_fails_on_a_server():
    error = NotImplementedError("Asynchronous implementation of awrap_model_call is not available")
    found = only(completes, Turn(PLAIN, served=True).node("a", raises=error).end())
    assert "a middleware has no awrap_model_call" in found.message
