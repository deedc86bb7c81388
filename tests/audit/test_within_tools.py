"""The search within a tool, from a state that a run reached."""

import sys
from typing import Annotated

import pytest
from langchain_core.tools import StructuredTool, tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, tools_condition

from properties import StandInModel, replay
from properties.audit.search import first_turns
from tests.audit.support import in_this_process, quick

ORDERS = {"O-1": {"items": 2}, "O-2": {"items": 0}}
OPENED = []


@pytest.fixture(autouse=True)
def few_whole_runs(monkeypatch):
    """They are enough to call each tool, and too few to get far into it."""
    monkeypatch.setattr(first_turns, "DEFAULT_EXAMPLES", 3)
    monkeypatch.setattr(first_turns, "_MOST_EXAMPLES", 3)


def agent(one_tool):
    model = StandInModel().bind_tools([one_tool])
    builder = StateGraph(MessagesState)
    builder.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode([one_tool], handle_tool_errors=False))
    builder.add_edge(START, "agent").add_edge("tools", END)
    return builder.add_conditional_edges("agent", tools_condition).compile()


def audited(graph, **options):
    return quick(graph, examples=None, turns=1, **options)


def arguments_in(finding):
    [call] = next(step["tool_calls"] for step in finding.conversation if "tool_calls" in step)
    return call["args"]


def refund(order: str, amount: int, reason: str = "") -> str:
    if order not in ORDERS:
        return "no such order"
    if not reason.startswith("damaged"):
        return "no reason"
    if amount <= 750:
        return "paid"
    return f"{amount / ORDERS[order]['items']} for each"


async def refund_later(order: str, amount: int, reason: str = "") -> str:
    return refund(order, amount, reason)


@pytest.mark.parametrize("body", [{"func": refund}, {"coroutine": refund_later}])
def test_a_crash_behind_three_gates_is_found_and_replays(body):
    graph = agent(StructuredTool.from_function(**body, name="refund", description="Refund."))
    result = audited(graph)
    [crash] = [finding for finding in result.failures() if "ZeroDivision" in finding.message]
    assert arguments_in(crash) == {"order": "O-2", "amount": 751, "reason": "damaged"}
    with in_this_process():
        assert crash.id in [finding.id for finding in replay(result, graph).findings]


def test_each_call_has_the_state_and_the_memory_that_the_run_reached():
    @tool
    def open_case(kind: str, level: int, state: Annotated[dict, InjectedState]) -> str:
        """Open a case."""
        OPENED.append(kind)
        is_first = len(OPENED) < 2 and state["messages"][-1].tool_calls
        if is_first and kind == "fraud" and level == 77:
            return "escalated"
        return "opened"

    assert not audited(agent(open_case)).coverage.missing
    assert audited(agent(open_case), allow_writes=True).coverage.missing


def stuck(kind: str, level: int) -> str:
    """Never return, for one pair of arguments."""
    while kind == "fraud" and level == 77:
        level += 0
        sum(range(100_000))
    return "opened"


def exiting(kind: str, level: int) -> str:
    """Exit, for one pair of arguments."""
    if kind == "fraud" and level == 77:
        sys.exit(1)
    return "opened"


@pytest.mark.parametrize("body", [stuck, exiting])
def test_a_call_that_ends_the_search_is_reported_with_its_arguments(body):
    result = audited(agent(tool(body)), timeout=0.3)
    [finding] = result.failures()
    assert arguments_in(finding) == {"kind": "fraud", "level": 77}
    assert "'level': 77" in repr(finding.case)
