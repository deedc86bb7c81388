# 스트리밍 실습. 같은 글을 같은 방식으로 다시 돌리지 않도록 결과를 기억해 둔다.
import copy
import json
import operator
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import StreamWriter

HOME = Path("/course/agstream")
MINUTES = (HOME / "minutes.txt").read_text(encoding="utf-8")
REDUCERS = {"trace": "append"}


class State(TypedDict):
    text: str
    lines: list
    points: list
    todos: list
    summary: str
    trace: Annotated[list, operator.add]


def split(s):
    lines = []
    for ln in s["text"].split("\n"):
        if ln.strip() != "":
            lines.append(ln)
    return {"lines": lines, "trace": ["split"]}


def keypoints(s):
    return {"points": [ln for ln in s["lines"] if ln.find("결정") >= 0], "trace": ["keypoints"]}


def actions(s):
    return {"todos": [ln for ln in s["lines"] if ln.count("하기로")], "trace": ["actions"]}


def compose(s, writer: StreamWriter):
    p = len(s["points"])
    t = len(s["todos"])
    writer(dict(stage="compose", points=p))
    writer(dict(stage="compose", todos=t))
    return {"summary": f"결정 {p}건 · 할 일 {t}건", "trace": ["compose"]}


def build_graph():
    g = StateGraph(State)
    for fn in [split, keypoints, actions, compose]:
        g.add_node(fn.__name__, fn)
    g.add_edge(START, "split")
    for mid in ["keypoints", "actions"]:
        g.add_edge("split", mid)
        g.add_edge(mid, "compose")
    g.add_edge("compose", END)
    return g.compile()


app = build_graph()
_memo = {}


def start(text):
    return dict(text=text, trace=[])


def events(text, mode):
    key = (text, str(mode))
    if key not in _memo:
        _memo[key] = list(app.stream(start(text), stream_mode=mode))
    return copy.deepcopy(_memo[key])


def run_values(text=MINUTES):
    return events(text, "values")


def run_updates(text=MINUTES):
    return events(text, "updates")


def rebuild(text=MINUTES):
    s = start(text)
    for ev in run_updates(text):
        for node in ev:
            for k, v in (ev[node] or {}).items():
                if k in REDUCERS:
                    s[k].extend(v)
                else:
                    s[k] = v
    return s


def rebuild_report(text=MINUTES):
    a, b = rebuild(text), run_values(text)[-1]
    return {"same": a == b, "stream_order": a["trace"], "merged_order": b["trace"]}


def run_debug(text=MINUTES):
    out = {}
    for ev in events(text, "debug"):
        if ev["type"] != "task":
            continue
        out[ev["step"]] = sorted(out.get(ev["step"], []) + [ev["payload"]["name"]])
    return out


def run_multi(text=MINUTES):
    return events(text, ["updates", "values"])


def mode_sequence(text=MINUTES):
    return [m for m, _ in run_multi(text)]


def run_custom(text=MINUTES):
    return events(text, "custom")


def compare_invoke(text=MINUTES):
    vs, us = run_values(text), run_updates(text)
    return {
        "same": vs[-1] == app.invoke(start(text)),
        "first_node": list(us[0].keys())[0],
        "values_events": len(vs),
        "updates_events": len(us),
    }


c = compare_invoke()
r = rebuild_report()
report = {
    "values_events": c["values_events"],
    "updates_events": c["updates_events"],
    "first_node": c["first_node"],
    "supersteps": run_debug(),
    "mode_sequence": mode_sequence(),
    "custom_chunks": len(run_custom()),
    "rebuild_same": r["same"],
    "stream_order": r["stream_order"],
    "merged_order": r["merged_order"],
}
with open("/course/agstream/stream_report.json", "w", encoding="utf-8") as f:
    json.dump(report, f, ensure_ascii=False, indent=2)
print(run_values()[-1]["summary"])
