"""The streams are read with astream, as a web backend would; the lab's API wraps that."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from operator import add
from typing import Annotated, Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import StreamWriter

REDUCERS = {"trace": "append"}


class State(TypedDict):
    text: str
    lines: list[str]
    points: list[str]
    todos: list[str]
    summary: str
    trace: Annotated[list[str], add]


def split(state):
    stripped = (raw.strip() for raw in state["text"].split("\n"))
    return {"lines": [line for line in stripped if line], "trace": ["split"]}


def keypoints(state):
    return {"points": [x for x in state["lines"] if "결정" in x], "trace": ["keypoints"]}


def actions(state):
    return {"todos": [x for x in state["lines"] if "하기로" in x], "trace": ["actions"]}


# Under postponed annotations the writer is found by this spelling of its type.
def compose(state, writer: StreamWriter):
    for key in ("points", "todos"):
        writer({"stage": "compose", key: len(state[key])})
    summary = f"결정 {len(state['points'])}건 · 할 일 {len(state['todos'])}건"
    return {"summary": summary, "trace": ["compose"]}


def build_graph():
    builder = StateGraph(State)
    for node in (split, actions, keypoints, compose):
        builder.add_node(node)
    builder.add_edge(START, "split")
    builder.add_edge("split", "actions")
    builder.add_edge("split", "keypoints")
    builder.add_edge(["actions", "keypoints"], "compose")
    builder.add_edge("compose", END)
    return builder.compile()


def start(text: str) -> dict[str, Any]:
    return {"text": text, "trace": []}


async def _collect(text: str, mode: str | list[str]) -> list:
    return [event async for event in build_graph().astream(start(text), stream_mode=mode)]


def run_values(text: str) -> list:
    return asyncio.run(_collect(text, "values"))


def run_updates(text: str) -> list:
    return asyncio.run(_collect(text, "updates"))


def run_multi(text: str) -> list:
    return asyncio.run(_collect(text, ["updates", "values"]))


def run_custom(text: str) -> list:
    return asyncio.run(_collect(text, "custom"))


async def _rebuild(text: str) -> dict:
    state = start(text)
    async for event in build_graph().astream(start(text), stream_mode="updates"):
        for update in event.values():
            for key, value in (update or {}).items():
                state[key] = [*state[key], *value] if REDUCERS.get(key) == "append" else value
    return state


def rebuild(text: str) -> dict:
    return asyncio.run(_rebuild(text))


def _unordered(state: dict) -> dict:
    return {**state, "trace": sorted(state["trace"])}


def rebuild_report(text: str) -> dict:
    last = run_values(text)[-1]
    mine = rebuild(text)
    return {
        "same": _unordered(mine) == _unordered(last),
        "stream_order": mine["trace"],
        "merged_order": last["trace"],
    }


def run_debug(text: str) -> dict[int, list[str]]:
    steps = defaultdict(list)
    for event in asyncio.run(_collect(text, "debug")):
        match event:
            case {"type": "task", "step": step, "payload": {"name": name}}:
                steps[step].append(name)
    return {step: sorted(steps[step]) for step in sorted(steps)}


def mode_sequence(text: str) -> list[str]:
    return [pair[0] for pair in run_multi(text)]


async def _compare(text: str) -> dict:
    values, updates, final = await asyncio.gather(
        _collect(text, "values"), _collect(text, "updates"), build_graph().ainvoke(start(text))
    )
    return {
        "same": final == values[-1],
        "first_node": list(updates[0])[0],
        "values_events": len(values),
        "updates_events": len(updates),
    }


def compare_invoke(text: str) -> dict:
    return asyncio.run(_compare(text))
