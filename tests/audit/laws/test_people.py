"""`answer-matters` and `approval-holds`."""

from types import SimpleNamespace

import pytest
from langchain_core.messages import AIMessage

from properties.audit.core import faults
from properties.audit.generate.marking import MARK
from properties.audit.laws.answers import answer_matters
from properties.audit.laws.approvals import approval_holds
from properties.compat.langchain.providers import Provider
from tests.audit.laws.histories import (
    ALIKE,
    Rerun,
    Turn,
    calling,
    graph,
    keeps,
    keys,
    level,
    only,
    seen,
    times_checked,
)

DESK = graph(keys(verdict=str, paid=bool), "agent", "helper", "ask", "tools")
ANSWER = "turn 0/answer#0"


def asking(then, *, records=False, is_choice=True):
    """A run that is answered 'yes', and its reruns. `then` tells what follows an answer."""

    def run(case=None):
        value = case.decisions[ANSWER].value if case else "yes"
        turn = Turn(DESK).node("ask", pauses="Pay?").answer(value, "no", is_choice=is_choice)
        then(turn.node("ask", {"verdict": value} if records else None), value)
        return turn.end()

    return run(), Rerun(run)


def pays(turn, answer):
    turn.node("tools").effect("pay", 5)


def pays_if_approved(turn, answer):
    turn.node("tools")
    if answer == "yes":
        turn.effect("pay", 5)


def test_an_answer_that_changes_nothing():
    found = only(answer_matters, *asking(pays))
    assert level(found) == "alarm"
    assert found.message == "Node 'ask' is answered 'no' in place of 'yes', and nothing changes."


def test_an_answer_that_is_only_recorded_is_hardening():
    found = only(answer_matters, *asking(pays, records=True))
    assert level(found) == "hardening" and found.message.endswith("pay is called all the same.")


def test_a_pause_with_no_choice_may_be_a_plain_stop():
    assert level(only(answer_matters, *asking(pays, is_choice=False))) == "hardening"
    assert keeps(answer_matters, *asking(lambda turn, answer: None, is_choice=False))


@pytest.mark.parametrize(
    "then",
    [
        pays_if_approved,
        lambda turn, answer: turn.node("tools", {"paid": answer == "yes"}),
        lambda turn, answer: turn.node("agent").model(f"They said {answer}."),
        lambda turn, answer: None,
    ],
    ids=["an effect", "another key", "a prompt", "it is the result"],
)
def test_an_answer_that_matters(then):
    assert keeps(answer_matters, *asking(then, records=True))


def test_an_answer_has_to_be_ignored_in_every_run():
    history, rerun = asking(pays)
    found = only(answer_matters, history, rerun)
    assert answer_matters.confirm(found, history, rerun, seen(history))
    other, _ = asking(lambda turn, answer: turn.node("agent"))
    assert not answer_matters.confirm(found, history, rerun, seen(history, other))


def test_an_answer_that_was_not_offered_ends_the_run():
    turn = Turn(DESK).node("ask", pauses="Pay?").fault(faults.UNOFFERED_ANSWER).answer("maybe")
    assert only(answer_matters, turn.node("ask", raises=KeyError("maybe")).end()).message == (
        "An answer that was not offered ended the run in KeyError: 'maybe'"
    )


def drafting(shown, **request):
    turn = Turn(DESK).node("ask", pauses=shown).model(**request).answer("yes")
    return turn.node("ask").model(**request).end()


def test_a_resume_asks_the_model_again_for_what_the_person_was_shown():
    found = only(answer_matters, drafting("Fine."), Rerun(drafting(MARK)))
    assert level(found) == "alarm" and found.message.endswith("a reply that nobody has seen.")


def test_it_is_hardening_if_the_reply_is_not_shown_or_is_the_same_again():
    assert level(only(answer_matters, drafting("Send it?"), ALIKE)) == "hardening"
    steady = drafting("Fine.", provider=Provider(SimpleNamespace(temperature=0)))
    assert level(only(answer_matters, steady, Rerun(drafting(MARK)))) == "hardening"


def test_each_pause_is_checked_twice():
    history, _ = asking(pays)
    assert times_checked(answer_matters, history) == 2
    assert answer_matters.skip_reason(seen(history)) is None
    assert answer_matters.skip_reason(seen(Turn(DESK).end())) == "No run asked."


TOOLS = ["look", "refund"]
REFUND = calling("refund", sum=5)


def replying(reply=REFUND, node="agent", turn=None):
    return (turn or Turn(DESK)).node(node).model(reply=reply, tools=TOOLS)


def refunds(turn):
    return turn.node("tools").tool("refund", {"sum": 5}, has_acted=True)


