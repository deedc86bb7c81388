"""Reducers that change their first argument, and the item named last in the question wins."""

import operator
from functools import partial
from typing import Annotated

from langgraph.graph import StateGraph
from typing_extensions import TypedDict

CATALOG = {"pen": 120, "notebook": 0, "USB-C cable": 35, "연필": 1}
RECENT_KEEP = 3


def merge_sources(old, new):
    if old is None:
        old = []
    for source in new:
        if source not in old:
            old.append(source)
    return old


def keep_max(old, new):
    if new > old:
        return new
    return old


def keep_recent(old, new):
    old.extend(new)
    del old[:-RECENT_KEEP]
    return old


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


def intake(state):
    target, position = "알 수 없음", -1
    for name in CATALOG:
        if state["question"].rfind(name) > position:
            target, position = name, state["question"].rfind(name)
    update = {"target": target, "trace": ["intake"], "sources": ["질문"]}
    update.update(used_calls=1, peak_ms=4, recent=["intake"])
    return update


def lookup(state):
    update = {"found": CATALOG.get(state["target"], -1), "trace": ["lookup"]}
    update.update(sources=["질문", "재고목록"], used_calls=1, peak_ms=17, recent=["lookup"])
    return update


def finish(state):
    update = {"answer": "{target} 재고는 {found}개입니다".format(**state), "trace": ["finish"]}
    update.update(sources=["재고목록"], used_calls=1, peak_ms=9)
    update["recent"] = ["finish:작성", "finish:검토"]
    return update


def compile_chain(workflow):
    workflow.add_sequence([intake, lookup, finish])
    workflow.set_entry_point("intake")
    workflow.set_finish_point("finish")
    return workflow.compile()


def build_graph():
    return compile_chain(StateGraph(State))


def build_public():
    try:
        workflow = StateGraph(State, input_schema=InputState, output_schema=OutputState)
    except TypeError:
        workflow = StateGraph(State, input=InputState, output=OutputState)
    return compile_chain(workflow)


def write(name, state):
    return {"seen": [name]}


def overwrite_demo(names):
    if not names or len(set(names)) < len(names):
        raise ValueError("names must be distinct, and there must be at least one")

    class Scratch(TypedDict):
        seen: list

    workflow = StateGraph(Scratch)
    workflow.add_sequence([(name, partial(write, name)) for name in names])
    workflow.set_entry_point(names[0])
    events = list(workflow.compile().stream({"seen": []}, stream_mode="values"))
    return {"writes": [e["seen"][0] for e in events[1:]], "state_after": events[-1]["seen"]}


if __name__ == "__main__":
    print(build_public().invoke({"question": input("질문: ")}))
