"""Sound graphs that nest others."""

import operator
from typing import Annotated, Literal

from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Document(TypedDict):
    text: str
    urgent: bool


class State(Document):
    trail: Annotated[list[str], operator.add]
    words: int


class Counted(TypedDict):
    words: int


class Counting(Document, Counted):
    tokens: list[str]


def tokenise(state):
    return {"tokens": state["text"].split()}


def count(state):
    return {"words": len(state["tokens"])}


def receive(state):
    return {"trail": ["received"]}


def counter(output=None):
    builder = state_graph(Counting, Document, output).add_sequence([tokenise, count])
    return builder.add_edge(START, "tokenise").compile()


def after_receiving(*nodes):
    return state_graph(State, Document).add_sequence([receive, *nodes]).add_edge(START, "receive")


word_counter = counter(Counted)

# The child's result has `tokens`, which the parent has no use for and does not declare.
child_with_own_keys = after_receiving(("counter", counter())).compile()

same_child_twice = after_receiving(("first", word_counter), ("second", word_counter)).compile()

two_levels = (
    state_graph(State, Document)
    .add_node("middle", child_with_own_keys)
    .add_edge(START, "middle")
    .compile()
)


def count_opening(state):
    counted = word_counter.invoke({"text": state["text"][:40], "urgent": False})
    return {"words": counted["words"]}


called_inside_node = after_receiving(count_opening).compile()


async def count_later(state):
    return await word_counter.ainvoke({"text": state["text"], "urgent": state["urgent"]})


awaited_inside_node = after_receiving(count_later).compile()

stamper = (
    state_graph(State, Document)
    .add_node("stamp", lambda state: {"trail": ["stamped"]})
    .add_edge(START, "stamp")
    .compile()
)
child_adds_only_its_own = after_receiving(("stamper", stamper)).compile()


class Trail(TypedDict):
    trail: Annotated[list[str], operator.add]


def child_per_send():
    def each_line(state):
        return [Send("stamper", {"text": line, "urgent": False}) for line in (state["text"], "end")]

    child = state_graph(State, Document, Trail).add_node(receive).add_edge(START, "receive")
    builder = after_receiving().add_node("stamper", child.compile())
    return builder.add_conditional_edges("receive", each_line, ["stamper"]).compile()


def handoff_to_parent():
    def triage(state):
        desk = "night_desk" if state["urgent"] else "day_desk"
        return Command(graph=Command.PARENT, update={"trail": ["triaged"]}, goto=desk)

    child = StateGraph(Document).add_node(triage).add_edge(START, "triage").compile()

    def call_triage(state) -> Command[Literal["night_desk", "day_desk"]]:
        return child.invoke({"text": state["text"], "urgent": state["urgent"]})

    builder = after_receiving(call_triage)
    builder.add_node("night_desk", lambda state: {"trail": ["night"]})
    builder.add_node("day_desk", lambda state: {"trail": ["day"]})
    return builder.compile()
