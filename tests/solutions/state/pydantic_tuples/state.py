"""Pydantic schemas, tuples for lists and a read-only catalog of one sold-out item."""

import operator
from collections import deque
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Annotated

from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

CATALOG = MappingProxyType({"우산": 0})
RECENT_KEEP = 3


def merge_sources(old, new):
    everything = (*(old or ()), *new)
    return tuple(sorted(set(everything), key=everything.index))


def keep_max(old, new):
    return sorted((old, new))[-1]


def keep_recent(old, new):
    return tuple(deque((*old, *new), maxlen=RECENT_KEEP))


class State(BaseModel):
    question: str = ""
    target: str = ""
    found: int = -1
    answer: str = ""
    trace: Annotated[list[str], operator.add] = []
    sources: Annotated[tuple[str, ...], merge_sources] = ()
    used_calls: Annotated[int, operator.add] = 0
    peak_ms: Annotated[int, keep_max] = 0
    recent: Annotated[tuple[str, ...], keep_recent] = ()


class InputState(BaseModel):
    question: str


class OutputState(BaseModel):
    answer: str


def intake(state: State):
    matches = sorted(name for name in CATALOG if name in state.question)
    return {
        "target": matches[0] if matches else state.question,
        "trace": ["intake"],
        "sources": ("질문",),
        "used_calls": 1,
        "peak_ms": 4,
        "recent": ("intake",),
    }


def lookup(state: State):
    return {
        "found": CATALOG.get(state.target, -1),
        "trace": ["lookup"],
        "sources": ("질문", "재고목록"),
        "used_calls": 1,
        "peak_ms": 17,
        "recent": ("lookup",),
    }


def finish(state: State):
    known = state.found != -1
    return {
        "answer": f"{state.target} 재고는 {state.found}개입니다" if known else "Not in the catalog",
        "trace": ["finish"],
        "sources": ("재고목록",),
        "used_calls": 1,
        "peak_ms": 9,
        "recent": ("finish:작성", "finish:검토"),
    }


def build_graph(**schemas):
    return (
        StateGraph(State, **schemas)
        .add_node("intake", intake)
        .add_node("lookup", lookup)
        .add_node("finish", finish)
        .add_edge(START, "intake")
        .add_edge("intake", "lookup")
        .add_edge("lookup", "finish")
        .add_edge("finish", END)
        .compile()
    )


def build_public():
    return build_graph(input=InputState, output=OutputState)


@dataclass
class Demo:
    seen: list = field(default_factory=list)


def overwrite_demo(names):
    if not names:
        return {"writes": (), "state_after": ()}

    def make_node(name):
        def node(state):
            return {"seen": [name]}

        return node

    graph = StateGraph(Demo)
    for before, name in zip([START, *names], names, strict=False):
        graph.add_node(name, make_node(name)).add_edge(before, name)
    result = graph.compile().invoke({"seen": []}, {"recursion_limit": len(names) + 5})
    return {"writes": tuple(names), "state_after": tuple(result["seen"])}
