"""Inputs follow the schema, reach the branches, and are those that a caller would pass."""

import datetime
import decimal
import enum
import json
import operator
import re
import uuid
from collections import Counter, UserList, deque
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple, NewType, NotRequired

import pytest
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.graph import END, START, MessagesState
from pydantic import BaseModel, Field, HttpUrl, field_validator
from typing_extensions import TypedDict

from properties.audit.generate.marking import is_marked
from properties.errors import UsageError
from tests.audit.support import brief, broken, chain, current_only, keys, only, reasons
from tests.graphs.schemas import state_graph


class Tier(enum.Enum):
    BASIC = "basic"
    GOLD = "gold"


class Address(BaseModel):
    country: str
    floor: int = Field(0, ge=0, le=200)


class Line(TypedDict):
    product: str
    count: int


class Order(TypedDict):
    text: str
    amount: int
    score: float
    urgent: bool
    tier: Tier
    address: Address
    lines: list[Line]
    extras: dict
    coupon: str | None
    note: NotRequired[str]


LIMIT = 7_500
RISKY = {"chargeback", "lawsuit"}
TICKET = re.compile(r"TCK-\d{4}")
RATES = {"NOK": 11}


class Policy:
    ceiling = 987

    def allows(self, amount):
        return amount != self.ceiling


POLICY = Policy()


def mentions_risk(text):
    return any(word in text.lower() for word in RISKY)


def nested(state):
    if state["tier"] is Tier.GOLD:
        amount = state["amount"]
        if amount == -404:
            return state["text"].endswith(".exe")
    return False


def matched(state):
    match state["text"]:
        case "open sesame":
            return True
    return False


CONDITIONS = {
    "constant": lambda s: s["amount"] > LIMIT,
    "three at once": lambda s: s["urgent"] and s["amount"] == 1234 and s["text"] == "now please",
    "narrow band": lambda s: 0.83 < s["score"] < 0.9,
    "helper": lambda s: mentions_risk(s["text"]),
    "two words": lambda s: "refund" in s["text"] and "today" in s["text"],
    "pattern": lambda s: TICKET.search(s["text"]),
    "table": lambda s: RATES.get(s["text"]),
    "long text": lambda s: len(s["text"]) > 280,
    "many words": lambda s: len(s["text"].split()) > 40,
    "many items": lambda s: len(s["lines"]) >= 12,
    "nested field": lambda s: s["address"].country == "Iceland" and s["address"].floor > 150,
    "item": lambda s: any(line["count"] > 500 for line in s["lines"]),
    "loose key": lambda s: s["extras"].get("channel") == "fax",
    "optional": lambda s: s.get("note") == "fragile" and s["coupon"] is None,
    "method": lambda s: not POLICY.allows(s["amount"]),
    "nested ifs": nested,
    "match": matched,
}


@pytest.mark.any_langgraph
@pytest.mark.parametrize("name", CONDITIONS)
def test_a_rare_branch_is_reached(name):
    condition, outcomes = CONDITIONS[name], UserList()
    brief(chain(Order, lambda state: outcomes.append(bool(condition(state)))), examples=20)
    assert set(outcomes) == {True, False}


def test_a_branch_behind_another_is_reached():
    builder = chain(keys(text=str, amount=int), lambda state: None)
    builder.add_node("review", lambda state: None)
    builder.add_node("escalate", lambda state: None)
    builder.add_conditional_edges("n0", lambda s: "review" if "refund" in s["text"] else END)
    builder.add_conditional_edges("review", lambda s: "escalate" if "sue" in s["text"] else END)
    assert brief(builder, examples=20).nodes_not_reached == ()


def test_an_unreachable_node_is_named():
    builder = chain(keys(flag=bool), lambda state: None)
    builder.add_node("never", lambda state: None)
    builder.add_conditional_edges("n0", lambda state: END, ["never", END])
    result = brief(builder, examples=None)
    assert (result.nodes_reached, result.nodes_not_reached) == (("n0",), ("never",))


@pytest.mark.any_langgraph
def test_a_steered_input_is_shrunk():
    graph = chain(
        keys(code=str, amount=int, items=list[str]),
        lambda s: {"typo": 1} if s["code"] == "VIP" and s["amount"] > 900 else None,
    )
    found = only(brief(graph, examples=16, shrinking=True), "keys-declared")
    assert found.input == {"code": "VIP", "amount": 901, "items": []}


