"""Audit a sound agent and a faulty graph that pauses in a subgraph, on the installed LangGraph."""

from importlib import metadata
from typing import TypedDict

import tool_agent
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from properties import assert_sound, audit_graph


class Order(TypedDict):
    express: bool
    approved: bool


def reserve():
    pass


def ask(state):
    reserve()
    return {"approved": interrupt("Ship it? (yes/no)") == "yes"}


review = StateGraph(Order).add_node(ask).add_edge(START, "ask").compile()
shop = StateGraph(Order).add_node("review", review).add_edge(START, "review")

if __name__ == "__main__":
    assert_sound(tool_agent.graph, seed=1, examples=10)
    graph = shop.compile(checkpointer=MemorySaver())
    result = audit_graph(graph, effects=["reserve"], seed=1, examples=5)
    assert [finding.law for finding in result.failures()] == ["effects-once"], result
    print(f"langgraph {metadata.version('langgraph')}: both verdicts are right")
