"""What an untyped list holds is learnt from the code's use of it, whatever its key is called."""

import json
import operator
from typing import Annotated, Any

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from properties import UsageError
from properties.audit.core import case as cases
from properties.compat.langgraph.shape import Shape
from tests.audit.support import brief, broken, chain, keys, quick_replay

pytestmark = pytest.mark.any_langgraph

under_any_key = pytest.mark.parametrize("key", ["messages", "기록"])

USES = {
    "texts": lambda items: ", ".join(item.strip() for item in items),
    "numbers": lambda items: sum(items),
    "messages": lambda items: [item.content for item in items],
    "message dicts": lambda items: [item["role"] + item["content"] for item in items],
    "records": lambda items: sum(item["price"] * item["count"] for item in items),
    "records that may lack keys": lambda items: [item.get("price", 0) + 1 for item in items],
    "pairs": lambda items: [name.upper() * (count > 0) for name, count in items],
}


def using(key, use, *later, kind=list):
    def read(state):
        return {"said": str(use(state[key]))}

    state = keys(**{key: kind}, said=str)
    return chain(state, read, *later, inputs=keys(**{key: kind})).compile()


def mistyped(state):
    return {"typo": 1} if len(state["said"]) > 2 else {}


@under_any_key
@pytest.mark.parametrize("use", USES)
def test_each_kind_of_item_is_found(key, use):
    result = brief(using(key, USES[use]), examples=16)
    assert result.passed() and result.finished == result.examples


@pytest.mark.parametrize("kind", [list[Any], list[dict], Annotated[list, operator.add]])
def test_records_are_found_under_other_loose_annotations(kind):
    result = brief(using("messages", USES["records"], kind=kind), examples=16)
    assert result.passed() and result.finished == result.examples


@under_any_key
@pytest.mark.parametrize("use", ["texts", "messages", "message dicts", "pairs"])
def test_a_finding_replays_with_the_same_kind_of_item(key, use):
    result = brief(using(key, USES[use], mistyped), examples=16)
    [finding] = result.failures()
    assert finding.case["exact"] and json.loads(json.dumps(finding.case)) == finding.case
    again = quick_replay(result, using(key, USES[use], mistyped))
    assert [each.outcome for each in again.replayed] == ["fails"]
    assert [each.id for each in again.failures()] == [finding.id]


@under_any_key
@pytest.mark.parametrize("examples", [0, 8])
@pytest.mark.parametrize(
    ("use", "given"),
    [
        ("texts", [" a "]),
        ("messages", [{"role": "user", "content": "a"}]),
        ("message dicts", [{"role": "user", "content": "a"}]),
    ],
)
def test_a_real_input_is_read_as_the_code_uses_it(key, use, given, examples):
    result = brief(using(key, USES[use]), inputs=[{key: given}], examples=examples)
    assert result.findings == () and result.finished == result.examples


def test_a_real_input_of_the_wrong_kind_is_still_a_fault():
    result = brief(using("prices", USES["numbers"]), inputs=[{"prices": [1, "2"]}])
    assert broken(result) == ["completes"]


def test_items_that_only_avoid_a_broken_statement_are_not_taken():
    def use(items):
        for item in items:
            if isinstance(item, HumanMessage):
                return item.content + 1

    [finding] = brief(using("messages", use)).findings
    assert "TypeError" in finding.message and "lists" not in finding.case


@under_any_key
def test_a_list_that_nodes_add_messages_to_is_a_conversation(key):
    def answer(state):
        return {key: [*state[key], AIMessage("Hello")]}

    talk = keys(**{key: Annotated[list, operator.add]})
    assert broken(brief(chain(talk, answer).compile())) == ["no-echo"]


def test_a_case_with_an_unknown_kind_of_list_is_refused():
    document = {"real": False, "exact": True, "decisions": {}, "lists": {"items": "cats"}}
    with pytest.raises(UsageError, match="'items' holds 'cats'"):
        cases.from_json(document, Shape(using("items", len)))


def test_texts_stay_texts_though_a_node_adds_a_message():
    def answer(state):
        return {"log": [AIMessage(" ".join(state["log"]))]}

    graph = chain(keys(log=Annotated[list, operator.add]), answer).compile()
    result = brief(graph, inputs=[{"log": ["a"]}])
    assert result.passed() and result.finished == result.examples
