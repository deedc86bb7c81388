"""An effect sits between two pauses of one node, so the last resume repeats it."""

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START
from langgraph.types import interrupt
from pydantic import BaseModel

from tests.graphs.schemas import state_graph

RESERVED = []


def reserve(seat):
    RESERVED.append(seat)


class Show(BaseModel):
    title: str


class State(Show):
    seat: str = ""
    meal: str = ""


def reserve_between_questions(state):
    seat = str(interrupt("Which seat?"))
    reserve(seat)
    return {"seat": seat, "meal": str(interrupt("Which meal?"))}


def reserve_after_questions(state):
    seat = str(interrupt("Which seat?"))
    meal = str(interrupt("Which meal?"))
    reserve(seat)
    return {"seat": seat, "meal": meal}


def build(book):
    builder = state_graph(State, Show)
    builder.add_node("book", book)
    builder.add_edge(START, "book")
    return builder.compile(checkpointer=MemorySaver())


faulty = build(reserve_between_questions)
sound = build(reserve_after_questions)
