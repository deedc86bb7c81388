"""Sound graphs over each kind of state schema."""

import operator
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from typing import Annotated, Literal, NotRequired

from langgraph.graph import START, StateGraph
from pydantic import BaseModel, Field, field_validator, model_validator
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


def single(builder, node):
    return builder.add_node(node).add_edge(START, node.__name__).compile()


class Note(TypedDict):
    text: str
    words: int
    edits: Annotated[list[str], operator.add]


def count_words(state: Note):
    return {"words": len(state["text"].split()), "edits": ["counted"]}


no_input_schema = single(StateGraph(Note), count_words)


class Search(TypedDict, total=False):
    query: str
    limit: int | None
    summary: str


def describe_search(state: Search):
    return {"summary": f"{state.get('query', 'everything')}, top {state.get('limit') or 10}"}


all_keys_optional = single(StateGraph(Search), describe_search)


class Letter(TypedDict):
    name: str
    title: NotRequired[Literal["Dr", "Prof"]]
    greeting: NotRequired[str]
    copies: NotRequired[Annotated[int, "How many to print"]]


def greet(state: Letter):
    return {"greeting": f"Dear {state.get('title', '')} {state['name']}"}


some_keys_optional = single(StateGraph(Letter), greet)


class Bill(BaseModel):
    cents: int = Field(gt=0, le=100_000)
    diners: list[str] = Field(min_length=1, max_length=6)
    table: str = Field(pattern=r"^[A-F][0-9]{2}$")
    share: int = 0


def split_bill(state: Bill):
    return {"share": state.cents // len(state.diners) + int(state.table[1:])}


pydantic_constraints = single(StateGraph(Bill), split_bill)


class Span(BaseModel):
    label: str
    first: int = Field(ge=0, le=50)
    last: int = Field(ge=0, le=50)
    length: int = 0

    @field_validator("label")
    @classmethod
    def normalise(cls, label):
        return label.strip()

    @model_validator(mode="after")
    def in_order(self):
        if self.last < self.first:
            raise ValueError("last comes before first")
        return self


def measure(state: Span):
    return {"length": state.last - state.first}


pydantic_validators = single(StateGraph(Span), measure)


class Topic(BaseModel):
    topic: str


class Draft(Topic):
    tone: str = "plain"
    tags: list[str] = Field(default_factory=list)
    headline: str | None = None


def write_headline(state: Draft):
    return {"headline": f"{state.topic} ({state.tone}, {len(state.tags)} tags)"}


pydantic_defaults = single(state_graph(Draft, Topic), write_headline)


def revise_copy(state: Draft):
    return state.model_copy(update={"tags": [*state.tags, "revised"]})


returns_model = single(StateGraph(Draft), revise_copy)


@dataclass
class Basket:
    items: list[str]
    gift: bool = False
    packed: Annotated[list[str], operator.add] = field(default_factory=list)


def pack(state: Basket):
    return {"packed": [f"wrapped {item}" if state.gift else item for item in state.items]}


dataclass_state = single(StateGraph(Basket), pack)


def count_keys(state):
    return {**state, "key_count": len(state)}


bare_dict = single(StateGraph(dict), count_keys)


def append_length(state):
    return [f"{len(state)} so far"]


bare_list = single(StateGraph(Annotated[list, operator.add]), append_length)


class Loose(TypedDict):
    rows: list
    settings: dict
    size: int


def size_up(state: Loose):
    return {"size": len(state["rows"]) + len(state["settings"])}


untyped_containers = single(StateGraph(Loose), size_up)


class Question(TypedDict):
    question: str


class Answer(TypedDict):
    answer: str


class Scratch(TypedDict):
    keywords: list[str]


class Overall(Question, Answer):
    pass


def extract(state: Question) -> Scratch:
    return {"keywords": state["question"].split()}


def reply(state: Scratch) -> Answer:
    return {"answer": ", ".join(state["keywords"])}


narrow_output = (
    state_graph(Overall, Question, Answer)
    .add_sequence([extract, reply])
    .add_edge(START, "extract")
    .compile()
)


class Priority(Enum):
    LOW = "low"
    HIGH = "high"


class Line(BaseModel):
    name: str
    quantity: int = Field(ge=1, le=9)


class Purchase(TypedDict):
    lines: list[Line]
    priority: Priority


class Invoice(Purchase):
    due: date
    amount: Decimal
    names: set[str]
    receipt: bytes


def price(state: Invoice):
    return {
        "due": date(2030, 1, 1) + timedelta(days=1 if state["priority"] is Priority.HIGH else 30),
        "amount": Decimal("1.50") * sum(line.quantity for line in state["lines"]),
        "names": {line.name for line in state["lines"]},
    }


def print_receipt(state: Invoice):
    return {"receipt": f"{state['due']:%F} {state['amount']} {len(state['names'])}".encode()}


rich_values = (
    state_graph(Invoice, Purchase)
    .add_sequence([price, print_receipt])
    .add_edge(START, "price")
    .compile()
)


class Ranking(TypedDict):
    names: list[str]


def sort_own_copy(state: Ranking):
    names = list(state["names"])
    names.sort()
    return {"names": names}


mutates_own_copy = single(StateGraph(Ranking), sort_own_copy)
