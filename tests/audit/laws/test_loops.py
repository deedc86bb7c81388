"""`loop-bounded`."""

import asyncio
import operator
from typing import Annotated

import pytest
from langgraph.channels import UntrackedValue
from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START

from properties.audit.core.faults import NEVER_APPROVES, NEVER_STOPS
from properties.audit.core.results import finding_id
from properties.audit.laws.loops import loop_bounded
from tests.audit.laws.histories import (
    ALIKE,
    Rerun,
    Turn,
    graph,
    keeps,
    key,
    keys,
    level,
    literal,
    only,
    seen,
    times_checked,
    violations,
)

State = keys(drafts=int, good=bool, calls=Annotated[int, UntrackedValue], wanted=int)


def draft(state):
    return {"drafts": state["drafts"] + 1} if state["good"] else None


def limited(state):
    return END if state["good"] or state["drafts"] >= 3 else "draft"


def unlimited(state):
    return END if state["good"] else "draft"


def in_a_thread(function):
    async def awaited(state):
        return await asyncio.to_thread(function, state)

    return awaited


def loop(router=limited, node=draft, state=State, **more):
    routers = [("draft", router, ["draft", "send", END])]
    return graph(state, ("draft", node), "send", edges=[(START, "draft")], routers=routers, **more)


def rounds(shape, *, counted, fault=NEVER_STOPS, input=None):
    turn = Turn(shape, {"drafts": 0} if input is None else input)
    for number in range(1, 7):
        turn.node("draft", {"drafts": number} if counted else None).model().router("draft")
    return turn.fault(fault) if fault else turn


def endless(shape, **how):
    return rounds(shape, **how).end(error=GraphRecursionError())


def ending_at_a_large_count(history):
    return Rerun(lambda prepare: Turn(history.graph).end() if prepare else history)


@pytest.mark.parametrize(
    "shape",
    [
        loop(),
        loop(node=in_a_thread(draft)),
        loop(router=in_a_thread(limited)),
        loop(node=unlimited, state=keys(drafts=Annotated[int, operator.add], good=bool)),
    ],
    ids=["by the node", "in an async wrapper", "tested in an async wrapper", "by the reducer"],
)
def test_a_round_that_is_not_counted(shape):
    history = endless(shape, counted=False)
    found = only(loop_bounded, history, ending_at_a_large_count(history))
    assert level(found) == "alarm" and found.message == (
        "With a model that never gives way, the run keeps going through 'draft'. The router after "
        "'draft' tests a limit, but 'drafts' stays at 0."
    )


def test_the_large_count_is_shown_only_once_the_loop_is_under_way():
    history = endless(loop(), counted=False)
    only(loop_bounded, history, rerun := ending_at_a_large_count(history))
    prepare, calls = rerun.asked[-1]["prepare"], history.trace.calls
    assert prepare(calls[0], {"drafts": 0}) == {"drafts": 0}
    assert prepare(calls[-1], {"drafts": 0}) == {"drafts": 10**6}
    assert prepare(calls[-1], {"drafts": {"all": 0}}) == {"drafts": {"all": 10**6}}


def test_a_limit_that_is_tested_too_late():
    found = only(loop_bounded, endless(loop(), counted=True), ALIKE)
    assert level(found) == "alarm" and found.message.endswith("'drafts' is far past its limit.")


def test_a_helper_may_test_the_count_for_another_end():
    found = only(loop_bounded, endless(loop(in_a_thread(limited)), counted=True), ALIKE)
    assert level(found) == "hardening"


def test_a_limit_that_a_longer_run_comes_to():
    history = endless(loop(), counted=True)
    assert keeps(loop_bounded, history, rerun := Rerun(Turn(history.graph).end()))
    assert rerun.asked[0]["limit"] == 400


