import json
import re
from pathlib import Path
from typing import Annotated, List

from typing_extensions import TypedDict
from langgraph.graph import StateGraph
from langgraph.types import StreamWriter

HERE = Path("/course/agstream")
REDUCERS = {"trace": "append"}


def append(old, new):
    return old + new


class State(TypedDict, total=False):
    text: str
    lines: List[str]
    points: List[str]
    todos: List[str]
    summary: str
    trace: Annotated[List[str], append]


def split(state):
    lines = []
    for line in re.split(r"\r?\n", state["text"]):
        if line.strip() != "":
            lines.append(line.rstrip())
    return {"lines": lines, "trace": ["split"]}


def grep(word, lines):
    return list(filter(lambda line: word in line, lines))


def keypoints(state):
    return {"points": grep("결정", state["lines"]), "trace": ["keypoints"]}


def actions(state):
    return {"todos": grep("하기로", state["lines"]), "trace": ["actions"]}


def compose(state, writer: StreamWriter):
    points, todos = state.get("points", []), state.get("todos", [])
    writer({"stage": "compose", "points": len(points)})
    writer({"stage": "compose", "todos": len(todos)})
    return {"summary": "결정 %d건 · 할 일 %d건" % (len(points), len(todos)), "trace": ["compose"]}


_graph = None


def build_graph():
    global _graph
    if _graph is None:
        g = StateGraph(State)
        g.add_node("split", split)
        for name, fn in [("keypoints", keypoints), ("actions", actions)]:
            g.add_node(name, fn)
            g.add_edge("split", name)
        g.add_node("compose", compose)
        g.add_edge(["keypoints", "actions"], "compose")
        g.set_entry_point("split")
        g.set_finish_point("compose")
        _graph = g.compile()
    return _graph


def start(text):
    return {"text": text, "trace": []}


def run_values(text):
    return [e for e in build_graph().stream(start(text), stream_mode="values")]


def run_updates(text):
    # 기본 모드가 updates
    return [e for e in build_graph().stream(start(text))]


def rebuild(text):
    state = start(text)
    for event in build_graph().stream(start(text), stream_mode="updates"):
        for node in event:
            for key, value in event[node].items():
                if key in REDUCERS:
                    state[key].extend(value)
                else:
                    state[key] = value
    return state


def rebuild_report(text):
    merged = run_values(text)[-1]
    mine = rebuild(text)
    differing = [k for k in sorted(set(mine) | set(merged)) if mine.get(k) != merged.get(k)]
    return {
        "same": not differing,
        "stream_order": mine["trace"],
        "merged_order": merged["trace"],
        "differing": differing,
    }


def run_debug(text):
    tasks = [
        e for e in build_graph().stream(start(text), stream_mode="debug") if e["type"] == "task"
    ]
    return {
        step: sorted(e["payload"]["name"] for e in tasks if e["step"] == step)
        for step in sorted({e["step"] for e in tasks})
    }


def run_multi(text):
    return [e for e in build_graph().stream(start(text), stream_mode=["updates", "values"])]


def mode_sequence(text):
    modes = []
    for mode, _value in run_multi(text):
        modes.append(mode)
    return modes


def run_custom(text):
    return [e for e in build_graph().stream(start(text), stream_mode="custom")]


def compare_invoke(text):
    invoked = build_graph().invoke(start(text))
    updates = run_updates(text)
    count, last = 0, None
    for last in build_graph().stream(start(text), stream_mode="values"):
        count += 1
    return {
        "same": last == invoked,
        "first_node": list(updates[0].keys())[0],
        "values_events": count,
        "updates_events": len(updates),
    }


minutes = (HERE / "minutes.txt").read_text(encoding="utf-8")
compared = compare_invoke(minutes)
rebuilt = rebuild_report(minutes)
(HERE / "stream_report.json").write_text(
    json.dumps(
        {
            "values_events": compared["values_events"],
            "updates_events": compared["updates_events"],
            "first_node": compared["first_node"],
            "supersteps": run_debug(minutes),
            "mode_sequence": mode_sequence(minutes),
            "custom_chunks": run_custom(minutes),
            "rebuild_same": rebuilt["same"],
            "stream_order": rebuilt["stream_order"],
            "merged_order": rebuilt["merged_order"],
        },
        ensure_ascii=False,
        indent=1,
    ),
    encoding="utf-8",
)
print("보고서 저장:", compared)