STORAGE = ["storable", "resume-equivalent"]


def inputs_of(schema, **options):
    seen = UserList()
    result = brief(chain(schema, lambda state: seen.append(state)), ignore=STORAGE, **options)
    assert result.passed(), result.findings
    return [state for state in seen if not is_marked(state)]


class Point(NamedTuple):
    x: int
    y: int = 0


@dataclass
class Tree:
    label: str
    children: list["Tree"] = field(default_factory=list)
    parent: "Tree | None" = None


TYPES = [
    (set[int], set),
    (tuple[int, str], tuple),
    (tuple[int, ...], tuple),
    (deque[str], deque),
    (Counter[str], Counter),
    (dict[int, list[float]], dict),
    (Point, Point),
    (Tree, Tree),
    (NewType("UserId", int), int),
    (datetime.datetime, datetime.datetime),
    (decimal.Decimal, decimal.Decimal),
    (uuid.UUID, uuid.UUID),
    (Document, Document),
    (AnyMessage, HumanMessage),
    (Literal["a"] | int, str | int),
    (Annotated[int, Field(gt=1000, multiple_of=7)], int),
]


@pytest.fixture(scope="module")
def of_every_type():
    return inputs_of(keys(**{f"key{n}": annotation for n, (annotation, _) in enumerate(TYPES)}))


@pytest.mark.parametrize("number", range(len(TYPES)), ids=lambda n: str(TYPES[n][0])[:60])
def test_a_type_is_generated(of_every_type, number):
    values, (_, kind) = [state[f"key{number}"] for state in of_every_type], TYPES[number]
    assert values and all(isinstance(value, kind) for value in values)


def test_constraints_and_validators_are_honoured():
    class Form(BaseModel):
        code: str = Field(pattern=r"^[A-Z]{2}\d$")
        share: float = Field(gt=0, lt=0.01)
        tags: list[str] = Field(min_length=2, max_length=3)
        site: HttpUrl
        email: str

        @field_validator("email")
        @classmethod
        def has_at(cls, value):
            assert "@" in value
            return value

    graph = chain(Form, lambda state: None)
    result = brief(graph, ignore=STORAGE)
    assert result.completed == result.examples == 8


class Connection:
    pass


def test_a_type_that_cannot_be_generated_is_named():
    graph = chain(keys(db=Connection, query=str), lambda state: {"query": str(state["db"])})
    with pytest.raises(UsageError, match=r"Connection for 'db'.*--inputs"):
        brief(graph)
    result = brief(graph, inputs=[{"db": "a stand-in", "query": ""}])
    assert result.passed() and "Only the real inputs" in reasons(result, "completes")


@pytest.mark.any_langgraph
def test_constraints_that_nothing_meets_point_to_inputs():
    class Impossible(BaseModel):
        number: int = Field(gt=5, lt=6)

    with pytest.raises(UsageError, match="--inputs"):
        brief(chain(Impossible, lambda state: None))


def test_keys_that_nodes_work_out_are_not_passed():
    seen = UserList()

    def first(state):
        seen.append(set(state))
        return dict(tries=state["tries"] + 1, route="left", log=["first"])  # noqa: C408

    state = keys(question=str, tries=int, route=str, log=Annotated[list[str], operator.add])
    assert brief(chain(state, first), turns=1).passed()
    assert seen[-1] == {"question", "tries", "log"}


def test_a_key_missed_only_on_a_rare_branch_is_learnt():
    def count(state):
        return {"visits": state["visits"] + 1 if state["page"] == "checkout" else 0}

    result = brief(chain(keys(page=str, visits=int), count), examples=16)
    assert result.completed == result.examples


def test_the_only_key_is_passed_though_a_node_rewrites_it():
    def tidy(state):
        return {"typo": 1} if state.get("text") == "secret" else {"text": "tidy"}

    assert broken(brief(chain(keys(text=str), tidy))) == ["keys-declared"]


def test_a_withheld_key_is_passed_to_reach_a_node():
    builder = chain(keys(question=str, draft=str), lambda state: None)
    builder.add_node("revise", lambda state: {"draft": "better"})
    builder.add_conditional_edges("n0", lambda state: "revise" if state.get("draft") else END)
    assert brief(builder, examples=16).nodes_not_reached == ()


