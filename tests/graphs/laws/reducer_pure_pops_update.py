"""A reducer pops a marker from the update, so its second look at that update misses the marker."""

from typing import Annotated, Any

from langgraph.graph import END, START
from pydantic import BaseModel, Field

from tests.graphs.schemas import state_graph


class Session(BaseModel):
    guest: bool


def merge_popping(current, update):
    if update.pop("reset", False):
        return dict(update)
    return current | update


def merge(current, update):
    kept = {} if update.get("reset") else current
    return kept | {key: value for key, value in update.items() if key != "reset"}


def load(state):
    return {"settings": {"theme": "dark"}}


def personalise(state):
    return {"settings": {"reset": True, "font": "plain"} if state.guest else {"font": "serif"}}


def build(reducer):
    class State(Session):
        settings: Annotated[dict[str, Any], reducer] = Field(default_factory=dict)

    builder = state_graph(State, Session)
    builder.add_sequence([load, personalise])
    builder.add_edge(START, "load")
    builder.add_conditional_edges("personalise", lambda state: END, [END])
    return builder.compile()


faulty = build(merge_popping)
sound = build(merge)
