"""The lesson's demo runs at import and leaves an email behind; the skip branch writes nothing."""

from typing import TypedDict

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, StateGraph

EMAILS = []


class State(TypedDict):
    notified: bool
    step: str


def notify(state):
    if state.get("notified"):
        print("already sent")
        return {}
    EMAILS.append(f"email #{len(EMAILS) + 1}")
    return {"notified": True}


builder = StateGraph(State)
builder.add_node("notify", notify)
builder.add_edge(START, "notify")
builder.add_edge("notify", END)
graph = builder.compile(checkpointer=MemorySaver())

config = {"configurable": {"thread_id": "1"}}
graph.invoke({"notified": False, "step": ""}, config)
graph.invoke(None, config)
print("emails sent:", len(EMAILS))
