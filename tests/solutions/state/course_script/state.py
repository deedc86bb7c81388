# 실습: 상태는 병합 규칙이다. 위에서 아래로 실행하면 보고서까지 나온다.
import json
import operator
from functools import cache
from typing import Annotated, TypedDict, get_type_hints

from langgraph.graph import END, START, StateGraph

CATALOG = {"사과": 30, "바나나": 0, "포도": 5}
RECENT_KEEP = 3


def merge_sources(old, new):
    out = []
    for x in (old or []) + new:
        if x not in out:
            out.append(x)
    return out


def keep_max(old, new):
    if old is None:
        return new
    return max(old, new)


def keep_recent(old, new):
    out = (old or []) + new
    while len(out) > RECENT_KEEP:
        out.pop(0)
    return out


class InputState(TypedDict):
    question: str


class OutputState(TypedDict):
    answer: str


class State(InputState, OutputState):
    target: str
    found: int
    trace: Annotated[list[str], operator.add]
    sources: Annotated[list[str], merge_sources]
    used_calls: Annotated[int, operator.add]
    peak_ms: Annotated[int, keep_max]
    recent: Annotated[list[str], keep_recent]


def intake(s):
    target = next((k for k in CATALOG if k in s["question"]), "모름")
    print("[intake]", target)
    return dict(
        target=target,
        trace=["intake"],
        sources=["질문"],
        used_calls=1,
        peak_ms=4,
        recent=["intake"],
    )


def lookup(s):
    try:
        found = CATALOG[s["target"]]
    except KeyError:
        found = -1
    return dict(
        found=found,
        trace=["lookup"],
        sources=["질문", "재고목록"],
        used_calls=1,
        peak_ms=17,
        recent=["lookup"],
    )


def finish(s):
    return dict(
        answer="{target} 재고는 {found}개입니다".format_map(s),
        trace=["finish"],
        sources=["재고목록"],
        used_calls=1,
        peak_ms=9,
        recent=["finish:작성", "finish:검토"],
    )


def chain(g, nodes):
    last = START
    for name, fn in nodes:
        g.add_node(name, fn)
        g.add_edge(last, name)
        last = name
    g.add_edge(last, END)
    return g.compile()


NODES = [("intake", intake), ("lookup", lookup), ("finish", finish)]
APP = chain(StateGraph(State), NODES)


def build_graph():
    return APP


@cache
def build_public():
    try:
        g = StateGraph(State, input_schema=InputState, output_schema=OutputState)
    except TypeError:
        g = StateGraph(State, input=InputState, output=OutputState)
    return chain(g, NODES)


class Demo(TypedDict):
    seen: list[str]


@cache
def demo_graph(names):
    def make(name):
        return lambda s: {"seen": [name]}

    return chain(StateGraph(Demo), [(n, make(n)) for n in names])


def overwrite_demo(names):
    # 누가 썼는지와 무엇이 남았는지를 한 번의 실행에서 읽는다.
    writes, after = [], []
    app = demo_graph(tuple(names))
    for mode, chunk in app.stream({"seen": []}, stream_mode=["updates", "values"]):
        if mode == "updates":
            writes += list(chunk)
        else:
            after = chunk["seen"]
    return {"writes": writes, "state_after": after}


print(overwrite_demo(["a", "b", "c"]))
q = {"question": "사과 몇 개 남았나요?"}
result = APP.invoke(q)
report = {
    "reducers": {
        key: hint.__metadata__[0].__name__
        for key, hint in get_type_hints(State, include_extras=True).items()
        if hasattr(hint, "__metadata__")
    },
    "trace": result["trace"],
    "sources": result["sources"],
    "used_calls": result["used_calls"],
    "peak_ms": result["peak_ms"],
    "recent_len": len(result["recent"]),
    "public_keys": sorted(build_public().invoke(q)),
}
with open("/course/agstate/state_report.json", "w", encoding="utf-8") as f:
    json.dump(report, f, ensure_ascii=False, indent=2)
print(report)
