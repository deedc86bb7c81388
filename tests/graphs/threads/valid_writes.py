import operator
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel
from typing_extensions import TypedDict

from tests.graphs.threads.parts import in_a_row, model


class Order(TypedDict):
    urgent: bool


class Packing(Order):
    steps: Annotated[list[str], operator.add]
    labels: list[str]
    count: int


def packing(step):
    return in_a_row(Packing, Order, pack=lambda state: {"steps": step}).compile()


def counting(nothing):
    def label(state):
        return {"labels": ["express"] if state["urgent"] else nothing}

    def count(state):
        return {"count": len(state["labels"])}

    return in_a_row(Packing, Order, label=label, count_labels=count).compile()


class Parcel(BaseModel):
    urgent: bool
    days: int = 0


def estimating(slow):
    def estimate(state):
        return {"days": 1 if state.urgent else slow}

    return in_a_row(Parcel, Order, estimate=estimate, confirm=lambda state: None).compile()


def by_key(state):
    return {"days": 1 if state["urgent"] else 5}


def by_attribute(state):
    return {"days": 1 if state.urgent else 5}


@dataclass
class Shipment:
    urgent: bool
    days: int = 0


def set_by_old_name(state):
    state.duration = 5
    return state


def set_by_name(state):
    state.days = 5
    return state


def falling_back(handle):
    def estimate(state):
        try:
            return {"days": len(model.invoke("How many days?").content)}
        except Exception:
            return handle(state)

    return in_a_row(Parcel, Order, estimate=estimate).compile()


class Label(BaseModel):
    urgent: bool
    weight: int
    postage: int


class BlankLabel(Label):
    postage: int = 0


def labelling(state):
    def weigh(order: Order):
        return {"weight": 2}

    return in_a_row(state, Order, weigh=weigh, frank=lambda s: {"postage": s.weight}).compile()


required_too_early = labelling(Label), labelling(BlankLabel)
field_renamed = tuple(
    in_a_row(Shipment, Order, estimate=node).compile() for node in (set_by_old_name, set_by_name)
)
handler_misses_field = falling_back(set_by_old_name), falling_back(set_by_name)
reducer_refuses = packing("boxed"), packing(["boxed"])
none_for_a_list = counting(None), counting([])
model_refuses = estimating("a week"), estimating(7)
class_read_by_key = tuple(
    in_a_row(Parcel, Order, estimate=node).compile() for node in (by_key, by_attribute)
)
