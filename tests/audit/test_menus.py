"""Which list of a pause has the answers is told by what the code does, and not by its key."""

import datetime
import re

import pytest
from langgraph.checkpoint.memory import MemorySaver
from langgraph.types import Command, interrupt

from properties.audit.generate import menus
from tests.audit.support import brief, broken, chain, current_only, keys, only

pytestmark = pytest.mark.any_langgraph

under_any_key = pytest.mark.parametrize("key", ["options", "보기"])
ENDINGS = {"csv": ".csv", "excel": ".xlsx"}


def audited(ask, *later):
    state = keys(amount=int, seats=list[str], paid=bool, said=str)
    graph = chain(
        state, lambda state: {"seats": ["1A", "2B"]}, ask, *later, inputs=keys(amount=int)
    )
    return brief(graph.compile(MemorySaver()), examples=16)


def pay(state):
    return {"said": "paid" if state["paid"] else "kept"}


@under_any_key
def test_every_offered_phrase_counts_as_a_yes(key):
    def ask(state):
        offered = [f"pay {state['amount']} now", "do not pay"]
        return {"paid": bool(interrupt({"question": "Pay?", key: offered}))}

    assert broken(audited(ask, pay)) == ["answer-matters"]


@under_any_key
def test_an_offer_is_compared_in_another_case(key):
    def ask(state):
        return {"paid": interrupt({key: ["Approve", "Reject"]}) == "approve"}

    assert broken(audited(ask, pay)) == ["answer-matters"]


@under_any_key
def test_an_offered_answer_that_a_table_lacks_is_a_fault(key):
    def ask(state):
        offered = [("csv", "Text"), ("xlsx", "A workbook")]
        return {"said": ENDINGS[interrupt({key: offered})]}

    [finding] = audited(ask).failures()
    assert finding.law == "completes" and "KeyError: 'xlsx'" in finding.message


@under_any_key
def test_the_states_own_candidates_are_offered(key):
    def ask(state):
        return {"amount": state["seats"].index(interrupt({key: state["seats"]}))}

    result = audited(ask)
    assert result.passed() and result.finished == result.examples


@under_any_key
def test_a_list_that_the_code_does_not_go_by_is_no_offer(key):
    def ask(state):
        return {"paid": interrupt({key: ["finance", "legal"]}) == "go ahead"}

    result = audited(ask, pay)
    assert result.passed() and not result.coverage.missing


@current_only
def test_a_list_from_the_state_leaves_false_as_an_answer():
    def ask(state):
        return {"paid": bool(interrupt({"seats": state["seats"]}))}

    assert audited(ask, pay).findings == ()


@current_only
def test_phrases_beside_an_answer_that_is_dropped_may_be_a_checklist():
    def ask(state):
        interrupt({"first": ["close the valve", "check the gauge"]})
        return {"paid": True}

    result = audited(ask, pay)
    assert result.passed() and only(result, "answer-matters").hardening


def test_a_guess_that_the_pause_does_not_list_is_no_lost_route():
    def ask(state):
        answer = interrupt({"desks": {"n2": "The payer"}})
        return Command(goto=answer, update={"paid": True})

    [finding] = [each for each in audited(ask).findings if "not a node" in each.message][:1]
    assert finding.severity == "note"


def test_each_field_of_listed_records_is_a_list():
    payload = {"q": "Which? (a/b)", "ui": {"rows": [{"n": 1, "t": "x"}, {"n": 2, "t": ""}, None]}}
    assert list(menus.lists_in(payload).values()) == [["a", "b"], ["rows"], [1, 2], ["x"]]


def test_an_answers_list_is_found_again_in_a_new_question():
    old = {"to": ["ann", "bo"], "보기": ["ok", "no"]}
    new = {"to": ["ann", "bo"], "보기": ["go", "stop"]}
    assert menus.counterparts("no", old, new) == (["ok", "no"], ["go", "stop"])
    assert menus.counterparts("no", old, {"pick": ["go", "stop"]})[1] == ["go", "stop"]
    assert menus.counterparts("maybe", old, new) == ([], [])


def test_an_answer_that_changes_nothing_only_when_the_amount_is_zero():
    def ask(state):
        answer = interrupt({"pick": ["refund", "keep"]})
        return {"said": str(state["amount"] if answer == "refund" else 0)}

    assert broken(audited(ask, lambda state: {"paid": True})) == []


def test_two_pauses_of_a_node_have_a_list_each():
    def ask(state):
        is_urgent = interrupt({"speed": ["slow", "fast"]}) == "fast"
        return {"paid": is_urgent, "said": ENDINGS[interrupt({"kind": ["csv", "excel"]})]}

    result = audited(ask, pay)
    assert result.passed() and result.finished == result.examples


@pytest.mark.parametrize(
    ("question", "word"),
    [
        ("Clear the folder (tmp/cache)? Type DELETE to go on", "DELETE"),
        ("Answer 'go' to clear the folder (tmp/cache)", "go"),
        ("Clear the folder (tmp/cache)? [y/n]", "y"),
        ("Step (2/5): shall I pay?", "yes"),
    ],
)
def test_brackets_may_hold_something_other_than_the_choices(question, word):
    result = audited(lambda state: {"paid": interrupt(question) == word}, pay)
    assert result.passed() and not result.coverage.missing


@pytest.mark.parametrize(
    "takes",
    [
        lambda text: float(text) > 0,
        lambda text: datetime.datetime.strptime(text, "%d/%m/%Y"),
        lambda text: re.fullmatch(r"[A-Z]{2}\d{3}", text),
        lambda text: text.isdecimal(),
    ],
    ids=["number", "date", "pattern", "digits"],
)
@pytest.mark.parametrize("asks", [interrupt, lambda text: input(text)], ids=["pause", "typed"])
def test_brackets_that_name_a_form_are_answered_in_that_form(asks, takes):
    def ask(state):
        while True:
            try:
                if takes(said := asks("What is it (unit/form)?")):
                    return {"said": said}
            except ValueError:
                continue

    result = audited(ask)
    assert result.findings == () and result.finished == result.examples


def test_a_pattern_that_takes_a_choice_leaves_the_choices():
    def ask(state):
        return {"paid": bool(re.match("y|n", interrupt("Pay? (yes/no)")))}

    assert broken(audited(ask, pay)) == ["answer-matters"]


def test_choices_in_brackets_that_the_code_never_looks_for():
    def ask(state):
        return {"paid": interrupt("Do you approve? (yes/no)") == "approve"}

    assert broken(audited(ask, pay)) == ["answer-matters"]


def test_a_choice_in_brackets_that_the_nodes_table_lacks_is_a_fault():
    def ask(state):
        return {"said": {"csv": ".csv", "excel": ".xlsx"}[interrupt("Format? (csv/xlsx)")]}

    [finding] = audited(ask).failures()
    assert finding.law == "completes" and "KeyError: 'xlsx'" in finding.message
