"""State is a set of merge rules: nodes say what changed, reducers say how it is merged."""

import inspect
import operator
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Annotated, Any, TypeAlias, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

CATALOG = {"사과": 12, "배": 0, "포도": 7}
RECENT_KEEP = 3


def merge_sources(old: list[str] | None, new: list[str]) -> list[str]:
    """Keep each value once, in the order first seen. A set would lose that order."""
    return list(dict.fromkeys([*(old or []), *new]))


def keep_max(old: int, new: int) -> int:
    """Keep the larger value. LangGraph cannot read the signature of the built-in max."""
    return max(old, new)


def keep_recent(old: list[str], new: list[str]) -> list[str]:
    """Merge first and trim second, so the limit holds however many entries arrive at once."""
    return [*old, *new][-RECENT_KEEP:]


class InputState(TypedDict):
    question: str


class OutputState(TypedDict):
    answer: str


class State(TypedDict, total=False):
    # With no reducer, the last write wins.
    question: str
    target: str
    found: int
    answer: str

    trace: Annotated[list[str], operator.add]
    sources: Annotated[list[str], merge_sources]
    used_calls: Annotated[int, operator.add]
    peak_ms: Annotated[int, keep_max]
    recent: Annotated[list[str], keep_recent]


def intake(state: State) -> State:
    return {
        "target": next((name for name in CATALOG if name in state["question"]), ""),
        "trace": ["intake"],
        "sources": ["질문"],
        "used_calls": 1,
        "peak_ms": 4,
        "recent": ["intake"],
    }


def lookup(state: State) -> State:
    return {
        # 0 means sold out, so an unknown item needs a value of its own.
        "found": CATALOG.get(state["target"], -1),
        "trace": ["lookup"],
        "sources": ["질문", "재고목록"],
        "used_calls": 1,
        "peak_ms": 17,
        "recent": ["lookup"],
    }


def finish(state: State) -> State:
    return {
        "answer": f"{state['target']} 재고는 {state['found']}개입니다",
        "trace": ["finish"],
        "sources": ["재고목록"],
        "used_calls": 1,
        "peak_ms": 9,
        "recent": ["finish:작성", "finish:검토"],
    }


# Quoted because these classes are not generic in langgraph 0.2.60.
Builder: TypeAlias = "StateGraph[State, None, Any, Any]"
Graph: TypeAlias = "CompiledStateGraph[State, None, Any, Any]"


def wire(builder: Builder) -> Graph:
    builder.add_node("intake", intake)
    builder.add_node("lookup", lookup)
    builder.add_node("finish", finish)
    builder.add_edge(START, "intake")
    builder.add_edge("intake", "lookup")
    builder.add_edge("lookup", "finish")
    builder.add_edge("finish", END)
    return builder.compile()


def build_graph() -> Graph:
    return wire(StateGraph(State))


def build_public() -> Graph:
    """The same graph, taking only the question and giving only the answer from invoke."""
    # langgraph 0.2.60 knows only the short keywords, which later versions deprecate.
    schemas: dict[str, Any] = {"input": InputState, "output": OutputState}
    if "input_schema" in inspect.signature(StateGraph).parameters:
        schemas = {"input_schema": InputState, "output_schema": OutputState}
    return wire(StateGraph(State, **schemas))


class Seen(TypedDict):
    seen: list[str]


def write_name(name: str) -> Callable[..., Seen]:
    """Bind the name now. A lambda written in the loop would see only the last one."""
    return lambda state: {"seen": [name]}


def overwrite_demo(names: Sequence[str]) -> dict[str, list[str]]:
    """Show that a key with no reducer keeps nothing but its last write."""
    builder = StateGraph(Seen)
    for name in names:
        builder.add_node(name, write_name(name))
    for source, target in pairwise([START, *names, END]):
        builder.add_edge(source, target)
    final = builder.compile().invoke({"seen": []})
    return {"writes": list(names), "state_after": final["seen"]}
