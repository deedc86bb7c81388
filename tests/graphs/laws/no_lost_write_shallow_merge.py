"""Workers report under one outer key, and a shallow merge keeps only the last worker's entry."""

import operator
from dataclasses import dataclass, field
from typing import Annotated, Literal

from langgraph.graph import START
from langgraph.types import Send

from tests.graphs.schemas import state_graph


@dataclass
class Survey:
    regions: list[Literal["north", "south", "east"]]


def merge_deeply(current, update):
    return current | {key: current.get(key, {}) | inner for key, inner in update.items()}


def each_region(state):
    return [Send("measure", {"region": region}) for region in state.regions]


async def measure(task):
    return {"results": {"rainfall": {task["region"]: len(task["region"])}}}


def build(reducer):
    @dataclass
    class State(Survey):
        results: Annotated[dict[str, dict[str, int]], reducer] = field(default_factory=dict)

    builder = state_graph(State, Survey)
    builder.add_node(measure)
    builder.add_conditional_edges(START, each_region, ["measure"])
    return builder.compile()


faulty = build(operator.or_)
sound = build(merge_deeply)
