"""Parallel work runs in the case's order, so one seed gives one report."""

import asyncio
import operator
import secrets
import threading
import time
from collections import UserList
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, StructuredTool
from langgraph.graph import START, MessagesState
from langgraph.prebuilt import InjectedState, ToolNode
from langgraph.types import Command, Send

from properties.audit.core.events import ToolCall
from properties.reports import audits
from tests.audit.stand_ins.helpers import case, running, tool_loop
from tests.audit.support import brief, broken, chain, keys, only, quick, quick_replay, side_by_side
from tests.graphs.schemas import state_graph
from tests.graphs.threads.parts import model

Flag = keys(flag=bool)
both_ways = pytest.mark.parametrize("asynchronous", [False, True], ids=["sync", "async"])


def unhurried(action, asynchronous):
    """A node that first waits for a time that no seed controls."""

    def node(state):
        time.sleep(secrets.randbelow(4) / 1000)
        return action(state)

    async def awaited(state):
        await asyncio.sleep(secrets.randbelow(4) / 1000)
        return action(state)

    return awaited if asynchronous else node


@both_ways
def test_one_seed_gives_one_report(asynchronous):
    actions = [lambda s: {"one": 1}, lambda s: 1 / s["size"] and None, lambda s: [][s["size"]]]
    graph = side_by_side(keys(size=int), *(unhurried(each, asynchronous) for each in actions))
    assert len({audits.render("json", [quick(graph)], "warning") for _ in range(3)}) == 1


def test_the_ids_that_langchain_gives_messages_stay_out_of_a_report():
    def hand_over(state: Annotated[dict, InjectedState], id: Annotated[str, InjectedToolCallId]):
        """Hand over."""
        return Command(update={"messages": [*state["messages"], ToolMessage("", tool_call_id=id)]})

    graph = tool_loop(model, [hand_over])
    [report] = {
        audits.render("json", [brief(graph, faults=True, examples=3)], "warning") for _ in range(2)
    }
    assert '"update"' in report


@both_ways
def test_a_fault_of_one_order_is_found_and_replays(asynchronous):
    arrived = UserList()

    def last(state):
        return {"typo": 1} if arrived[-2:] == ["c", "b"] else None

    def arriving(name):
        return unhurried(lambda state: arrived.append(name), asynchronous)

    graph = side_by_side(Flag, arriving("a"), arriving("b"), arriving("c"))
    graph.add_node("last", last).add_edge(["n0", "n1", "n2"], "last")
    result = brief(graph, examples=40, shrinking=True)
    order = only(result, "keys-declared").case["decisions"]["turn 0/n0#0/order"]
    assert order == ["n0#0", "n2#0", "n1#0"]
    assert "order     n0#0, then n2#0, then n1#0" in audits.render("text", [result], "warning")
    assert broken(quick_replay(result, graph)) == ["keys-declared"]


@both_ways
def test_sends_to_subgraphs_take_turns_at_every_depth(asynchronous):
    ran = UserList()
    nodes = [unhurried(lambda s, n=n: ran.append((s["item"], n)), asynchronous) for n in "xy"]
    builder = state_graph(Flag).add_node("sub", side_by_side(keys(item=int), *nodes).compile())
    builder.add_conditional_edges(START, lambda _: [Send("sub", {"item": n}) for n in range(9)])
    decisions = {"sub#0/order": ["sub#8", "sub#3"], "sub#3/n0#0/order": ["n1#0", "n0#0"]}
    with running(builder) as runner:
        runner.run(case({"flag": True}, decisions=decisions))
    rest = [(item, name) for item in (0, 1, 2, 4, 5, 6, 7) for name in "xy"]
    assert ran == [(8, "x"), (8, "y"), (3, "y"), (3, "x"), *rest]


@both_ways
def test_the_tools_of_one_node_take_turns(asynchronous):
    body = {"coroutine" if asynchronous else "func": unhurried(str, asynchronous)}
    echo = StructuredTool.from_function(name="echo", description="Echo.", **body)
    calls = [{"name": "echo", "args": {"state": name}, "id": name} for name in "abc"]
    decisions = {"n0#0/order of tools": ["call 3", "call 1", "call 2"]}
    graph = chain(MessagesState, ToolNode([echo], handle_tool_errors=False))
    with running(graph, real_tools=["echo"]) as runner:
        history = runner.run(case({"messages": [AIMessage("", tool_calls=calls)]}, None, decisions))
    assert [call.result for call in history.of(ToolCall)] == ["c", "a", "b"]
    assert [message.content for message in history.result["messages"][1:]] == ["a", "b", "c"]


@both_ways
def test_nodes_that_wait_for_each_other_are_let_go(asynchronous):
    meeting = threading.Barrier(2)

    def meet(state):
        meeting.wait()
        return {"met": 1}

    async def awaited(state):
        return await asyncio.to_thread(meet, state)

    state = keys(flag=bool, met=Annotated[int, operator.add])
    assert brief(
        side_by_side(state, *[awaited if asynchronous else meet] * 2, inputs=Flag), examples=2
    ).passed()