@pytest.mark.any_langgraph
def test_the_only_way_to_a_branch_is_tried_again_with_each_key_that_it_missed():
    def check(state):
        return {"verdict": state["asked"] + state["topic"] + state["level"]}

    state = keys(name=str, **dict.fromkeys(["answer", "asked", "topic", "level", "verdict"], str))
    builder = state_graph(state).add_node(check).add_node("judge", lambda state: None)
    builder.add_node("ask", lambda s: {"answer": "", "asked": "?", "topic": "a", "level": "b"})
    builder.add_conditional_edges(START, lambda s: "check" if s.get("answer") else "ask")
    assert brief(builder.add_edge("check", "judge"), examples=24).nodes_not_reached == ()


def test_the_types_in_a_bare_dict_are_found_by_trial():
    def total(state):
        name = state["name"].upper()
        subtotal = sum(state["prices"])
        return {"line": f"{name}: {subtotal + state['tip']}"}

    result = brief(chain(dict, total))
    assert result.completed == result.examples


def test_a_conversation_ends_with_the_person():
    conversations = [state["messages"] for state in inputs_of(MessagesState)]
    assert {each[-1].type for each in conversations} == {"human"}
    assert max(map(len, conversations)) > 1


@pytest.mark.any_langgraph
def test_the_input_of_a_finding_can_be_given_back():
    def check(state):
        due = state["due"].year and state["address"].country and state["messages"][-1].content
        return {"typo": 1} if due and state["tier"] is Tier.GOLD else None

    state = keys(due=datetime.date, address=Address, tier=Tier, messages=list[AnyMessage])
    found = only(brief(chain(state, check), examples=30), "keys-declared")
    again = brief(chain(state, check), inputs=[json.loads(json.dumps(found.input))], examples=0)
    assert (again.examples, broken(again)) == (1, ["keys-declared"])


@pytest.mark.parametrize(
    ("given", "complaint"),
    [(["text"], "must be an object"), ({"contry": "x"}, "country"), ({"floor": 1}, "not valid")],
)
def test_a_real_input_that_does_not_fit_is_refused(given, complaint):
    with pytest.raises(UsageError, match=complaint):
        brief(chain(Address, lambda state: None), inputs=[given])


def test_a_lone_array_is_the_inputs_unless_the_state_is_a_list():
    array = [{"role": "user"}, {"role": "assistant"}]
    alone = {"inputs": [array], "examples": 0, "turns": 1}
    assert inputs_of(keys(role=str), **alone)[:2] == array
    assert inputs_of(Annotated[list, operator.add], **alone)[0] == array
    with pytest.raises(UsageError, match="empty"):
        inputs_of(keys(role=str), inputs=[[]])


@pytest.mark.any_langgraph
def test_a_strategy_takes_the_place_of_the_schema_and_shrinks():
    graph = chain(
        keys(number=Any), lambda state: {"typo": 1} if state["number"] + 7 >= 150 else None
    )
    numbers = st.fixed_dictionaries({"number": st.integers(100, 200)})
    assert only(
        brief(graph, inputs=numbers, examples=60, shrinking=True), "keys-declared"
    ).input == {"number": 143}


@current_only
def test_the_context_is_generated_unless_given():
    @dataclass
    class Context:
        plan: str
        model: str = "the default"

    def node(state, runtime):
        assert runtime.context.model == "the default"
        return {"typo": 1} if runtime.context.plan == "enterprise" else None

    graph = chain(keys(flag=bool), node, context=Context)
    assert only(brief(graph, examples=16, shrinking=True), "keys-declared").context == {
        "plan": "enterprise"
    }
    assert brief(graph, context={"plan": "free"}, shrinking=True).passed()


def test_a_setting_that_a_node_misses_is_generated():
    graph = chain(keys(flag=bool), lambda state, config: {"flag": config["configurable"]["user"]})
    result = brief(graph)
    assert result.completed == result.examples > 0


def test_the_function_any_in_an_annotation_is_taken_for_the_type():
    assert brief(chain(keys(data=dict[str, any]), lambda state: None), turns=1).passed()
