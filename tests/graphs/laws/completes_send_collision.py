"""Workers sent out by a subgraph write one plain key, so a second page collides with the first."""

import operator
from typing import Annotated

from langgraph.graph import START
from langgraph.types import Send
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Scan(TypedDict):
    pages: list[str]


def each_page(state):
    return [Send("read_page", {"page": page}) for page in state["pages"]]


async def read_page(task):
    return {"words": task["page"].split()}


def build(words_type):
    class State(Scan):
        words: words_type

    reader = state_graph(State, Scan)
    reader.add_node(read_page)
    reader.add_conditional_edges(START, each_page, ["read_page"])

    builder = state_graph(State, Scan)
    builder.add_node("reader", reader.compile())
    builder.add_edge(START, "reader")
    return builder.compile()


faulty = build(list[str])
sound = build(Annotated[list[str], operator.add])
