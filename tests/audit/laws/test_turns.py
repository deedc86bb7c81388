"""`fresh-turn`, which is always hardening."""

import operator
from typing import Annotated

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage
from langgraph.graph import END, MessagesState

from properties.audit.laws.turns import fresh_turn
from tests.audit.laws.histories import (
    ALIKE,
    Rerun,
    Turn,
    graph,
    keeps,
    keys,
    level,
    only,
    seen,
    times_checked,
)

State = keys(blocked=bool, tries=int, found=Annotated[list, operator.add])


def gate(state):
    return END if state.get("blocked") or state.get("tries", 0) > 1 else "answer"


GATED = graph(State, "screen", "answer", routers=[("screen", gate)])


def screening(update, chosen, after=None):
    return Turn(GATED, after=after).node("screen", update).router(chosen).end()


def test_a_flag_that_an_earlier_turn_has_left():
    history = screening(None, END, after=screening({"blocked": True}, END))
    rerun = Rerun(screening(None, "answer", after=history.earlier))
    found = only(fresh_turn, history, rerun)
    assert level(found) == "hardening" and found.message == (
        "The router after 'screen' chose ['__end__'] and not ['answer'], since 'blocked' = True "
        "carries over from an earlier turn."
    )
    assert rerun.asked[0]["prepare"](history.trace.calls[-1], {"blocked": True}) == {
        "blocked": None
    }
    assert keeps(fresh_turn, history, ALIKE)
    assert times_checked(fresh_turn, history) == 2


def test_a_count_that_goes_on_from_the_last_turn():
    history = screening({"tries": 2}, END, after=screening({"tries": 1}, "answer"))
    rerun = Rerun(screening(None, "answer", after=history.earlier))
    assert only(fresh_turn, history, rerun).key == "tries"
    assert rerun.asked[0]["prepare"](history.trace.calls[-1], {"tries": 2}) == {"tries": 1}


@pytest.mark.parametrize(
    ("first", "second"), [({"blocked": True},) * 2, ({"tries": 1}, {"tries": 5})]
)
def test_a_key_that_each_turn_writes_afresh(first, second):
    assert keeps(fresh_turn, screening(second, END, after=screening(first, END)))


def test_the_law_needs_a_second_turn():
    first = screening(None, END)
    assert keeps(fresh_turn, first) and times_checked(fresh_turn, first) == 0
    assert fresh_turn.skip_reason(seen(first)) == "No thread had a second turn."
    assert fresh_turn.skip_reason(seen(screening(None, END, after=first))) is None


def finding(item):
    history = None
    for _ in range(3):
        history = Turn(GATED, after=history).node("answer", {"found": [item]}).model().end()
    return history


def test_a_key_that_grows_with_every_turn():
    assert only(fresh_turn, finding("a page")).message == (
        "Key 'found' grows with every turn: 1, 2, 3 items."
    )


def test_a_transcript_is_meant_to_grow():
    assert keeps(fresh_turn, finding("Bot: Fine."))


def trimming(removed):
    """Each turn brings two messages, and removes so many."""
    shape = graph(MessagesState, "trim")
    history = Turn(shape, {"messages": [HumanMessage("Hi")]}).end()
    for _ in range(4):
        oldest = [RemoveMessage(id=message.id) for message in history.final["messages"][:1]]
        new = [HumanMessage("Hi", id=f"{len(history.turns)} {number}") for number in range(2)]
        oldest += [RemoveMessage(id=message.id) for message in new[: removed - 1]]
        history = (
            Turn(shape, {"messages": new}, after=history).node("trim", {"messages": oldest}).end()
        )
    return history


def test_a_trim_that_falls_short():
    assert only(fresh_turn, trimming(removed=1)).message == (
        "Node 'trim' trims the conversation on every turn, and it still grows: 1, 2, 3, 4, 5 "
        "messages."
    )
    assert keeps(fresh_turn, trimming(removed=2))
