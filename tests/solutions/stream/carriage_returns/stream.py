"""Lines keep their carriage return; tuples, extra keys, a helper module and a routed fan-out."""

from __future__ import annotations

from collections import defaultdict
from functools import cache, reduce
from typing import Annotated, TypedDict

from langgraph.graph import StateGraph
from langgraph.types import StreamWriter
from minutes_text import containing, filled_lines

REDUCERS = {"trace": "append"}


def append(old: list[str], new: list[str]) -> list[str]:
    return [*old, *new]


class State(TypedDict, total=False):
    text: str
    lines: tuple[str, ...]
    points: tuple[str, ...]
    todos: tuple[str, ...]
    summary: str
    trace: Annotated[list[str], append]


def split(state: State) -> State:
    return {"trace": ["split"], "lines": filled_lines(state["text"])}


def actions(state: State) -> State:
    return {"trace": ["actions"], "todos": containing("하기로", state["lines"])}


def keypoints(state: State) -> State:
    return {"trace": ["keypoints"], "points": containing("결정", state["lines"])}


def compose(state: State, *, writer: StreamWriter) -> State:
    counts = {key: len(state[key]) for key in ("points", "todos")}
    for key, count in counts.items():
        writer({"stage": "compose", key: count})
    return {"trace": ["compose"], "summary": "결정 {points}건 · 할 일 {todos}건".format(**counts)}


@cache
def build_graph():
    graph = StateGraph(State)
    for node in (compose, actions, keypoints, split):
        graph.add_node(node)
    graph.set_entry_point("split")
    branches = ["actions", "keypoints"]
    graph.add_conditional_edges("split", lambda state: branches, branches)
    graph.add_edge(branches, "compose")
    graph.set_finish_point("compose")
    return graph.compile()


def start(text: str) -> State:
    return State(text=text, trace=[])


def run(text, mode):
    return tuple(build_graph().stream(start(text), stream_mode=mode))


def run_values(text):
    return run(text, "values")


def run_updates(text):
    return run(text, "updates")


def run_multi(text):
    return run(text, ["updates", "values"])


def run_custom(text):
    return run(text, "custom")


def apply(state, event):
    update = next(iter(event.values()))
    appended = {key: append(state[key], update[key]) for key in REDUCERS if key in update}
    return state | update | appended


def rebuild(text):
    return reduce(apply, run_updates(text), start(text))


def rebuild_report(text):
    rebuilt, last = rebuild(text), run_values(text)[-1]
    differing = [key for key in last if rebuilt[key] != last[key]]
    return {
        "same": not differing,
        "differing": differing,
        "stream_order": tuple(rebuilt["trace"]),
        "merged_order": tuple(last["trace"]),
    }


def run_debug(text):
    steps = defaultdict(tuple)
    for event in run(text, "debug"):
        if event["type"] == "task":
            steps[event["step"]] = tuple(sorted((*steps[event["step"]], event["payload"]["name"])))
    return steps


def mode_sequence(text):
    return tuple(mode for mode, _ in run_multi(text))


def compare_invoke(text):
    result = build_graph().invoke(start(text))
    return {
        "same": result == run_values(text)[-1],
        "first_node": next(iter(run_updates(text)[0])),
        "values_events": len(run_values(text)),
        "updates_events": len(run_updates(text)),
        "summary": result["summary"],
    }
