"""A Counter comes back from a checkpoint as a dict, and an absent key then raises."""

from collections import Counter
from typing import Literal

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Laundry(TypedDict):
    items: list[Literal["white", "dark"]]


class State(Laundry):
    piles: dict[str, int]
    needs_bleach: bool


def sort_items(state):
    return {"piles": Counter(state["items"])}


def sort_into_both_piles(state):
    return {"piles": {colour: state["items"].count(colour) for colour in ("white", "dark")}}


def plan(state):
    return {"needs_bleach": state["piles"]["white"] > 0}


def build(sorter):
    builder = state_graph(State, Laundry)
    builder.add_sequence([("sort", sorter), plan])
    builder.add_edge(START, "sort")
    return builder.compile()


faulty = build(sort_items)
sound = build(sort_into_both_piles)
