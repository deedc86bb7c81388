import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import StreamWriter

REDUCERS = {"trace": "append"}


class State(TypedDict, total=False):
    text: str
    lines: list
    points: list
    todos: list
    summary: str
    trace: Annotated[list, operator.add]


def split(state):
    lines = [line.strip() for line in state["text"].splitlines() if line.strip()]
    return {"lines": lines, "trace": ["split"]}


def keypoints(state):
    return {"points": [line for line in state["lines"] if "결정" in line], "trace": ["keypoints"]}


def actions(state):
    return {"todos": [line for line in state["lines"] if "하기로" in line], "trace": ["actions"]}


def compose(state, writer: StreamWriter):
    n, m = len(state["points"]), len(state["todos"])
    writer({"stage": "compose", "points": n})
    writer({"stage": "compose", "todos": m})
    return {"summary": f"결정 {n}건 · 할 일 {m}건", "trace": ["compose"]}


def build_graph():
    g = StateGraph(State)
    g.add_node("split", split)
    g.add_node("keypoints", keypoints)
    g.add_node("actions", actions)
    g.add_node("compose", compose)
    g.add_edge(START, "split")
    g.add_edge("split", "keypoints")
    g.add_edge("split", "actions")
    g.add_edge("keypoints", "compose")
    g.add_edge("actions", "compose")
    g.add_edge("compose", END)
    return g.compile()


def start(text):
    return {"text": text, "trace": []}


def run_values(text):
    return list(build_graph().stream(start(text), stream_mode="values"))


def run_updates(text):
    return list(build_graph().stream(start(text), stream_mode="updates"))


def rebuild(text):
    state = start(text)
    for event in run_updates(text):
        for update in event.values():
            for key, value in update.items():
                if REDUCERS.get(key) == "append":
                    state[key] = state.get(key, []) + value
                else:
                    state[key] = value
    return state


def rebuild_report(text):
    rebuilt = rebuild(text)
    last = run_values(text)[-1]
    return {
        "same": rebuilt == last,
        "stream_order": rebuilt["trace"],
        "merged_order": last["trace"],
    }


def run_debug(text):
    steps = {}
    for event in build_graph().stream(start(text), stream_mode="debug"):
        if event["type"] == "task":
            steps.setdefault(event["step"], []).append(event["payload"]["name"])
    return {step: sorted(names) for step, names in steps.items()}


def run_multi(text):
    return list(build_graph().stream(start(text), stream_mode=["updates", "values"]))


def mode_sequence(text):
    return [mode for mode, _ in run_multi(text)]


def run_custom(text):
    return list(build_graph().stream(start(text), stream_mode="custom"))


def compare_invoke(text):
    values = run_values(text)
    updates = run_updates(text)
    final = build_graph().invoke(start(text))
    return {
        "same": values[-1] == final,
        "first_node": next(iter(updates[0])),
        "values_events": len(values),
        "updates_events": len(updates),
    }
