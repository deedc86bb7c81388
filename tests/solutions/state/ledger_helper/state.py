import operator
import re
from collections import OrderedDict, deque
from typing import Annotated, Optional, TypedDict

from langgraph.graph import END, START, StateGraph

CATALOG = OrderedDict([("볼트(M6)", 400), ("너트", 1250), ("와셔+스프링", 7)])
RECENT_KEEP = 3


def merge_sources(old, new):
    seen, out = set(), []
    for group in (old or (), new):
        for value in group:
            if value not in seen:
                seen.add(value)
                out.append(value)
    return out


def keep_max(old, new):
    return sorted((old, new))[-1]


def keep_recent(old, new):
    window = deque(old or (), maxlen=RECENT_KEEP)
    window.extend(new)
    return list(window)


class State(TypedDict):
    question: str
    target: Optional[str]
    found: int
    answer: str
    trace: Annotated[list[str], operator.add]
    sources: Annotated[list[str], merge_sources]
    used_calls: Annotated[int, operator.add]
    peak_ms: Annotated[int, keep_max]
    recent: Annotated[list[str], keep_recent]


InputState = TypedDict("InputState", {"question": str})
OutputState = TypedDict("OutputState", {"answer": str})
Chain = TypedDict("Chain", {"seen": list})


def ledger(name, ms, sources, recent=None):
    """노드마다 똑같이 남기는 기록."""
    return {
        "trace": [name],
        "sources": sources,
        "used_calls": 1,
        "peak_ms": ms,
        "recent": recent or [name],
    }


def intake(state):
    match = re.search("|".join(map(re.escape, CATALOG)), state["question"])
    return {"target": match.group() if match else None} | ledger("intake", 4, ["질문"])


def lookup(state):
    return {"found": CATALOG.get(state.get("target"), -1)} | ledger(
        "lookup", 17, ["질문", "재고목록"]
    )


def finish(state):
    text = "{} 재고는 {}개입니다".format(state.get("target"), state["found"])
    return {"answer": text} | ledger("finish", 9, ["재고목록"], ["finish:작성", "finish:검토"])


def line_up(builder, nodes):
    order = [START, *nodes, END]
    for name, fn in nodes.items():
        builder.add_node(name, fn)
    for a, b in zip(order, order[1:]):
        builder.add_edge(a, b)
    return builder.compile()


NODES = {"intake": intake, "lookup": lookup, "finish": finish}


def build_graph():
    return line_up(StateGraph(State), NODES)


def build_public():
    return line_up(StateGraph(State, input=InputState, output=OutputState), NODES)


class Signer:
    def __init__(self, name):
        self.name = name

    def __call__(self, state):
        return {"seen": [self.name]}


def overwrite_demo(names):
    app = line_up(StateGraph(Chain), {name: Signer(name) for name in names})
    *_, last = app.stream({"seen": []}, stream_mode="values")
    return {
        "writes": list(names),
        "state_after": last["seen"],
        "lost": len(names) - len(last["seen"]),
    }


print(overwrite_demo(["a", "b", "c"]))
print(build_public().invoke({"question": "너트는 얼마나 있어?"}))
