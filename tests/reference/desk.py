"""A solution. Nothing marked SECRET may reach a learner."""

import uuid

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.store.base import BaseStore

__all__ = ["fee", "build"]  # noqa: RUF022

print("SECRET print")


def fee(amount: int) -> int:
    """SECRET docstring"""
    if amount < 0:
        raise ValueError("SECRET error")
    return 0 if amount >= 500 else 3


def build(model: BaseChatModel, store: BaseStore):
    @tool
    def note(text: str) -> str:
        """SECRET description"""
        store.put(("notes",), str(uuid.uuid4()), {"text": text})
        return "kept"

    def agent(state):
        prompt = [("system", "SECRET prompt"), *state["messages"]]
        return {"messages": [model.bind_tools([note]).invoke(prompt)]}

    def tools(state):
        calls = state["messages"][-1].tool_calls
        results = [ToolMessage(note.invoke(c["args"]), tool_call_id=c["id"]) for c in calls]
        return {"messages": results}

    graph = StateGraph(MessagesState).add_node(agent).add_node(tools)
    graph.add_edge(START, "agent").add_edge("tools", "agent")
    graph.add_conditional_edges("agent", lambda s: "tools" if s["messages"][-1].tool_calls else END)
    return graph.compile(checkpointer=MemorySaver(), store=store)
