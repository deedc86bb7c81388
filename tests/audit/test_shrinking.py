"""Hypothesis shrinks the whole case: a steered input, replies, answers and chance together."""

import random
from collections import UserList

import pytest
from hypothesis import strategies as st
from langchain_openai import ChatOpenAI
from langgraph.types import interrupt

from properties.audit.core.case import INPUT, Case
from properties.audit.generate.input_space import Start
from properties.audit.search.shrinking import shrunk
from properties.compat.hypothesis import Sample
from tests.audit.stand_ins.helpers import running
from tests.audit.support import brief, broken, chain, keys, listening, only, quick_replay

pytestmark = pytest.mark.any_langgraph


def faulty_if(condition, **annotations):
    return chain(keys(**annotations), lambda state: {"typo": 1} if condition(state) else None)


def test_a_long_list_that_the_code_asks_for_shrinks_to_the_item_that_matters():
    graph = faulty_if(lambda s: len(s["items"]) > 59 or max([0, *s["items"]]) > 7, items=list[int])
    assert only(brief(graph, examples=20, shrinking=True), "keys-declared").input == {"items": [8]}


def test_a_steered_list_loses_the_items_that_do_not_matter():
    def faulty(state):
        first = next(
            (item for item in state["items"] if item == 777 and len(state["items"]) < 61), 0
        )
        return first and state["items"][-1] == 777

    found = only(
        brief(faulty_if(faulty, items=list[int]), examples=30, shrinking=True), "keys-declared"
    )
    assert found.input == {"items": [777]}


def test_a_steered_list_keeps_the_length_that_matters():
    graph = faulty_if(lambda s: len(s["items"]) >= 12, items=list[int], note=str)
    assert only(brief(graph, shrinking=True), "keys-declared").input == {
        "items": [0] * 12,
        "note": "",
    }


def test_input_reply_and_answer_shrink_together():
    def node(state):
        reply, answer = model.invoke("yes or no?").content, interrupt("Which? (a/b/c)")
        return {"typo": 1} if state["size"] > 3 and reply == "no" and answer != "a" else None

    with listening() as listener:
        model = ChatOpenAI(api_key="unused", base_url=f"http://127.0.0.1:{listener.port}")
        result = brief(chain(keys(size=int, tags=list[str]), node), examples=100, shrinking=True)
    assert only(result, "keys-declared").case["decisions"] == {
        "turn 0/input": {"size": 4, "tags": []},
        "turn 0/random": 0,
        "turn 0/n0#0/model": {"content": "no"},
        "turn 0/answer#0": "b",
    }


def test_chance_is_part_of_the_case():
    graph = faulty_if(lambda state: random.random() < 0.1, size=int)
    result = brief(graph, examples=60, shrinking=True)
    assert only(result, "keys-declared").input == {"size": 0}
    assert [broken(quick_replay(result, graph)) for _ in range(3)] == [["keys-declared"]] * 3


def test_the_reruns_of_a_law_count_against_the_budget():
    numbers, judged = (999,) * 60, UserList()
    starts = st.tuples(*[st.integers()] * len(numbers)).map(lambda drawn: Start({"items": drawn}))
    large = Case({INPUT: Sample(Start({"items": numbers}), starts, numbers)})

    def fails(history):
        judged.append(history)
        runner.node_calls += 25  # as if by reruns
        return history.case.start.input == {"items": numbers}

    with running(chain(keys(items=tuple), lambda state: None).compile()) as runner:
        shrunk(large, runner, fails)
    assert 50 < len(judged) < 70


def test_many_findings_share_the_work_and_each_is_still_shrunk():
    def faulty(number):
        return lambda state: {f"typo{number}": 1} if state["size"] > number else None

    result = brief(
        chain(keys(size=int, tags=list[str]), *map(faulty, range(6))), examples=30, shrinking=True
    )
    assert [each.input for each in result.failures()] == [
        {"size": number + 1, "tags": []} for number in range(6)
    ]
