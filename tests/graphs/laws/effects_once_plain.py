"""One node pages the engineer and then pauses, so resuming pages again."""

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START
from langgraph.types import interrupt
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph

PAGES = []


def page(text):
    PAGES.append(text)


class Incident(TypedDict):
    service: str


class State(Incident):
    acknowledged: bool


def alert(state):
    page(f"{state['service']} is down")
    return {"acknowledged": False}


def await_engineer(state):
    return {"acknowledged": bool(interrupt("Are you on it?"))}


def alert_and_await(state):
    alert(state)
    return await_engineer(state)


def build(*nodes):
    builder = state_graph(State, Incident)
    builder.add_sequence(nodes)
    builder.add_edge(START, nodes[0].__name__)
    return builder.compile(checkpointer=MemorySaver())


faulty = build(alert_and_await)
sound = build(alert, await_engineer)
