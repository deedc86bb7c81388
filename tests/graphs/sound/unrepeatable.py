"""Sound graphs that give two results for one input."""

import operator
import random
import time
import uuid
from datetime import UTC, datetime
from typing import Annotated

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Event(TypedDict):
    title: str


class State(Event):
    log: Annotated[list[str], operator.add]
    created: datetime
    reference: uuid.UUID


def close(state):
    return {"log": ["closed"]}


def then_close(node):
    return (
        state_graph(State, Event)
        .add_sequence([node, close])
        .add_edge(START, node.__name__)
        .compile()
    )


def stamp_time(state):
    return {"created": datetime.now(UTC)}


def stamp_second(state):
    """Two quick runs nearly always agree, and a third may not."""
    return {"log": [f"at {int(time.time())}"]}


def assign_reference(state):
    return {"reference": uuid.uuid4()}


timestamps = then_close(stamp_time)
coarse_timestamps = then_close(stamp_second)
uuids = then_close(assign_reference)

experiment = state_graph(State, Event)
experiment.add_node("control", lambda state: {"log": ["control"]})
experiment.add_node("variant", lambda state: {"log": ["variant"]})
experiment.add_node(close)
experiment.add_conditional_edges(
    START, lambda state: random.choice(["control", "variant"]), ["control", "variant"]
)
experiment.add_edge("control", "close")
experiment.add_edge("variant", "close")
random_routing = experiment.compile()

SERVED = []


def take_ticket(state):
    SERVED.append(state["title"])
    return {"log": [f"ticket {len(SERVED)}"]}


module_counter = then_close(take_ticket)
