"""Pydantic state. Each report reads all that it needs from a single streamed run."""

import operator
import re
from functools import reduce
from itertools import groupby
from typing import Annotated

from langgraph.graph import StateGraph
from langgraph.types import StreamWriter
from pydantic import BaseModel, Field

REDUCERS = {"trace": "append"}
MERGE = {"append": operator.add, "replace": lambda _old, new: new}


class State(BaseModel):
    text: str
    lines: list[str] = Field(default_factory=list)
    points: list[str] = Field(default_factory=list)
    todos: list[str] = Field(default_factory=list)
    summary: str = ""
    trace: Annotated[list[str], operator.add] = Field(default_factory=list)

    def containing(self, word: str) -> list[str]:
        return [line for line in self.lines if word in line]


def split(state: State) -> dict:
    return {"lines": list(filter(str.strip, re.split(r"\r?\n", state.text))), "trace": ["split"]}


def keypoints(state: State) -> dict:
    return {"points": state.containing("결정"), "trace": ["keypoints"]}


def actions(state: State) -> dict:
    return {"todos": state.containing("하기로"), "trace": ["actions"]}


def compose(state: State, *, writer: StreamWriter) -> dict:
    writer({"stage": "compose", "points": len(state.points)})
    writer({"stage": "compose", "todos": len(state.todos)})
    return {
        "summary": f"결정 {len(state.points)}건 · 할 일 {len(state.todos)}건",
        "trace": ["compose"],
    }


def build_graph():
    return (
        StateGraph(State)
        .add_node(split)
        .add_node(keypoints)
        .add_node(actions)
        .add_node(compose)
        .set_entry_point("split")
        .add_edge("split", "keypoints")
        .add_edge("split", "actions")
        .add_edge(["keypoints", "actions"], "compose")
        .set_finish_point("compose")
        .compile()
    )


def start(text):
    return {"text": text, "trace": []}


def _stream(text, mode):
    return list(build_graph().stream(input=start(text), stream_mode=mode))


def run_values(text):
    return _stream(text, "values")


def run_updates(text):
    return _stream(text, "updates")


def run_multi(text):
    return _stream(text, ["updates", "values"])


def run_custom(text):
    return _stream(text, "custom")


class Recording:
    """One run, seen through both modes."""

    def __init__(self, text):
        events = run_multi(text)
        self.modes = [mode for mode, _ in events]
        self.values = [value for mode, value in events if mode == "values"]
        self.updates = [value for mode, value in events if mode == "updates"]


def _apply(state, event):
    merged = dict(state)
    for update in filter(None, event.values()):
        for key, value in update.items():
            merged[key] = MERGE[REDUCERS.get(key, "replace")](merged.get(key), value)
    return merged


def rebuild(text):
    return reduce(_apply, Recording(text).updates, start(text))


def rebuild_report(text):
    run = Recording(text)
    rebuilt, last = reduce(_apply, run.updates, start(text)), run.values[-1]
    differing = sorted(k for k in {*rebuilt, *last} if rebuilt.get(k) != last.get(k))
    return {
        "same": not differing,
        "stream_order": rebuilt["trace"],
        "merged_order": last["trace"],
        "differing_keys": differing,
    }


def run_debug(text):
    tasks = sorted(
        (event["step"], event["payload"]["name"])
        for _, event in _stream(text, ["debug"])
        if event["type"] == "task"
    )
    return {step: [n for _, n in group] for step, group in groupby(tasks, operator.itemgetter(0))}


def mode_sequence(text):
    return tuple(Recording(text).modes)


def compare_invoke(text):
    run = Recording(text)
    first_node, *_ = run.updates[0]
    return {
        "same": build_graph().invoke(start(text)) == run.values[-1],
        "first_node": first_node,
        "values_events": run.modes.count("values"),
        "updates_events": run.modes.count("updates"),
    }
