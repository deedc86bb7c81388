"""Each kind of name in a solution is a step, and a difference in it is put in its own words."""

from dataclasses import replace

import pytest

from properties.authoring import starter
from properties.errors import UsageError
from properties.grading import grader
from properties.grading.plan import Plan
from properties.reference import telling
from properties.reference.plan import plan_for
from properties.reference.side import Makeup

pytestmark = pytest.mark.any_langgraph

SOLUTION = '''
from typing import Literal, TypedDict
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

__all__ = ["LIMIT", "price", "total", "graph"]
LIMIT = 3

class Item(TypedDict):
    name: str
    count: int

class State(TypedDict):
    large: bool
    paid: bool

@tool
def price(size: Literal["small", "large"]) -> int:
    """The price."""
    return len(size)

def total(items: list[Item]) -> int:
    return sum(item["count"] for item in items)

def pay(state):
    if state["large"]:
        return {"paid": interrupt("Pay it? (yes/no)") == "yes"}
    return {"paid": True}

graph = StateGraph(State).add_node(pay).add_edge(START, "pay").compile()
'''


@pytest.fixture(scope="module")
def plan(pool, tmp_path_factory):
    (solution := tmp_path_factory.mktemp("course") / "shop.py").write_text(SOLUTION)
    return plan_for(solution, Plan(examples=6, timeout=0.5), pool)


def first_failure(code, step, plan, pool, folder):
    (folder / "shop.py").write_text(code)
    one_step = replace(plan, steps={step})
    [result] = grader.grade(grader.collect([folder], folder / "zips", one_step), one_step, pool)
    return result.first_failure


@pytest.mark.parametrize(
    ("step", "old", "new", "said", "pasted"),
    [
        (1, "LIMIT = 3", "LIMIT = 4", "LIMIT is wrong: expected 3, not 4.", "print(shop.LIMIT)"),
        (2, "len(size)", "0", "The result of price is wrong", "shop.price.invoke({'size': "),
        (3, "    return sum(", "    while True: pass\n    (", "still computing", "shop.total(["),
        (4, '== "yes"', '!= "yes"', "The key 'paid' of the result is wrong", "Command(resume="),
        (4, '{"paid": True}', "{}", "The result lacks the key 'paid'.", "graph.invoke("),
    ],
)
def test_a_difference_is_told_with_its_call(step, old, new, said, pasted, plan, pool, tmp_path):
    failure = first_failure(SOLUTION.replace(old, new), step, plan, pool, tmp_path)
    assert said in failure.message and pasted in failure.reproduce


@pytest.mark.parametrize(
    ("expected", "actual", "said"),
    [
        ((True, "none"), (False, "none"), "is not compiled"),
        ((False, "none"), (True, "none"), "not yet compiled"),
        ((True, "given"), (True, "own"), "does not use the checkpointer that it is given"),
        ((True, "none"), (True, "own"), "must not have one"),
    ],
)
def test_a_graph_that_is_compiled_in_another_way_is_told_how(expected, actual, said):
    assert said in telling.misbuilt("f", Makeup(*expected, "none"), Makeup(*actual, "none")).message


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("def f(n: int): raise KeyError('always')", "raises on every generated input.*'always'"),
        ("import os\nos._exit(3)", "It ended the process with exit code 3"),
    ],
)
def test_a_solution_that_gives_no_answer_is_refused(code, reason, pool, tmp_path):
    (tmp_path / "lab.py").write_text(code)
    with pytest.raises(UsageError, match=reason):
        plan_for(tmp_path / "lab.py", Plan(examples=2), pool)


def test_an_accident_within_a_run_names_its_input(plan, pool, tmp_path):
    dies = '    if size == "large":\n        __import__("posix")._exit(3)\n    return len(size)'
    failure = first_failure(SOLUTION.replace("    return len(size)", dies), 2, plan, pool, tmp_path)
    assert (failure.input, "exit code 3" in failure.message) == ({"size": "large"}, True)


def test_the_starter_has_a_stub_of_each_kind(plan, tmp_path):
    starter.write(plan.only, tmp_path)
    text = (tmp_path / "shop.py").read_text()
    assert all(stub in text for stub in ("LIMIT = ...", "@tool\ndef price(size", "graph = ..."))


def test_what_a_graph_streams_is_the_learners_choice(plan, pool, tmp_path):
    code = SOLUTION.replace("pay(state):", "pay(state, writer: StreamWriter):\n    writer(1)")
    code = code.replace("import interrupt", "import StreamWriter, interrupt")
    assert first_failure(code, 4, plan, pool, tmp_path) is None
