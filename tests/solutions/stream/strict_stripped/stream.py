"""Stripped lines from splitlines, a strict comparison, one compiled graph and a demo at import."""

import operator
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import StreamWriter

REDUCERS = {"trace": "append"}


class State(TypedDict):
    text: str
    lines: list
    points: list
    todos: list
    summary: str
    trace: Annotated[list, operator.add]


def split(state):
    lines = [line.strip() for line in state["text"].splitlines()]
    return {"lines": [line for line in lines if line], "trace": ["split"]}


def keypoints(state):
    return {"points": [x for x in state["lines"] if "결정" in x], "trace": ["keypoints"]}


def actions(state):
    return {"todos": [x for x in state["lines"] if "하기로" in x], "trace": ["actions"]}


def compose(state, writer: StreamWriter):
    writer({"stage": "compose", "points": len(state["points"])})
    writer({"stage": "compose", "todos": len(state["todos"])})
    summary = f"결정 {len(state['points'])}건 · 할 일 {len(state['todos'])}건"
    return {"summary": summary, "trace": ["compose"]}


def build_graph():
    g = StateGraph(State)
    for node in (split, keypoints, actions, compose):
        g.add_node(node.__name__, node)
    g.add_edge(START, "split")
    for branch in ("keypoints", "actions"):
        g.add_edge("split", branch)
        g.add_edge(branch, "compose")
    g.add_edge("compose", END)
    return g.compile()


app = build_graph()


def start(text):
    return {"text": text, "trace": []}


def collect(text, mode):
    events = []
    for event in app.stream(start(text), stream_mode=mode):
        print(mode, event)
        events.append(event)
    return events


def run_values(text):
    return collect(text, "values")


def run_updates(text):
    # Updates is the default mode.
    return list(app.stream(start(text)))


def run_multi(text):
    return collect(text, ["updates", "values"])


def run_custom(text):
    return collect(text, "custom")


def rebuild(text):
    state = start(text)
    for event in run_updates(text):
        (update,) = event.values()
        for key in update:
            if key in REDUCERS:
                state[key].extend(update[key])
            else:
                state[key] = update[key]
    return state


def rebuild_report(text):
    mine, theirs = rebuild(text), run_values(text)[-1]
    return {"same": mine == theirs, "stream_order": mine["trace"], "merged_order": theirs["trace"]}


def run_debug(text):
    tasks = [e for e in app.stream(start(text), stream_mode="debug") if e["type"] == "task"]
    return {
        step: sorted(e["payload"]["name"] for e in tasks if e["step"] == step)
        for step in {e["step"] for e in tasks}
    }


def mode_sequence(text):
    return [event[0] for event in run_multi(text)]


def compare_invoke(text):
    values, updates = run_values(text), run_updates(text)
    (first,) = updates[0]
    return {
        "same": app.invoke(start(text)) == values[-1],
        "first_node": first,
        "values_events": len(values),
        "updates_events": len(updates),
    }


print(compare_invoke(Path(__file__).with_name("minutes.txt").read_text(encoding="utf-8")))
