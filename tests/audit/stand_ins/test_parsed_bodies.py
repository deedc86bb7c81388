"""An answer fits the model that parses it, and a model's JSON may be no object."""

import contextlib
import datetime
import json
from typing import Literal

import pytest
import requests
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from pydantic import BaseModel, TypeAdapter, ValidationError

from tests.audit.support import brief, broken, chain, keys, only

pytestmark = pytest.mark.any_langgraph

Flag = keys(flag=bool)


class Train(BaseModel):
    day: datetime.date
    kind: Literal["local", "express"]
    delay: float | None
    onward: "Train | None" = None


class Board(BaseModel):
    trains: list[Train] = []


@pytest.mark.parametrize(
    "parse",
    [
        lambda answer: Board(**answer.json()).trains,
        lambda answer: Board.model_validate(answer.json()).trains,
        lambda answer: Board.model_validate_json(answer.content).trains,
        lambda answer: [Train(**row) for row in answer.json()["rows"]],
        lambda answer: TypeAdapter(list[Train]).validate_python(answer.json()),
    ],
    ids=["keywords", "validate", "json", "each row", "adapter"],
)
def test_code_behind_a_caught_validation_error_runs(provider_url, parse):
    def node(state):
        with contextlib.suppress(ValidationError):
            for train in parse(requests.get(provider_url, timeout=1)):
                return {"typo": train.day.year}
        return None

    assert broken(brief(chain(Flag, node), examples=2)) == ["keys-declared"]


def test_json_that_parses_may_be_no_object():
    model = FakeListChatModel(responses=["{}"])

    def node(state):
        try:
            parsed = json.loads(model.invoke("Answer in JSON: is it late?").content)
        except (ValueError, TypeError):
            parsed = {}
        return {"flag": bool(parsed.get("late"))}

    finding = only(brief(chain(Flag, node), faults=True), "survives-model")
    assert "JSON that is no object" in finding.message


@pytest.mark.parametrize(
    "total",
    [
        lambda answer: answer["net"] + answer["tax"] - 0.5,
        lambda answer: f"{answer['net'] + answer['tax']:.2f}",
        lambda answer: [row["id"] for row in answer["open"] + answer["closed"]],
        lambda answer: (answer["given"] + answer["family"]).upper(),
    ],
    ids=["numbers", "formatted", "lists", "texts"],
)
def test_two_parts_that_are_added_become_what_their_sum_is_used_as(provider_url, total):
    def node(state):
        return {"typo": total(requests.get(provider_url, timeout=1).json())}

    assert broken(brief(chain(Flag, node), examples=2)) == ["keys-declared"]
