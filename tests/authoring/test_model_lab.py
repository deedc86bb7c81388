"""A lab that hands the learner's builder a model, and calls their `@tool`."""

import subprocess
import sys

import pytest

from properties import StandInModel
from properties.authoring.program import Program
from tests.manual import blocks
from tests.support import grade, statuses

SOLUTION = '''
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph


@tool
def price(size: int) -> int:
    """The price of a pizza."""
    return 1000 * size


def build_agent(model):
    def ask(state):
        return {"messages": [model.bind_tools([price]).invoke(state["messages"])]}

    def answer(state):
        return {"messages": [price.invoke(call) for call in state["messages"][-1].tool_calls]}

    def route(state):
        return "answer" if state["messages"][-1].tool_calls else END

    builder = StateGraph(MessagesState).add_node(ask).add_node(answer).add_edge(START, "ask")
    return builder.add_conditional_edges("ask", route).add_edge("answer", "ask").compile()
'''


@pytest.fixture
def graded(grading_pool, tmp_path):
    def grade_solution(old="", new=""):
        (tmp_path / "pizza_lab.py").write_text(blocks("adding-a-lab.md", "python")[2], "utf-8")
        (tmp_path / "work").mkdir()
        (tmp_path / "work" / "pizza.py").write_text(SOLUTION.replace(old, new))
        return grade(grading_pool, tmp_path / "work", lab=str(tmp_path / "pizza_lab.py"))

    return grade_solution


def printed_by(failure, tmp_path):
    command = [sys.executable, "-c", failure.reproduce]
    return subprocess.run(command, cwd=tmp_path / "work", capture_output=True, check=True).stdout


def test_right_solution_passes(graded):
    assert statuses(graded()) == "pp"


def test_wrong_tool_is_charged_once_and_its_call_can_be_pasted(graded, tmp_path, light_processes):
    result = graded("1000 *", "1000 +")
    assert [step.blocked_by for step in result.steps] == [None, 1]
    assert printed_by(result.first_failure, tmp_path).strip() == b"1001"


def test_reproduction_runs_the_graph_on_the_same_model(graded, tmp_path, light_processes):
    result = graded("[-1].tool_calls]}", "[-1].tool_calls[:1]]}")
    assert statuses(result) == "pf"
    assert result.first_failure.input == {"sizes": [1, 1]}
    last_call = printed_by(result.first_failure, tmp_path).splitlines()[-1]
    assert last_call.count(b"ToolMessage(") == 1


def test_model_writes_itself_as_code_that_replies_the_same():
    model = StandInModel([lambda messages: messages[-1].content * 2, {"a": 1}], seed=3)
    replies = [model.invoke("ab").content for _ in range(3)]
    again = eval(model.as_code())
    assert [again.invoke("ab").content for _ in range(3)] == replies
    assert StandInModel([TimeoutError, print]).as_code() == "StandInModel([TimeoutError])"


def test_a_model_within_the_arguments_gets_one_variable():
    model, program = StandInModel(["a"]), Program()
    assert program.arguments([{"models": [model, 1]}], {"judge": model}) == (
        "{'models': [model, 1]}, judge=model"
    )
    assert sum(line.startswith("model = StandInModel(") for line in program.text()) == 1
