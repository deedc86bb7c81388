"""A subgraph's join waits for workers, and an empty list sends none. The parent carries on."""

import operator
from typing import Annotated

from langgraph.graph import START
from langgraph.types import Send
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Mail(TypedDict):
    attachments: list[str]


class State(Mail):
    scanned: Annotated[list[str], operator.add]
    verdict: str
    filed: bool


def each_attachment(state):
    return [Send("scan_file", {"name": name}) for name in state["attachments"]]


async def scan_file(task):
    return {"scanned": [f"file {task['name']}"]}


async def scan_body(state):
    return {"scanned": ["body"]}


async def judge(state):
    return {"verdict": f"{len(state['scanned'])} parts are clean"}


def build(use_join):
    scanner = state_graph(State, Mail)
    scanner.add_node(scan_file).add_node(scan_body).add_node(judge)
    scanner.add_edge(START, "scan_body")
    scanner.add_conditional_edges(START, each_attachment, ["scan_file"])
    if use_join:
        scanner.add_edge(["scan_body", "scan_file"], "judge")
    else:
        scanner.add_edge("scan_body", "judge").add_edge("scan_file", "judge")

    builder = state_graph(State, Mail)
    builder.add_sequence([("scanner", scanner.compile()), ("file", lambda state: {"filed": True})])
    builder.add_edge(START, "scanner")
    return builder.compile()


faulty = build(use_join=True)
sound = build(use_join=False)
