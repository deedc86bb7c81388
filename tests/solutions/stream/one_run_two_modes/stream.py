"""Where two views of a run are compared, both come from the same run."""

from __future__ import annotations

from collections import defaultdict
from functools import reduce
from operator import add
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import StreamWriter

REDUCERS = {"trace": "append"}


class State(TypedDict):
    text: str
    lines: list[str]
    points: list[str]
    todos: list[str]
    summary: str
    trace: Annotated[list[str], add]


def split(state: State):
    return {
        "lines": [s for s in state["text"].split("\n") if s and not s.isspace()],
        "trace": ["split"],
    }


def keypoints(state: State):
    return {"points": [s for s in state["lines"] if "결정" in s], "trace": ["keypoints"]}


def actions(state: State):
    return {"todos": [s for s in state["lines"] if "하기로" in s], "trace": ["actions"]}


def compose(state: State, writer: StreamWriter):
    for key in ("points", "todos"):
        writer({"stage": "compose", key: len(state[key])})
    return {
        "summary": f"결정 {len(state['points'])}건 · 할 일 {len(state['todos'])}건",
        "trace": ["compose"],
    }


def build_graph():
    builder = StateGraph(State)
    for node in (split, actions, keypoints, compose):
        builder.add_node(node)
    builder.add_edge(START, "split")
    builder.add_edge("split", "actions")
    builder.add_edge("split", "keypoints")
    builder.add_edge(["actions", "keypoints"], "compose")
    builder.add_edge("compose", END)
    return builder.compile()


APP = build_graph()


def start(text):
    return dict(text=text, trace=[])


def _events(text, mode):
    return [*APP.stream(start(text), stream_mode=mode)]


def run_values(text):
    return _events(text, "values")


def run_updates(text):
    return _events(text, "updates")


def run_multi(text):
    return _events(text, ["updates", "values"])


def run_custom(text):
    return _events(text, "custom")


def _both(text):
    by_mode = defaultdict(list)
    for mode, value in run_multi(text):
        by_mode[mode].append(value)
    return by_mode["updates"], by_mode["values"]


def _apply(state, event):
    out = dict(state)
    for update in event.values():
        for key, value in (update or {}).items():
            out[key] = [*out.get(key, []), *value] if REDUCERS.get(key) == "append" else value
    return out


def rebuild(text):
    return reduce(_apply, run_updates(text), start(text))


def _unordered(state):
    return {**state, "trace": sorted(state["trace"])}


def rebuild_report(text):
    updates, values = _both(text)
    rebuilt = reduce(_apply, updates, start(text))
    return {
        "same": _unordered(rebuilt) == _unordered(values[-1]),
        "stream_order": rebuilt["trace"],
        "merged_order": values[-1]["trace"],
    }


def run_debug(text):
    tasks = sorted(
        (e["step"], e["payload"]["name"]) for e in _events(text, "debug") if e["type"] == "task"
    )
    steps = defaultdict(list)
    for step, name in tasks:
        steps[step].append(name)
    return dict(steps)


def mode_sequence(text):
    return [pair[0] for pair in run_multi(text)]


def compare_invoke(text):
    updates, values = _both(text)
    (first,) = updates[0]
    return {
        "same": values[-1] == APP.invoke(start(text)),
        "first_node": first,
        "values_events": len(values),
        "updates_events": len(updates),
    }
