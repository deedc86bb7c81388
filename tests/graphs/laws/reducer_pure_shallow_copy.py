"""A subgraph's reducer copies the outer dict but appends to the lists inside it."""

from typing import Annotated

from langgraph.graph import START
from langgraph.types import Send
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Shelf(TypedDict):
    titles: list[str]


class Catalogued(Shelf):
    initials: int


def group_in_shared_lists(current, update):
    merged = dict(current)
    for initial, titles in update.items():
        merged.setdefault(initial, []).extend(titles)
    return merged


def group(current, update):
    return current | {key: current.get(key, []) + titles for key, titles in update.items()}


def each_title(state):
    return [Send("file_title", {"title": title}) for title in state["titles"]]


async def file_title(task):
    return {"index": {task["title"][:1]: [task["title"]]}}


async def count(state):
    return {"initials": len(state["index"])}


def build(reducer):
    class Indexing(Catalogued):
        index: Annotated[dict[str, list[str]], reducer]

    indexer = state_graph(Indexing, Shelf)
    indexer.add_sequence([file_title, count])
    indexer.add_conditional_edges(START, each_title, ["file_title"])

    builder = state_graph(Catalogued, Shelf)
    builder.add_node("indexer", indexer.compile())
    builder.add_edge(START, "indexer")
    return builder.compile()


faulty = build(group_in_shared_lists)
sound = build(group)
