"""`effects-once`, `crash-window` and `private`."""

import json

import pytest
from langchain_core.messages import AIMessage, AIMessageChunk
from langgraph.graph import MessagesState

from properties.audit.core import faults
from properties.audit.core.options import Options
from properties.audit.generate.marking import MARK
from properties.audit.laws.outside import crash_window, effects_once, private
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
    statement_in,
    times_checked,
)

State = keys(receipt=str | None, hits=list, secret=str, extra=dict)
SHOP = graph(State, "review", "other")


def around_a_pause(act, again=None, returns=None):
    """The node acts, pauses, and on its resume acts again."""
    turn = Turn(SHOP).node("review", pauses="Go on?")
    act(turn)
    turn.answer("yes").node("review", returns)
    (again or act)(turn)
    return turn.end()


def mailing(*arguments, **more):
    return lambda turn: turn.effect("mail", *arguments, **more)


def test_an_effect_before_a_pause():
    found = only(effects_once, around_a_pause(mailing("Ann")))
    assert level(found) == "alarm" and found.message == (
        "Node 'review' called mail with ['Ann'] before a pause, and called it again when resumed."
    )


def test_an_effect_after_the_pause_or_with_a_key():
    assert keeps(effects_once, around_a_pause(lambda turn: None, mailing("Ann")))
    assert keeps(effects_once, around_a_pause(mailing("Ann", key="order 1")))


def test_an_effect_with_other_arguments_is_a_repeat_only_if_they_vary_by_themselves():
    history = around_a_pause(mailing("at noon"), mailing("at one"))
    assert keeps(effects_once, history, ALIKE)
    assert not keeps(effects_once, history, Rerun(around_a_pause(mailing("at two"))))


def test_an_effect_in_each_round_of_a_loop():
    turn = Turn(SHOP)
    for _ in range(2):
        turn.node("review", pauses="Again?").answer("yes").node("review").effect("mail")
    assert keeps(effects_once, turn.end())


def test_a_node_that_finished_beside_the_pause():
    turn = Turn(SHOP).node("other").effect("mail").node("review", pauses="Go on?", beside=True)
    assert keeps(effects_once, turn.answer("yes").node("other", beside=True).effect("mail").end())


def test_the_tools_that_run_before_a_pause_are_one_finding():
    history = around_a_pause(
        lambda turn: turn.effect("write").tool("pay", has_acted=True, effects=1)
    )
    found = only(effects_once, history)
    assert found.about == ("review", "the tool") and "called the tool pay" in found.message


def posting(answer, returns=lambda answer: None):
    """A POST before a pause, and its reruns. The node returns what it makes of the answer."""

    def run(case=None):
        given = case.decisions["turn 0/review#0/tool POST"].value if case else answer
        return around_a_pause(lambda turn: turn.request("POST", given), returns=returns(given))

    return run(), Rerun(run)


def test_a_request_whose_answer_is_a_mere_receipt():
    answer = json.dumps({"id": "a", "paid": True, "sum": 1, "more": {}})
    found = only(effects_once, *posting(answer, lambda answer: {"receipt": answer}))
    assert level(found) == "alarm"


def test_a_request_whose_answer_is_put_to_use_may_only_read():
    found = only(effects_once, *posting({"top": "a"}, lambda answer: {"hits": [answer["top"]]}))
    assert level(found) == "hardening" and found.message.endswith("so it may only read.")


def test_a_request_that_is_answered_with_a_list_is_a_search():
    assert keeps(effects_once, *posting({"hits": ["a"]}))


@pytest.mark.parametrize(("is_read", "expected"), [(False, "alarm"), (True, "hardening")])
def test_an_answer_that_the_user_gave_is_not_changed(is_read, expected):
    history = around_a_pause(lambda turn: turn.request("POST", {}, mode="given", is_read=is_read))
    assert level(only(effects_once, history)) == expected


def retried(act, again=None):
    turn = Turn(SHOP).node("review", raises=TimeoutError())
    act(turn)
    turn.fault(faults.TIMEOUT).node("review")
    (again or act)(turn)
    return turn.end()


def test_an_effect_that_a_retry_repeats():
    assert only(effects_once, retried(mailing("Ann"))).message == (
        "Node 'review' called mail with ['Ann'], then met a timeout of the model, and its retry "
        "called it again."
    )


def test_a_retry_that_repeats_nothing():
    assert keeps(effects_once, retried(mailing("Ann", key="order 1")))
    assert keeps(effects_once, retried(mailing("Ann"), mailing("Bo")))
    assert keeps(effects_once, retried(lambda turn: turn.request("POST", ["a hit"])))
    assert keeps(effects_once, retried(lambda turn: None, lambda t: t.effect("a").effect("a")))


