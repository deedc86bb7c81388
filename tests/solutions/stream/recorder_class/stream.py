import copy
import operator
from itertools import groupby
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import StreamWriter

REDUCERS = {"trace": "append"}
MERGE = {"append": lambda old, new: (old or []) + new, "replace": lambda old, new: new}


class State(TypedDict, total=False):
    text: str
    lines: list[str]
    points: list[str]
    todos: list[str]
    summary: str
    trace: Annotated[list[str], operator.add]


def split(state):
    rows = state["text"].replace("\r\n", "\n").split("\n")
    return {"trace": ["split"], "lines": [row for row in rows if row.split()]}


def picker(name, key, word):
    def node(state):
        return {"trace": [name], key: [row for row in state["lines"] if word in row]}

    return node


keypoints = picker("keypoints", "points", "결정")
actions = picker("actions", "todos", "하기로")


def compose(state, *, writer: StreamWriter):
    counts = {key: len(state[key]) for key in ("points", "todos")}
    for key, n in counts.items():
        writer({"stage": "compose", key: n})
    return {"trace": ["compose"], "summary": "결정 {points}건 · 할 일 {todos}건".format(**counts)}


EDGES = [
    (START, "split"),
    ("split", "keypoints"),
    ("split", "actions"),
    ("keypoints", "compose"),
    ("actions", "compose"),
    ("compose", END),
]


def build_graph():
    graph = StateGraph(State)
    for name, node in dict(
        split=split, keypoints=keypoints, actions=actions, compose=compose
    ).items():
        graph.add_node(name, node)
    for edge in EDGES:
        graph.add_edge(*edge)
    return graph.compile()


def start(text):
    return {"text": text, "trace": []}


class Recording:
    """One run of the graph, with its events kept."""

    def __init__(self, text, mode):
        self.events = list(build_graph().stream(start(text), stream_mode=mode))

    def __len__(self):
        return len(self.events)

    @property
    def last(self):
        return self.events[-1]


def run_values(text):
    return Recording(text, "values").events


def run_updates(text):
    return Recording(text, "updates").events


def run_multi(text):
    return Recording(text, ["updates", "values"]).events


def run_custom(text):
    return Recording(text, "custom").events


def rebuild(text):
    state = copy.deepcopy(start(text))
    for event in run_updates(text):
        for _node, update in event.items():
            state.update(
                {k: MERGE[REDUCERS.get(k, "replace")](state.get(k), v) for k, v in update.items()}
            )
    return state


def rebuild_report(text):
    ours, theirs = dict(rebuild(text)), dict(Recording(text, "values").last)
    stream_order, merged_order = ours.pop("trace"), theirs.pop("trace")
    same = ours == theirs and sorted(stream_order) == sorted(merged_order)
    return dict(same=same, stream_order=stream_order, merged_order=merged_order)


def run_debug(text):
    by_step = operator.itemgetter("step")
    tasks = sorted(
        (e for e in Recording(text, "debug").events if e.get("type") == "task"), key=by_step
    )
    return {
        step: sorted(e["payload"]["name"] for e in group) for step, group in groupby(tasks, by_step)
    }


def mode_sequence(text):
    modes, _values = zip(*run_multi(text))
    return modes


def compare_invoke(text):
    values, updates = Recording(text, "values"), Recording(text, "updates")
    nodes = [node for event in updates.events for node in event]
    return dict(
        same=values.last == build_graph().invoke(start(text)),
        first_node=nodes[0],
        values_events=len(values),
        updates_events=len(updates),
    )


for chunk in run_custom("가격 동결로 결정\n\n안내문을 발송하기로 함"):
    print("progress", chunk)
