"""Stock lookup: every state key has its own merge rule."""

import inspect
import operator
from functools import lru_cache
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

CATALOG = {"연필": 120, "지우개": 35, "공책": 8}
RECENT_KEEP = 3


def merge_sources(old, new):
    merged = list(old or [])
    for item in new:
        if item not in merged:
            merged.append(item)
    return merged


def keep_max(old, new):
    return new if new > old else old


def keep_recent(old, new):
    merged = list(old) + list(new)
    return merged[-RECENT_KEEP:]


class InputState(TypedDict):
    question: str


class OutputState(TypedDict):
    answer: str


class State(InputState, OutputState):
    target: str
    found: int
    trace: Annotated[list, operator.add]
    sources: Annotated[list, merge_sources]
    used_calls: Annotated[int, operator.add]
    peak_ms: Annotated[int, keep_max]
    recent: Annotated[list, keep_recent]


def intake(state: State):
    target = next((name for name in CATALOG if name in state["question"]), "")
    return {
        "target": target,
        "trace": ["intake"],
        "sources": ["질문"],
        "used_calls": 1,
        "peak_ms": 4,
        "recent": ["intake"],
    }


def lookup(state: State):
    found = CATALOG.get(state["target"], -1)
    return {
        "found": found,
        "trace": ["lookup"],
        "sources": ["질문", "재고목록"],
        "used_calls": 1,
        "peak_ms": 17,
        "recent": ["lookup"],
    }


def finish(state: State):
    answer = f"{state['target']} 재고는 {state['found']}개입니다"
    return {
        "answer": answer,
        "trace": ["finish"],
        "sources": ["재고목록"],
        "used_calls": 1,
        "peak_ms": 9,
        "recent": ["finish:작성", "finish:검토"],
    }


def _wire(builder):
    previous = START
    for node in (intake, lookup, finish):
        builder.add_node(node)
        builder.add_edge(previous, node.__name__)
        previous = node.__name__
    builder.add_edge(previous, END)
    return builder.compile()


@lru_cache(maxsize=None)
def build_graph():
    return _wire(StateGraph(State))


@lru_cache(maxsize=None)
def build_public():
    if "input_schema" in inspect.signature(StateGraph.__init__).parameters:
        return _wire(StateGraph(State, input_schema=InputState, output_schema=OutputState))
    return _wire(StateGraph(State, input=InputState, output=OutputState))


class Seen(TypedDict):
    seen: list


def _writes(name):
    def node(state):
        return {"seen": [name]}

    return node


def overwrite_demo(names):
    builder = StateGraph(Seen)
    for name in names:
        builder.add_node(name, _writes(name))
    for a, b in zip([START, *names], [*names, END]):
        builder.add_edge(a, b)
    result = builder.compile().invoke({"seen": []})
    return {"writes": list(names), "state_after": result["seen"]}
