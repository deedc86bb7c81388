"""In a subgraph's Pydantic state a `Field` follows the reducer, and only the last item counts."""

import operator
from typing import Annotated

from langgraph.graph import START
from pydantic import BaseModel, Field

from tests.graphs.schemas import state_graph


class Essay(BaseModel):
    text: str


class Marked(Essay):
    remark_count: int = 0


class ReducerFirst(Marked):
    remarks: Annotated[list[str], operator.add, Field(description="For the author")] = []


class ReducerLast(Marked):
    remarks: Annotated[list[str], Field(description="For the author"), operator.add] = []


def check_length(state):
    return {"remarks": ["short" if len(state.text) < 20 else "long enough"]}


def check_case(state):
    return {"remarks": ["shouting" if state.text.isupper() else "calm"]}


def count(state):
    return {"remark_count": len(state.remarks)}


def build(schema):
    marking = state_graph(schema, Essay)
    marking.add_sequence([check_length, check_case, count])
    marking.add_edge(START, "check_length")

    builder = state_graph(Marked, Essay)
    builder.add_node("marking", marking.compile())
    builder.add_edge(START, "marking")
    return builder.compile()


faulty = build(ReducerFirst)
sound = build(ReducerLast)
