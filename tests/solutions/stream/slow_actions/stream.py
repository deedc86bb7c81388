"""Dataclass state, a slow node that streams last, and reports taken from a single run."""

import operator
import time
from dataclasses import dataclass, field
from typing import Annotated

from langgraph.graph import END, START, StateGraph
from langgraph.types import StreamWriter

REDUCERS = {"trace": "append"}
MERGE = {"append": operator.add, "replace": lambda old, new: new}


@dataclass
class State:
    text: str = ""
    lines: list[str] = field(default_factory=list)
    points: list[str] = field(default_factory=list)
    todos: list[str] = field(default_factory=list)
    summary: str = ""
    trace: Annotated[list[str], operator.add] = field(default_factory=list)


def split(state: State):
    lines = map(str.rstrip, state.text.replace("\r", "\n").split("\n"))
    return {"lines": list(filter(None, lines)), "trace": ["split"]}


def keypoints(state: State):
    return {"points": [s for s in state.lines if s.count("결정")], "trace": ["keypoints"]}


def actions(state: State):
    time.sleep(0.002)  # Stands in for a model call.
    return {"todos": [s for s in state.lines if s.count("하기로")], "trace": ["actions"]}


def compose(state: State, writer: StreamWriter = lambda chunk: None):
    n, m = len(state.points), len(state.todos)
    writer({"stage": "compose", "points": n})
    writer({"stage": "compose", "todos": m})
    return {"summary": f"결정 {n}건 · 할 일 {m}건", "trace": ["compose"]}


def build_graph():
    graph = StateGraph(State)
    graph.add_node(split).add_node(actions).add_node(keypoints).add_node(compose)
    graph.add_edge(START, "split").add_edge("split", "actions").add_edge("split", "keypoints")
    graph.add_edge("actions", "compose").add_edge("keypoints", "compose").add_edge("compose", END)
    return graph.compile()


def start(text):
    return {"text": text, "trace": []}


def run_values(text):
    return [*build_graph().stream(input=start(text), stream_mode="values")]


def run_updates(text):
    return [*build_graph().stream(input=start(text), stream_mode="updates")]


def run_multi(text):
    return [*build_graph().stream(input=start(text), stream_mode=["updates", "values"])]


def run_custom(text):
    return [*build_graph().stream(input=start(text), stream_mode="custom")]


def both_modes(text):
    events = {"updates": [], "values": []}
    for mode, value in run_multi(text):
        events[mode].append(value)
    return events["updates"], events["values"]


def fold(state, events):
    for event in events:
        for update in event.values():
            for key, value in update.items():
                state[key] = MERGE[REDUCERS.get(key, "replace")](state.get(key), value)
    return state


def rebuild(text):
    return fold(start(text), run_updates(text))


def rebuild_report(text):
    updates, values = both_modes(text)
    rebuilt, last = fold(start(text), updates), dict(values[-1])
    stream_order, merged_order = rebuilt.pop("trace"), last.pop("trace")
    same = rebuilt == last and set(stream_order) == set(merged_order)
    return {"same": same, "stream_order": stream_order, "merged_order": merged_order}


def run_debug(text):
    steps = {}
    for event in build_graph().stream(start(text), stream_mode="debug"):
        match event:
            case {"type": "task", "step": step, "payload": {"name": name}}:
                steps[step] = sorted([*steps.get(step, []), name])
    return steps


def mode_sequence(text):
    modes, _ = zip(*run_multi(text), strict=True)
    return list(modes)


def compare_invoke(text):
    updates, values = both_modes(text)
    return {
        "same": values[-1] == build_graph().invoke(start(text)),
        "first_node": next(iter(updates[0])),
        "values_events": len(values),
        "updates_events": len(updates),
    }
