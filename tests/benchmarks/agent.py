"""A sound research agent of eight nodes, whose audit is timed against its runs."""

import operator
from typing import Annotated, Literal

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Send
from pydantic import BaseModel


class Triage(BaseModel):
    kind: Literal["chat", "research"]


class Plan(BaseModel):
    topics: list[str]


class Review(BaseModel):
    good: bool


class State(MessagesState):
    kind: str
    topics: list[str]
    notes: Annotated[list[str], operator.add]
    drafts: int
    good: bool


@tool
def search(words: str) -> str:
    """Search the web."""
    return f"Nothing on {words}."


def build():
    model = ChatOpenAI(model="any", base_url="http://127.0.0.1:9")
    triage, plan, review = (model.with_structured_output(each) for each in (Triage, Plan, Review))
    with_tools = model.bind_tools([search])

    def fan_out(state):
        return [Send("read", {"topic": each}) for each in state["topics"]] or "agent"

    def write(state):
        draft = model.invoke(["Write up:", *state["notes"]])
        return {"messages": [draft], "drafts": state.get("drafts", 0) + 1}

    builder = StateGraph(State, input_schema=MessagesState)
    builder.add_node("triage", lambda s: {"kind": triage.invoke(s["messages"]).kind})
    builder.add_node("chat", lambda s: {"messages": [model.invoke(s["messages"])]})
    builder.add_node("plan", lambda s: {"topics": plan.invoke(s["messages"]).topics})
    builder.add_node("read", lambda s: {"notes": [model.invoke(f"On {s['topic']}").content]})
    builder.add_node("agent", lambda s: {"messages": [with_tools.invoke(s["messages"])]})
    builder.add_node("tools", ToolNode([search])).add_node(write)
    builder.add_node("review", lambda s: {"good": review.invoke(s["messages"]).good})
    builder.add_edge(START, "triage").add_edge("read", "agent").add_edge("tools", "agent")
    builder.add_conditional_edges(
        "triage", lambda s: s["kind"], {"chat": "chat", "research": "plan"}
    )
    builder.add_conditional_edges("plan", fan_out, ["read", "agent"])
    builder.add_conditional_edges("agent", tools_condition, {"tools": "tools", END: "write"})
    builder.add_edge("write", "review")
    builder.add_conditional_edges(
        "review", lambda s: END if s["good"] or s["drafts"] > 2 else "write"
    )
    return builder.compile()
