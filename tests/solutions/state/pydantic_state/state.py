import operator
from typing import Annotated

from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

CATALOG = {"apple": 3, "melon": 0, "grape": 42}
RECENT_KEEP = 3


def merge_sources(old, new):
    both = list(old or []) + list(new)
    return [value for i, value in enumerate(both) if both.index(value) == i]


def keep_max(old, new):
    return max(old, new)


def keep_recent(old, new):
    return (list(old) + list(new))[-RECENT_KEEP:]


class State(BaseModel):
    question: str = ""
    target: str = ""
    found: int = -1
    answer: str = ""
    trace: Annotated[list, operator.add] = []
    sources: Annotated[list, merge_sources] = []
    used_calls: Annotated[int, operator.add] = 0
    peak_ms: Annotated[int, keep_max] = 0
    recent: Annotated[list, keep_recent] = []


class InputState(BaseModel):
    question: str


class OutputState(BaseModel):
    answer: str = ""


def intake(state: State) -> dict:
    target = ""
    for item in CATALOG:
        if item in state.question:
            target = item
    return {
        "target": target,
        "trace": ["intake"],
        "sources": ["질문"],
        "used_calls": 1,
        "peak_ms": 4,
        "recent": ["intake"],
    }


def lookup(state: State) -> dict:
    return {
        "found": CATALOG.get(state.target, -1),
        "trace": ["lookup"],
        "sources": ["질문", "재고목록"],
        "used_calls": 1,
        "peak_ms": 17,
        "recent": ["lookup"],
    }


def finish(state: State) -> dict:
    return {
        "answer": f"{state.target} 재고는 {state.found}개입니다",
        "trace": ["finish"],
        "sources": ["재고목록"],
        "used_calls": 1,
        "peak_ms": 9,
        "recent": ["finish:작성", "finish:검토"],
    }


def assemble(builder):
    builder.add_sequence([intake, lookup, finish])
    builder.add_edge(START, "intake")
    builder.add_edge("finish", END)
    return builder.compile()


def build_graph():
    return assemble(StateGraph(State))


def build_public():
    try:
        builder = StateGraph(State, input_schema=InputState, output_schema=OutputState)
    except TypeError:  # older releases spell the keywords differently
        builder = StateGraph(State, input=InputState, output=OutputState)
    return assemble(builder)


class Scratch(BaseModel):
    seen: list = []


def overwrite_demo(names):
    if not names:
        raise ValueError("need at least one name")
    builder = StateGraph(Scratch)
    builder.add_sequence([(n, lambda _, n=n: {"seen": [n]}) for n in names])
    builder.add_edge(START, names[0])
    return {"writes": names, "state_after": builder.compile().invoke({"seen": []})["seen"]}
