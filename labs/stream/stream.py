"""What comes out of a graph, and when: one summariser of minutes under five stream modes."""

import operator
import re
from typing import Annotated, Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import StreamWriter

# An updates event does not say how it is merged, so its reader has to know.
REDUCERS = {"trace": "append"}


class State(TypedDict, total=False):
    text: str
    lines: list[str]
    points: list[str]
    todos: list[str]
    summary: str
    # Both parallel nodes write this key in one superstep, which only a reducer allows.
    trace: Annotated[list[str], operator.add]


def split(state: State) -> State:
    lines = re.split(r"\r?\n", state["text"])
    return {"lines": [line for line in lines if line.strip()], "trace": ["split"]}


def keypoints(state: State) -> State:
    return {"points": [line for line in state["lines"] if "결정" in line], "trace": ["keypoints"]}


def actions(state: State) -> State:
    return {"todos": [line for line in state["lines"] if "하기로" in line], "trace": ["actions"]}


def compose(state: State, writer: StreamWriter) -> State:
    points, todos = len(state["points"]), len(state["todos"])
    # Progress goes to the custom stream and never into the state.
    writer({"stage": "compose", "points": points})
    writer({"stage": "compose", "todos": todos})
    return {"summary": f"결정 {points}건 · 할 일 {todos}건", "trace": ["compose"]}


def build_graph() -> "CompiledStateGraph[State, None, State, State]":
    builder = StateGraph(State)
    builder.add_node("split", split)
    builder.add_node("keypoints", keypoints)
    builder.add_node("actions", actions)
    builder.add_node("compose", compose)
    builder.add_edge(START, "split")
    builder.add_edge("split", "keypoints")
    builder.add_edge("split", "actions")
    builder.add_edge(["keypoints", "actions"], "compose")
    builder.add_edge("compose", END)
    return builder.compile()


def start(text: str) -> State:
    return {"text": text, "trace": []}


def run_values(text: str) -> list[Any]:
    """The whole state: once for the input, then once per superstep."""
    return list(build_graph().stream(start(text), stream_mode="values"))


def run_updates(text: str) -> list[Any]:
    """One {node: update} per node, in the order that the nodes finish."""
    return list(build_graph().stream(start(text), stream_mode="updates"))


def rebuild(text: str) -> dict[str, Any]:
    """Merge the updates outside the graph, as a client that gets nothing else would."""
    state: dict[str, Any] = dict(start(text))
    for event in run_updates(text):
        for update in event.values():
            for key, value in update.items():
                state[key] = state[key] + value if REDUCERS.get(key) == "append" else value
    return state


def ignoring_order(state: dict[str, Any]) -> dict[str, Any]:
    """Parallel nodes stream as they finish but merge by name, so their order means nothing."""
    return {**state, "trace": sorted(state["trace"])}


def rebuild_report(text: str) -> dict[str, Any]:
    rebuilt = rebuild(text)
    merged = run_values(text)[-1]
    return {
        "same": ignoring_order(rebuilt) == ignoring_order(merged),
        "stream_order": rebuilt["trace"],
        "merged_order": merged["trace"],
    }


def run_debug(text: str) -> dict[int, list[str]]:
    """The nodes of each superstep. Every node has a task event and a task_result event."""
    steps: dict[int, list[str]] = {}
    for event in build_graph().stream(start(text), stream_mode="debug"):
        if event["type"] == "task":
            steps.setdefault(event["step"], []).append(event["payload"]["name"])
    return {step: sorted(names) for step, names in steps.items()}


def run_multi(text: str) -> list[Any]:
    """With a list of modes, every event is a (mode, value) tuple."""
    return list(build_graph().stream(start(text), stream_mode=["updates", "values"]))


def mode_sequence(text: str) -> list[str]:
    return [mode for mode, _ in run_multi(text)]


def run_custom(text: str) -> list[Any]:
    """Only what the nodes hand to their writer."""
    return list(build_graph().stream(start(text), stream_mode="custom"))


def compare_invoke(text: str) -> dict[str, Any]:
    values = run_values(text)
    updates = run_updates(text)
    return {
        "same": values[-1] == build_graph().invoke(start(text)),
        "first_node": next(iter(updates[0])),
        "values_events": len(values),
        "updates_events": len(updates),
    }
