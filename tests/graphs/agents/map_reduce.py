"""Plans angles on a product, writes a slogan for each in parallel, and picks the best."""

import operator
from typing import Annotated

from langchain_openai import ChatOpenAI
from langgraph.graph import START
from langgraph.types import Send
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph

model = ChatOpenAI(model="gpt-4o-mini", temperature=0)


class Angles(BaseModel):
    """Ways to sell the product."""

    angles: list[str]


class Slogan(BaseModel):
    """One slogan."""

    text: str
    hashtag: str | None = None


class Choice(BaseModel):
    """The best slogan."""

    index: int = Field(description="Its position, counted from 0")


class Brief(TypedDict):
    product: str


class State(Brief):
    angles: list[str]
    slogans: Annotated[list[str], operator.add]
    winner: str | None


def plan(state: State):
    reply = model.with_structured_output(Angles).invoke(f"Ways to sell {state['product']}?")
    return {"angles": reply.angles}


def each_angle(state: State):
    return [Send("write", {"angle": angle}) for angle in state["angles"]]


def ask_for_slogan(task):
    writer = model.with_structured_output(Slogan, method="function_calling")
    return writer.invoke(f"Write a slogan about {task['angle']}.")


def write(task):
    slogan = ask_for_slogan(task)
    return {"slogans": [f"{slogan.text} {(slogan.hashtag or '').lower()}"]}


def write_expecting_hashtag(task):
    slogan = ask_for_slogan(task)
    return {"slogans": [f"{slogan.text} {slogan.hashtag.lower()}"]}


def ask_for_index(state):
    judge = model.with_structured_output(Choice, method="json_mode")
    return judge.invoke(f"Give the index of the best, as JSON: {state['slogans']}").index


def pick(state: State):
    return {"winner": dict(enumerate(state["slogans"])).get(ask_for_index(state))}


def pick_unchecked(state: State):
    return {"winner": state["slogans"][ask_for_index(state)]}


def build(writer, picker):
    builder = state_graph(State, Brief)
    builder.add_node(plan)
    builder.add_sequence([("write", writer), ("pick", picker)])
    builder.add_edge(START, "plan")
    builder.add_conditional_edges("plan", each_angle, ["write"])
    return builder.compile()


sound = build(write, pick)
index_out_of_range = build(write, pick_unchecked)
optional_field_assumed = build(write_expecting_hashtag, pick)
