"""Workers' verdicts are combined with `and`, but a bool channel starts at False."""

import operator
from typing import Annotated

from langgraph.graph import START
from langgraph.types import Send
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Checklist(TypedDict):
    lines: list[str]


def each_line(state):
    return [Send("lint", {"line": line}) for line in state["lines"]]


async def lint(task):
    return {"all_short": len(task["line"]) < 80}


def build(verdict_type):
    class State(Checklist):
        all_short: Annotated[verdict_type, operator.and_]

    builder = state_graph(State, Checklist)
    builder.add_node(lint)
    builder.add_conditional_edges(START, each_line, ["lint"])
    return builder.compile()


faulty = build(bool)
sound = build(bool | None)
