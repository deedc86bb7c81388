"""Dataclass state, node factories, a routed fan-out and generators that read lazily."""

import io
import operator
from collections import Counter, deque
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Annotated, get_type_hints

from langgraph.graph import END, START, StateGraph
from langgraph.types import StreamWriter


@dataclass
class State:
    text: str = ""
    lines: list = field(default_factory=list)
    points: list = field(default_factory=list)
    todos: list = field(default_factory=list)
    summary: str = ""
    trace: Annotated[list, operator.add] = field(default_factory=list)


REDUCERS = {
    key: "append"
    for key, hint in get_type_hints(State, include_extras=True).items()
    if operator.add in getattr(hint, "__metadata__", ())
}


def split(state):
    lines = [row.rstrip() for row in io.StringIO(state.text) if not row.isspace()]
    return {"lines": lines, "trace": ["split"]}


def _picker(name, key, word):
    def node(state):
        return {key: [line for line in state.lines if word in line], "trace": [name]}

    return node


keypoints = _picker("keypoints", "points", "결정")
actions = _picker("actions", "todos", "하기로")
BRANCHES = {"keypoints": keypoints, "actions": actions}


def compose(state, writer: StreamWriter):
    counts = {"points": len(state.points), "todos": len(state.todos)}
    for key, count in counts.items():
        writer({"stage": "compose", key: count})
    return {"summary": "결정 {points}건 · 할 일 {todos}건".format_map(counts), "trace": ["compose"]}


@lru_cache(maxsize=1)
def build_graph():
    builder = StateGraph(State)
    for name, node in {"split": split, **BRANCHES, "compose": compose}.items():
        builder.add_node(name, node)
    builder.add_edge(START, "split")
    builder.add_conditional_edges("split", lambda _: list(BRANCHES), list(BRANCHES))
    builder.add_edge(list(BRANCHES), "compose")
    builder.add_edge("compose", END)
    return builder.compile()


def start(text):
    return {"text": text, "trace": []}


def _live(text, mode):
    yield from build_graph().stream(start(text), {"tags": ["minutes"]}, stream_mode=mode)


def _all(text, mode):
    return [*_live(text, mode)]


run_values = partial(_all, mode="values")
run_updates = partial(_all, mode="updates")
run_multi = partial(_all, mode=["updates", "values"])
run_custom = partial(_all, mode="custom")


def rebuild(text):
    state = start(text)
    for event in _live(text, "updates"):
        for update in event.values():
            update = update or {}
            appended = {key: state[key] + update[key] for key in REDUCERS if key in update}
            state = state | update | appended
    return state


def rebuild_report(text):
    rebuilt = rebuild(text)
    last = deque(_live(text, "values"), maxlen=1).pop()
    ours, theirs = rebuilt.pop("trace"), last["trace"]
    rest = {key: value for key, value in last.items() if key != "trace"}
    same = rebuilt == rest and Counter(ours) == Counter(theirs)
    return {"same": same, "stream_order": ours, "merged_order": theirs}


def run_debug(text):
    tasks = [event for event in _live(text, "debug") if event["type"] == "task"]
    return {
        step: sorted(task["payload"]["name"] for task in tasks if task["step"] == step)
        for step in sorted({task["step"] for task in tasks})
    }


def mode_sequence(text):
    return list(map(operator.itemgetter(0), _live(text, ["updates", "values"])))


def compare_invoke(text):
    final = build_graph().invoke(start(text))
    snapshots = run_values(text)
    nodes = (next(iter(event)) for event in _live(text, "updates"))
    first = next(nodes)
    return {
        "same": snapshots[-1] == final,
        "first_node": first,
        "values_events": len(snapshots),
        "updates_events": 1 + sum(1 for _ in nodes),
        "summary": final["summary"],
    }


if __name__ == "__main__":
    print(compare_invoke("배포는 금요일로 결정\n\n문서를 정리하기로 했다"))
