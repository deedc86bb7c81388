"""Lab: state is a set of merge rules."""

from __future__ import annotations

import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

CATALOG = {"볼펜": 120, "공책": 45, "지우개": 8}
RECENT_KEEP = 3


def merge_sources(old, new):
    merged = list(old or [])
    for item in new:
        if item not in merged:
            merged.append(item)
    return merged


def keep_max(old, new):
    return old if old > new else new


def keep_recent(old, new):
    merged = list(old or []) + list(new)
    return merged[-RECENT_KEEP:]


class State(TypedDict, total=False):
    question: str
    target: str
    found: int
    answer: str
    trace: Annotated[list, operator.add]
    sources: Annotated[list, merge_sources]
    used_calls: Annotated[int, operator.add]
    peak_ms: Annotated[int, keep_max]
    recent: Annotated[list, keep_recent]


class InputState(TypedDict):
    question: str


class OutputState(TypedDict):
    answer: str


def intake(state: State):
    target = ""
    for name in CATALOG:
        if name in state["question"]:
            target = name
            break
    return {
        "target": target,
        "trace": ["intake"],
        "sources": ["질문"],
        "used_calls": 1,
        "peak_ms": 4,
        "recent": ["intake"],
    }


def lookup(state: State):
    return {
        "found": CATALOG.get(state["target"], -1),
        "trace": ["lookup"],
        "sources": ["질문", "재고목록"],
        "used_calls": 1,
        "peak_ms": 17,
        "recent": ["lookup"],
    }


def finish(state: State):
    return {
        "answer": f"{state['target']} 재고는 {state['found']}개입니다",
        "trace": ["finish"],
        "sources": ["재고목록"],
        "used_calls": 1,
        "peak_ms": 9,
        "recent": ["finish:작성", "finish:검토"],
    }


def wire(g):
    g.add_node("intake", intake)
    g.add_node("lookup", lookup)
    g.add_node("finish", finish)
    g.add_edge(START, "intake")
    g.add_edge("intake", "lookup")
    g.add_edge("lookup", "finish")
    g.add_edge("finish", END)
    return g.compile()


def build_graph():
    return wire(StateGraph(State))


def build_public():
    return wire(StateGraph(State, input=InputState, output=OutputState))


class Seen(TypedDict):
    seen: list


def overwrite_demo(names):
    g = StateGraph(Seen)
    previous = START
    for name in names:
        g.add_node(name, lambda state, name=name: {"seen": [name]})
        g.add_edge(previous, name)
        previous = name
    g.add_edge(previous, END)
    result = g.compile().invoke({"seen": []})
    return {"writes": names, "state_after": result["seen"]}