def test_a_stubbed_tool_of_a_package_may_have_no_effect():
    history = retried(lambda turn: turn.tool("search", mode="stub", has_acted=True))
    assert level(only(effects_once, history)) == "hardening"


@pytest.mark.parametrize(("calls", "is_repeated"), [(1, True), (2, False)])
def test_a_tool_that_runs_more_often_than_it_is_called(calls, is_repeated):
    turn = Turn(SHOP)
    for _ in range(calls):
        turn.node("other").model(reply=calling("ring", bell=1))
    for _ in range(2):
        turn.node("review").tool("ring", {"bell": 1}, has_acted=True)
    if is_repeated:
        assert "more often than the model called it" in only(effects_once, turn.end()).message
    else:
        assert keeps(effects_once, turn.end())


def booking(after=None):
    return Turn(SHOP, after=after).node("review").effect("book", "the attic").end()


def idle():
    return Turn(SHOP).node("review").runs(statement_in(idle)).end()


def test_an_action_that_is_carried_over_to_the_next_turn():
    history = booking(after=booking())
    found = only(effects_once, history, Rerun(idle()))
    assert found.message.endswith("in one turn, and again in the next, which did not ask for it.")
    assert effects_once.confirm(found, history, Rerun(history), seen(idle()))
    assert not effects_once.confirm(found, history, Rerun(idle()), seen(idle()))


def test_an_action_that_the_next_turn_asks_for():
    assert keeps(effects_once, booking(after=booking()), Rerun(booking()))
    assert keeps(effects_once, booking(after=booking()), Rerun(due=False))


def test_each_effect_has_a_window_for_a_crash():
    assert only(crash_window, booking()).message == (
        "If the process dies after node 'review' calls book and before the next checkpoint, a "
        "resume calls it again."
    )
    safe = Turn(SHOP).node("review").effect("pay", key="order 1").effect("POST", is_read=True)
    assert keeps(crash_window, safe.end())


def test_both_laws_need_an_effect():
    assert effects_once.skip_reason(seen(idle())) == "No run had an effect."
    assert crash_window.skip_reason(seen(booking())) is None


def keeping(update, result, *streamed):
    history = Turn(SHOP, private=["secret"]).node("review", update).node("other").end(result=result)
    return history, Rerun(Turn(SHOP).end(streamed=streamed))


def test_a_private_key_within_the_result():
    update = {"extra": {"rows": [{"secret": 1}]}}
    found = only(private, *keeping(update, update))
    assert found.node == "review"
    assert found.message == "The private key 'secret' comes out in the result of invoke()."


@pytest.mark.parametrize(
    ("event", "outlet"),
    [
        (((), "updates", {"review": {"secret": "x"}}), "the updates stream"),
        ((("inner",), "values", {"secret": "x"}), "the values stream with subgraphs=True"),
    ],
)
def test_a_private_key_in_a_stream(event, outlet):
    assert only(private, *keeping(None, {}, event)).message.endswith(f"comes out in {outlet}.")


def test_a_node_with_the_name_of_a_private_key():
    loop = {}
    loop["again"] = loop
    assert keeps(private, *keeping({"secret": "x"}, loop, ((), "updates", {"secret": {}})))


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        ([], "No key is declared with --private."),
        (["secrit"], "No state has the key 'secrit'. Did you mean 'secret'?"),
        (["secret", "nested"], None),
    ],
)
def test_private_keys_have_to_be_named_rightly(names, reason):
    given = private.skip_reason(seen(shape=SHOP, options=Options(private=names)))
    assert getattr(given, "reason", given) == reason


CHAT = graph(MessagesState, "summarise", "answer")


def summarising(summary, *, is_kept=False, is_streamed=True):
    turn = Turn(CHAT).node("summarise", {"messages": [AIMessage(summary)] * is_kept})
    turn.model(reply=summary).node("answer", {"messages": [AIMessage("Hi.")]}).model(reply="Hi.")
    return turn.end(streamed=[((), "messages", (AIMessageChunk(summary), {}))] * is_streamed)


def test_tokens_that_are_streamed_and_end_in_no_message():
    found = only(private, summarising("In short."), Rerun(summarising(MARK)))
    assert (level(found), found.node) == ("hardening", "summarise")
    assert times_checked(private, summarising("In short.")) == 1


def test_tokens_that_are_kept_or_not_streamed():
    assert keeps(private, summarising("In short.", is_kept=True))
    assert keeps(private, summarising("In short."), Rerun(summarising(MARK, is_streamed=False)))
    assert keeps(private, summarising("In short."), Rerun(summarising(MARK, is_kept=True)))


def test_every_first_turn_is_streamed_for_a_private_key():
    assert times_checked(private, keeping(None, {})[0]) == 100
