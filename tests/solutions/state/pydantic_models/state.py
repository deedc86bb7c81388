"""Stock questions, with the state as a pydantic model."""

import inspect
from operator import add
from typing import Annotated

from langgraph.graph import StateGraph
from pydantic import BaseModel, Field

CATALOG: dict[str, int] = {"우유": 12, "딸기우유": 0, "식빵": 7, "USB-C (2m)": 31}
RECENT_KEEP = 3


def merge_sources(old: list[str] | None, new: list[str]) -> list[str]:
    return list(dict.fromkeys([*(old or ()), *new]))


def keep_max(old: int, new: int) -> int:
    return max(old, new)


def keep_recent(old: list[str], new: list[str]) -> list[str]:
    return [*old, *new][-RECENT_KEEP:]


class InputState(BaseModel):
    question: str


class OutputState(BaseModel):
    answer: str


class State(BaseModel):
    question: str = ""
    target: str | None = None
    found: int = -1
    answer: str = ""
    trace: Annotated[list[str], add] = Field(default_factory=list)
    sources: Annotated[list[str], merge_sources] = Field(default_factory=list)
    used_calls: Annotated[int, add] = 0
    peak_ms: Annotated[int, keep_max] = 0
    recent: Annotated[list[str], keep_recent] = Field(default_factory=list)


def _bookkeeping(node, sources, ms, recent=None):
    return dict(trace=[node], sources=sources, used_calls=1, peak_ms=ms, recent=recent or [node])


def intake(state: State) -> dict:
    # The longest name wins, so that 딸기우유 is not taken for 우유.
    hits = [name for name in CATALOG if name in state.question]
    return {"target": max(hits, key=len, default=None)} | _bookkeeping("intake", ["질문"], 4)


def lookup(state: State) -> dict:
    found = -1 if state.target is None else CATALOG[state.target]
    return {"found": found} | _bookkeeping("lookup", ["질문", "재고목록"], 17)


def finish(state: State) -> dict:
    if state.target is None:
        answer = "취급하지 않는 품목입니다"
    else:
        answer = f"{state.target} 재고는 {state.found}개입니다"
    notes = ["finish:작성", "finish:검토"]
    return {"answer": answer} | _bookkeeping("finish", ["재고목록"], 9, notes)


def _compile(**schemas):
    builder = StateGraph(State, **schemas)
    builder.add_sequence([intake, lookup, finish])
    builder.set_entry_point("intake")
    builder.set_finish_point("finish")
    return builder.compile()


def build_graph():
    return _compile()


def build_public():
    if "input_schema" in inspect.signature(StateGraph.__init__).parameters:
        return _compile(input_schema=InputState, output_schema=OutputState)
    return _compile(input=InputState, output=OutputState)


class Scratch(BaseModel):
    seen: list[str] = Field(default_factory=list)


class Signer:
    def __init__(self, name: str):
        self.name = name

    def __call__(self, state: Scratch) -> dict:
        return {"seen": [self.name]}


def overwrite_demo(names: list[str]) -> dict:
    if not names:
        raise ValueError("at least one name is needed")
    chain = list(names)
    builder = StateGraph(Scratch)
    builder.add_sequence([(name, Signer(name)) for name in chain])
    builder.set_entry_point(chain[0])
    builder.set_finish_point(chain[-1])
    final = builder.compile().invoke({"seen": []})
    return {"writes": list(names), "state_after": final["seen"]}
