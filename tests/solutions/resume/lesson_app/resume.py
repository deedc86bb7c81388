from typing import TypedDict

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, StateGraph

EMAILS = []


class State(TypedDict):
    notified: bool
    step: str


def notify(state):
    if state["notified"]:
        return {"step": "skipped"}
    EMAILS.append("Your order has shipped.")
    return {"notified": True, "step": "sent"}


builder = StateGraph(State)
builder.add_node("notify", notify)
builder.add_edge(START, "notify")
builder.add_edge("notify", END)
app = builder.compile(checkpointer=MemorySaver())
