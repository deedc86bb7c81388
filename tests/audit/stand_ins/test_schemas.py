"""Generated values are valid and reach the edges."""

import datetime
import enum
import uuid
from decimal import Decimal
from typing import Annotated, Literal

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, HttpUrl, field_validator, model_validator

from properties.audit.generate.from_schema import NoValidValue, value_for
from properties.audit.generate.parts import picked
from properties.compat.hypothesis import sample
from properties.compat.langchain.chat_models import NamedSchema

pytestmark = pytest.mark.any_langgraph


def values(schema, source=None, seeds=(None, *range(1, 50))):
    strategy = picked(lambda pick: value_for(NamedSchema("it", schema, source), pick))
    return [sample(strategy, seed).value for seed in seeds]


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
    friends: list["Dog"]
    rival: "Dog | None"


class Everything(BaseModel):
    id: uuid.UUID
    day: datetime.date
    moment: datetime.datetime
    span: datetime.timedelta
    link: HttpUrl
    price: Decimal
    colour: enum.Enum("Colour", {"RED": "red", "BLUE": "blue"})
    pet: Annotated[Cat | Dog, Field(discriminator="kind")]
    pair: tuple[int, str]
    tags: set[int] = Field(min_length=2)
    scores: dict[str, float]
    share: float = Field(gt=0, lt=0.1)
    year: int = Field(ge=1900, le=2100)
    code: str = Field(pattern="^[A-Z]{3}$")
    name: str = Field(min_length=6, max_length=8, examples=["Seoul"])


@pytest.mark.parametrize(
    "schema",
    [
        Everything.model_json_schema(),
        Dog.model_json_schema(),
        {"type": ["boolean", "null"]},
        {"type": "integer", "multipleOf": 7, "minimum": 1},
        {"type": "string", "pattern": "^[가-힣]+$"},
        {"oneOf": [{"type": "integer"}, {"type": "integer", "minimum": 0}]},
        {"allOf": [{"$ref": "#/$defs/a/anyOf/0"}], "$defs": {"a": {"anyOf": [{"enum": [1, 2]}]}}},
        {"properties": {"never": False, "any": True}, "required": ["extra"]},
        {"type": "object", "properties": {"again": {"$ref": "#"}}, "minProperties": 0},
    ],
)
def test_values_fit_their_schema(schema):
    validator = jsonschema.Draft202012Validator(schema)
    found = values(schema)
    assert [value for value in found if not validator.is_valid(value)] == []
    assert len({repr(value) for value in found}) > 1


def test_formats_satisfy_pydantic_without_its_help():
    for value in values(Everything.model_json_schema()):
        assert Everything.model_validate(value)


def test_fifty_seeds_reach_the_edges():
    class Edges(BaseModel):
        number: int
        text: str
        items: list[bool]
        route: Literal["a", "b", "c", "d", "e"]
        note: str | None = None

    found = values(Edges.model_json_schema())
    assert {value["number"] for value in found} >= {0, 1, -1, 100}
    assert {value["text"] for value in found} == {"", "text"}
    assert {len(value["items"]) for value in found} == {0, 1, 2, 3}
    assert {value["route"] for value in found} == set("abcde")
    assert {value.get("note", "absent") for value in found} == {"absent", None, "", "text"}
    assert found[0] == {"number": 0, "text": "text", "items": [], "route": "a"}


class Trip(BaseModel):
    start: int
    end: int
    units: list[str]

    @field_validator("units")
    @classmethod
    def known(cls, units):
        if set(units) - {"km"}:
            raise ValueError("only 'km' will do")
        return units

    @model_validator(mode="after")
    def ordered(self):
        assert self.start < self.end
        return self


@pytest.mark.parametrize("source", [Trip, None], ids=["given", "looked up by its fields"])
def test_validators_are_obeyed(source):
    found = values(Trip.model_json_schema(), source)
    assert all(value["start"] < value["end"] and set(value["units"]) <= {"km"} for value in found)


def test_a_validator_that_crashes_is_left_for_the_graph_to_meet():
    class Ratio(BaseModel):
        parts: int

        @field_validator("parts")
        @classmethod
        def inverse(cls, parts):
            return 1 / parts

    assert values(Ratio.model_json_schema(), Ratio, [None]) == [{"parts": 0}]


@pytest.mark.parametrize(
    "schema", [{"type": "integer", "minimum": 2, "maximum": 1}, {"not": {}}, {"pattern": "("}]
)
def test_an_impossible_schema_is_named(schema):
    with pytest.raises(NoValidValue, match="no valid value was found for it"):
        values({"type": "string"} | schema)


@settings(max_examples=3, derandomize=True, database=None, deadline=None)
@given(st.integers())
def test_patterns_are_solved_during_a_search(seed):
    [value] = values({"type": "string", "pattern": "^x[0-9]$"}, seeds=[seed])
    assert value[0] == "x" and value[1].isdigit()
