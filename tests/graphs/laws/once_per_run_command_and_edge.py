"""A subgraph's node routes by Command but keeps its static edge, and both are followed."""

import operator
from typing import Annotated, Literal

from langgraph.graph import START
from langgraph.types import Command
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Post(TypedDict):
    has_image: bool


class State(Post):
    steps: Annotated[list[str], operator.add]


def inspect_post(state) -> Command[Literal["resize", "publish"]]:
    return Command(
        update={"steps": ["inspected"]}, goto="resize" if state["has_image"] else "publish"
    )


def build(keep_static_edge):
    pipeline = state_graph(State, Post)
    pipeline.add_node(inspect_post)
    pipeline.add_node("resize", lambda state: {"steps": ["resized"]})
    pipeline.add_node("publish", lambda state: {"steps": ["published"]})
    pipeline.add_edge(START, "inspect_post")
    pipeline.add_edge("resize", "publish")
    if keep_static_edge:
        pipeline.add_edge("inspect_post", "publish")

    builder = state_graph(State, Post)
    builder.add_node("pipeline", pipeline.compile())
    builder.add_edge(START, "pipeline")
    return builder.compile()


faulty = build(keep_static_edge=True)
sound = build(keep_static_edge=False)