def test_a_longer_run_has_room_for_each_number_that_the_loop_tests():
    turn = rounds(loop(unlimited), counted=False).compares(key("size", 6), "<", literal(90), -1)
    rerun = Rerun(Turn(loop()).end())
    assert keeps(loop_bounded, turn.end(error=GraphRecursionError()), rerun)
    assert rerun.asked[0]["limit"] == 95


def test_a_loop_with_no_limit_is_hardening():
    found = only(loop_bounded, endless(loop(unlimited), counted=False))
    assert level(found) == "hardening"
    assert found.message == "Only the model ends the loop through 'draft'."


def test_a_run_that_ends():
    history = rounds(loop(), counted=True).end()
    assert keeps(loop_bounded, history) and times_checked(loop_bounded, history) == 0


def test_a_recursion_limit_is_a_limit():
    assert keeps(loop_bounded, endless(loop(unlimited, recursion_limit=6), counted=False))


@pytest.mark.parametrize(("input", "expected"), [({}, "alarm"), ({"wanted": 9}, "hardening")])
def test_a_recursion_limit_that_comes_before_the_codes_own(input, expected):
    history = endless(loop(recursion_limit=6), counted=True, fault=None, input=input)
    found = only(loop_bounded, history, ending_at_a_large_count(history))
    assert level(found) == expected and found.message.endswith(
        "but the recursion limit of 6 ends the run first, with an error, when 'drafts' is 6."
    )
    assert times_checked(loop_bounded, history) == 3


@pytest.mark.parametrize("counted", [True, False])
def test_a_recursion_limit_that_no_count_would_come_before(counted):
    assert keeps(loop_bounded, endless(loop(recursion_limit=6), counted=counted, fault=None), ALIKE)


def test_a_loop_with_no_limit_is_followed_until_it_is_reported():
    history = endless(loop(unlimited), counted=False)
    reported = seen(history, found={finding_id("loop-bounded", ("unlimited", "draft"))})
    assert times_checked(loop_bounded, history) == 100
    assert times_checked(loop_bounded, history, reported) == 0


def test_a_person_at_the_console_who_holds_up_later_work():
    history = endless(loop(unlimited), counted=False, fault=NEVER_APPROVES)
    hardening, alarm = violations(loop_bounded, history)
    assert (level(hardening), level(alarm), alarm.tentative) == ("hardening", "alarm", True)
    sending = Turn(history.graph).node("send").effect("mail").end()
    assert loop_bounded.confirm(alarm, history, Rerun(), seen(history, sending))
    assert not loop_bounded.confirm(alarm, history, Rerun(), seen(history))


def test_a_person_at_the_console_whose_rounds_have_a_limit():
    history = endless(loop(), counted=True, fault=NEVER_APPROVES)
    assert keeps(loop_bounded, history, ending_at_a_large_count(history))


def pausing(shape, update):
    turn = Turn(shape, {"drafts": 0})
    for number in range(1, 7):
        turn.node("draft", pauses="Good?").answer("no").node("draft", update(number))
        turn.router("draft")
    return turn.fault(NEVER_APPROVES).end(stuck="question")


def test_a_persons_rounds_that_are_not_counted():
    history = pausing(loop(), lambda number: None)
    found = only(loop_bounded, history, ending_at_a_large_count(history))
    assert found.message.startswith("With a person who keeps giving one answer, the run keeps")
    assert found.about == ("limit", "drafts", False)


def test_a_loop_that_pauses_needs_no_limit():
    assert keeps(loop_bounded, pausing(loop(unlimited), lambda number: None))
    assert keeps(loop_bounded, pausing(loop(), lambda number: {"drafts": number}))


def test_a_count_that_starts_again_after_each_pause():
    history = pausing(loop(unlimited), lambda number: {"calls": 1})
    assert only(loop_bounded, history, ending_at_a_large_count(history)).message.startswith(
        "The count in 'calls' is not stored, so it starts again after each pause"
    )
    assert keeps(loop_bounded, history, ALIKE)
