"""Above a threshold, an async node of a subgraph puts an undeclared key in a Command's update."""

from dataclasses import dataclass
from typing import Literal

from langgraph.graph import END, START
from langgraph.types import Command

from tests.graphs.schemas import state_graph


@dataclass
class Transfer:
    amount: int


@dataclass
class Screened(Transfer):
    screened: bool = False


@dataclass
class Flagged(Screened):
    needs_report: bool = False


async def screen(state) -> Command[Literal["__end__"]]:
    if state.amount >= 10_000:
        return Command(update={"screened": True, "needs_report": True}, goto=END)
    return Command(update={"screened": True}, goto=END)


def build(schema):
    screening = state_graph(schema, Transfer)
    screening.add_node(screen)
    screening.add_edge(START, "screen")

    builder = state_graph(schema, Transfer)
    builder.add_node("screening", screening.compile())
    builder.add_edge(START, "screening")
    return builder.compile()


faulty = build(Screened)
sound = build(Flagged)
