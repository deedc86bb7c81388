"""The cheapest offer is kept with `min`, but an int channel starts at 0, below every offer."""

from typing import Annotated

from langgraph.graph import START
from pydantic import BaseModel, Field

from tests.graphs.schemas import state_graph


class Offers(BaseModel):
    shop: int = Field(ge=1, le=500)
    market: int = Field(ge=1, le=500)


def cheaper(current, update):
    if current is None or update is None:
        return update if current is None else current
    return min(current, update)


class FromZero(Offers):
    cheapest: Annotated[int, cheaper] = 1_000


class FromNothing(Offers):
    cheapest: Annotated[int | None, cheaper] = None


def ask_shop(state):
    return {"cheapest": state.shop}


def ask_market(state):
    return {"cheapest": state.market}


def build(schema):
    builder = state_graph(schema, Offers)
    builder.add_sequence([ask_shop, ask_market])
    builder.add_edge(START, "ask_shop")
    return builder.compile()


faulty = build(FromZero)
sound = build(FromNothing)
