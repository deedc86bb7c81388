"""Workers edit the rows that they were sent, which are the very rows held in the state."""

import operator
from typing import Annotated, Any

from langgraph.graph import START
from langgraph.types import Send
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Guests(TypedDict):
    names: list[str]


class State(Guests):
    rows: list[dict[str, Any]]
    invited: Annotated[list[str], operator.add]


async def make_rows(state):
    return {"rows": [{"name": name} for name in state["names"]]}


def each_row(state):
    return [Send("invite", {"row": row}) for row in state["rows"]]


async def invite_and_mark(task):
    task["row"]["invited"] = True
    return {"invited": [task["row"]["name"]]}


async def invite(task):
    return {"invited": [task["row"]["name"]]}


def build(worker):
    builder = state_graph(State, Guests)
    builder.add_node(make_rows)
    builder.add_node("invite", worker)
    builder.add_edge(START, "make_rows")
    builder.add_conditional_edges("make_rows", each_row, ["invite"])
    return builder.compile()


faulty = build(invite_and_mark)
sound = build(invite)
