"""Send once per thread, and keep a little bookkeeping beside the flag."""

from __future__ import annotations

import functools
import operator
import uuid
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import StateGraph

EMAILS: list[dict] = []
WORKER = uuid.uuid4().hex  # shown on the receipt


class State(TypedDict, total=False):
    notified: Annotated[bool, operator.or_]  # once true, always true
    step: str
    visits: int
    sent_by: str


def once(flag: str):
    def decorate(node):
        @functools.wraps(node)
        def guarded(state: State) -> State:
            visits = state.get("visits", 0) + 1
            if state.get(flag):
                return {"step": "already sent", "visits": visits}
            return {**node(state), flag: True, "visits": visits}

        return guarded

    return decorate


@once("notified")
def notify(state: State) -> State:
    EMAILS.append({"id": uuid.uuid4().hex, "subject": "Receipt"})
    return {"step": "sent", "sent_by": WORKER}


def build(checkpointer=None):
    graph = StateGraph(State)
    graph.add_node("notify", notify)
    graph.set_entry_point("notify")
    graph.set_finish_point("notify")
    return graph.compile(checkpointer=checkpointer)


preview = build()  # only for drawing
app = build(MemorySaver())