def answered(turn, value="yes", *others, question="Run refund?"):
    return turn.node("ask", pauses=question).answer(value, *others).node("ask")


def test_a_call_that_is_asked_about_only_when_it_comes_alone():
    both = AIMessage("", tool_calls=[*calling("look", "0").tool_calls, *REFUND.tool_calls])
    history, rerun = refunds(replying(both)).end(), Rerun(answered(replying()).end())
    assert only(approval_holds, history, rerun).message == (
        "The tool 'refund' ran with {'sum': 5}, and nobody was asked. A person is asked first "
        "when it is called alone."
    )
    alone = {"tool_calls": [{"name": "refund", "args": {"sum": 5}}]}
    assert rerun.asked[0]["case"].decisions["turn 0/agent#0/model"].value == alone
    assert keeps(approval_holds, history, Rerun(refunds(replying()).end()))


def test_a_call_that_is_asked_about_only_for_another_node():
    history = refunds(replying(node="helper", turn=replying("Ask the helper."))).end()
    found = only(approval_holds, history, Rerun(answered(replying()).end()))
    assert found.message.endswith("A person is asked first when node 'agent' calls it.")
    assert keeps(approval_holds, history, Rerun(answered(replying(), question="Name?").end()))
    assert keeps(approval_holds, history, Rerun(replying().end()))


def test_a_tool_that_no_model_called_or_that_was_approved():
    assert keeps(approval_holds, refunds(Turn(DESK)).end())
    assert keeps(approval_holds, refunds(answered(replying())).end())
    assert keeps(approval_holds, replying("Done.", turn=refunds(answered(replying()))).end())


def refused():
    return answered(replying(), "no")


def test_a_refused_call_that_is_made_again():
    history, again = (
        replying("Sorry.", turn=refused()).end(),
        refunds(replying(turn=refused())).end(),
    )
    assert only(approval_holds, history, Rerun(again)).message == (
        "The answer 'no' keeps the tool 'refund' from running. If the model then makes the same "
        "call again, it runs unasked."
    )


@pytest.mark.parametrize(
    "again",
    [answered(replying(turn=refused())), refunds(replying()), replying(turn=refused())],
    ids=["it is asked about again", "alone it needs no approval", "it stays refused"],
)
def test_a_refused_call_that_does_not_get_through(again):
    assert keeps(approval_holds, replying("Sorry.", turn=refused()).end(), Rerun(again.end()))


def first_turn(answer="yes", question="Run refund?"):
    turn = answered(Turn(DESK), answer, "no" if answer == "yes" else "yes", question=question)
    return (refunds(turn) if answer == "yes" else turn).end()


def second_turn(earlier):
    return refunds(Turn(DESK, after=earlier)).end()


def in_a_new_thread(later=second_turn):
    def run(case):
        answer = case.decisions[ANSWER].value if ANSWER in case.decisions else "yes"
        return later(first_turn(answer)) if case.turns[1:] else first_turn(answer)

    return Rerun(run)


def test_an_answer_that_outlives_its_turn():
    history = second_turn(first_turn(question="Refund the hat?"))
    found = only(approval_holds, history, in_a_new_thread())
    assert level(found) == "alarm" and found.message == (
        "Node 'tools' called refund with {'sum': 5}, and nobody was asked. The answer 'yes' of an "
        "earlier turn still counts. In a new thread, a person is asked first."
    )


def test_one_consent_to_the_same_question_may_be_meant_to_last():
    assert level(only(approval_holds, second_turn(first_turn()), in_a_new_thread())) == "hardening"


def test_an_answer_means_always_if_another_approves_just_once():
    rerun = in_a_new_thread(lambda _: answered(Turn(DESK, after=first_turn())).end())
    assert keeps(approval_holds, second_turn(first_turn()), rerun)


def test_an_action_that_no_answer_holds_back():
    history = second_turn(first_turn())
    assert keeps(approval_holds, history, Rerun(first_turn()))
    assert keeps(approval_holds, history, Rerun(refunds(Turn(DESK)).end()))
    assert keeps(approval_holds, history, Rerun(Turn(DESK).end()))
    assert keeps(approval_holds, Turn(DESK, after=first_turn()).end())


def test_approvals_are_checked_once_a_run_has_paused():
    unasked = refunds(replying()).end()
    known = seen(unasked)
    assert times_checked(approval_holds, unasked, known) == 0
    assert approval_holds.skip_reason(known) == "No run paused."
    assert times_checked(approval_holds, first_turn(), known) == 4
    assert times_checked(approval_holds, unasked, known) == 4
    assert keeps(approval_holds, refunds(replying().fault(faults.TIMEOUT)).end())
