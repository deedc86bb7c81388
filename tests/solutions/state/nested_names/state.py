"""Postponed annotations, a helper module, graphs compiled once and a demo at import."""

from __future__ import annotations

from operator import add
from typing import Annotated, TypedDict

from inventory import CATALOG, longest_match
from langgraph.graph import END, START, StateGraph

RECENT_KEEP = 3


def merge_sources(old, new):
    merged = []
    for source in list(old or []) + list(new or []):
        if source not in merged:
            merged.append(source)
    return merged


def keep_max(old, new):
    return max(old or 0, new or 0, 0)


def keep_recent(old, new):
    return (list(old or []) + list(new or []))[-RECENT_KEEP:]


class InputState(TypedDict):
    question: str


class OutputState(TypedDict):
    answer: str


class State(InputState, OutputState):
    target: str | None
    found: int
    in_stock: bool
    trace: Annotated[list[str], add]
    sources: Annotated[list[str], merge_sources]
    used_calls: Annotated[int, add]
    peak_ms: Annotated[int, keep_max]
    recent: Annotated[list[str], keep_recent]


def record(name, sources, ms, recent=None):
    print(f"[{name}] {ms}ms")
    return {
        "trace": [name],
        "sources": sources,
        "used_calls": 1,
        "peak_ms": ms,
        "recent": recent or [name],
    }


def intake(state: State) -> dict:
    return {"target": longest_match(state["question"]), **record("intake", ["질문"], 4)}


def lookup(state: State) -> dict:
    found = CATALOG.get(state["target"], -1)
    return {"found": found, "in_stock": found > 0, **record("lookup", ["질문", "재고목록"], 17)}


def finish(state: State) -> dict:
    answer = "그런 상품은 없습니다"
    if state["found"] >= 0:
        answer = f"{state['target']} 재고는 {state['found']}개입니다"
    return {"answer": answer, **record("finish", ["재고목록"], 9, ["finish:작성", "finish:검토"])}


def assemble(**schemas):
    g = StateGraph(State, **schemas)
    for node in (finish, lookup, intake):
        g.add_node(node)
    g.add_edge("finish", END)
    g.add_edge("lookup", "finish")
    g.add_edge("intake", "lookup")
    g.add_edge(START, "intake")
    return g.compile()


GRAPH = assemble()
PUBLIC = assemble(input=InputState, output=OutputState)


def build_graph():
    return GRAPH


def build_public():
    return PUBLIC


class Demo(TypedDict):
    seen: list[str]


def overwrite_demo(names):
    g = StateGraph(Demo)
    previous = START
    for name in names:
        g.add_node(name, lambda state, name=name: {"seen": [name]})
        g.add_edge(previous, name)
        previous = name
    g.add_edge(previous, END)
    after = g.compile().invoke({"seen": []})["seen"]
    return {"writes": names, "state_after": after, "lost": len(names) - len(after)}


print(GRAPH.invoke({"question": "사과주스 있어요?"}))
print(overwrite_demo(["a", "b", "c"]))
