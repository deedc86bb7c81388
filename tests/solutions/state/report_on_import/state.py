from __future__ import annotations

import json
import os
from operator import add
from typing import Annotated, List, get_type_hints

from typing_extensions import TypedDict
from langgraph.graph import StateGraph

OUT_DIR = "/course/agstate"
CATALOG = {"USB 케이블": 14, "HDMI 젠더": 0, "무선 마우스": 231, "SSD": 5}
RECENT_KEEP = 3


def merge_sources(old, new):
    return list(dict.fromkeys([*(old or []), *(new or [])]))


def keep_max(old, new):
    return max(v for v in (old, new) if v is not None)


def keep_recent(old, new):
    return [*(old or []), *(new or [])][-RECENT_KEEP:]


class State(TypedDict, total=False):
    question: str
    target: str
    found: int
    answer: str
    in_stock: bool
    trace: Annotated[List[str], add]
    sources: Annotated[List[str], merge_sources]
    used_calls: Annotated[int, add]
    peak_ms: Annotated[int, keep_max]
    recent: Annotated[List[str], keep_recent]


class InputState(TypedDict):
    question: str


class OutputState(TypedDict):
    answer: str


def intake(state):
    hits = [key for key in CATALOG if key in state["question"]]
    # 여러 개가 걸리면 가장 긴 이름
    target = max(hits, key=len) if hits else "알 수 없음"
    return dict(
        target=target,
        trace=["intake"],
        sources=["질문"],
        used_calls=1,
        peak_ms=4,
        recent=["intake"],
    )


def lookup(state):
    found = CATALOG[state["target"]] if state["target"] in CATALOG else -1
    return dict(
        found=found,
        in_stock=found > 0,
        trace=["lookup"],
        sources=["질문", "재고목록"],
        used_calls=1,
        peak_ms=17,
        recent=["lookup"],
    )


def finish(state):
    if state["target"] in CATALOG:
        answer = "%s 재고는 %d개입니다" % (state["target"], state["found"])
    else:
        answer = "취급하지 않는 품목입니다"
    return dict(
        answer=answer,
        trace=["finish"],
        sources=["재고목록"],
        used_calls=1,
        peak_ms=9,
        recent=["finish:작성", "finish:검토"],
    )


def _build(**schemas):
    g = StateGraph(State, **schemas)
    g.add_node("intake", intake)
    g.add_node("lookup", lookup)
    g.add_node("finish", finish)
    g.set_entry_point("intake")
    g.add_edge("intake", "lookup")
    g.add_edge("lookup", "finish")
    g.set_finish_point("finish")
    return g.compile()


def build_graph():
    return _build()


def build_public():
    return _build(input=InputState, output=OutputState)


def overwrite_demo(names):
    g = StateGraph(TypedDict("Demo", {"seen": list}))
    for i, name in enumerate(names):
        g.add_node(name, lambda state, name=name: {"seen": [name]})
        if i:
            g.add_edge(names[i - 1], name)
    g.set_entry_point(names[0])
    g.set_finish_point(names[-1])
    writes, after = [], None
    for mode, event in g.compile().stream({"seen": []}, stream_mode=["updates", "values"]):
        if mode == "values":
            after = event["seen"]
        else:
            for update in event.values():
                writes += update["seen"]
    return {"writes": writes, "state_after": after}


ask = {"question": "무선 마우스 몇 개 남았나요?"}
final = build_graph().invoke(ask)
report = {
    "reducers": {
        key: hint.__metadata__[0].__name__
        for key, hint in get_type_hints(State, include_extras=True).items()
        if hasattr(hint, "__metadata__")
    },
    "trace": final["trace"],
    "sources": final["sources"],
    "used_calls": final["used_calls"],
    "peak_ms": final["peak_ms"],
    "recent_len": len(final["recent"]),
    "public_keys": sorted(build_public().invoke(ask)),
}
os.makedirs(OUT_DIR, exist_ok=True)
with open(os.path.join(OUT_DIR, "state_report.json"), "w", encoding="utf-8") as f:
    json.dump(report, f, ensure_ascii=False, indent=2)
print(final["answer"])
