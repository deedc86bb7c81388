"""Dataclass state; the catalogue and its matcher are derived from stock records."""

import asyncio
import operator
import re
from collections import deque
from dataclasses import dataclass, field
from functools import partial, wraps
from itertools import chain, pairwise
from types import MappingProxyType
from typing import Annotated, NamedTuple, TypedDict

from langgraph.graph import END, START, StateGraph


class Item(NamedTuple):
    name: str
    shelf: int
    warehouse: int


STOCK = (Item("모니터", 2, 9), Item("키보드", 0, 0), Item("C++ 교재", 3, 1000))
CATALOG = MappingProxyType({item.name: item.shelf + item.warehouse for item in STOCK})
_NAMES = re.compile("|".join(map(re.escape, sorted(CATALOG, key=len, reverse=True))))
RECENT_KEEP = 3


def merge_sources(old, new):
    everything = list(chain(old or (), new))
    return [value for i, value in enumerate(everything) if everything.index(value) == i]


def keep_max(old, new):
    return sorted((old, new))[-1]


def keep_recent(old, new):
    return list(deque(chain(old or (), new), maxlen=RECENT_KEEP))


@dataclass
class State:
    question: str = ""
    target: str = ""
    known: bool = False
    found: int = -1
    answer: str = ""
    trace: Annotated[list, operator.add] = field(default_factory=list)
    sources: Annotated[list, merge_sources] = field(default_factory=list)
    used_calls: Annotated[int, operator.add] = 0
    peak_ms: Annotated[int, keep_max] = 0
    recent: Annotated[list, keep_recent] = field(default_factory=list)


@dataclass
class InputState:
    question: str


@dataclass
class OutputState:
    answer: str


def metered(ms, sources, phases=()):
    """Add the keys that every node writes."""

    def decorate(fn):
        name = fn.__name__

        @wraps(fn)
        def node(state):
            return {
                **fn(state),
                "trace": [name],
                "sources": list(sources),
                "used_calls": 1,
                "peak_ms": ms,
                "recent": [f"{name}:{phase}" for phase in phases] or [name],
            }

        return node

    return decorate


@metered(4, ["질문"])
def intake(state):
    match = _NAMES.search(state.question)
    return {"target": match[0] if match else "", "known": bool(match)}


@metered(17, ["질문", "재고목록"])
def lookup(state):
    return {"found": CATALOG[state.target] if state.known else -1}


@metered(9, ["재고목록"], phases=("작성", "검토"))
def finish(state):
    if not state.known:
        return {"answer": "어떤 품목인지 찾지 못했습니다"}
    return {"answer": f"{state.target} 재고는 {state.found}개입니다"}


def _pipeline(builder, nodes):
    for name in sorted(nodes):
        builder.add_node(name, nodes[name])
    for source, sink in pairwise([START, *nodes, END]):
        builder.add_edge(source, sink)
    return builder.compile()


def _nodes():
    return {fn.__name__: fn for fn in (intake, lookup, finish)}


def build_graph():
    return _pipeline(StateGraph(State), _nodes())


def build_public():
    return _pipeline(StateGraph(State, input=InputState, output=OutputState), _nodes())


class _Seen(TypedDict, total=False):
    seen: list


async def _sign(name, state):
    return {"seen": [name]}


def overwrite_demo(names):
    app = _pipeline(StateGraph(_Seen), {name: partial(_sign, name) for name in names})
    final = asyncio.run(app.ainvoke({"seen": []}, {"recursion_limit": len(names) + 5}))
    return {"writes": tuple(names), "state_after": final["seen"], "lost": len(names) - 1}
