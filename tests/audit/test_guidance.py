"""The search gets past conditions by what a run compared, wherever the operand came from."""

import dataclasses
import datetime
import decimal
import enum
import json
import re
import sqlite3
from contextlib import closing, suppress
from typing import Annotated, Literal

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt
from pydantic import BaseModel, Field

from properties import StandInModel
from tests.audit.support import brief, broken, chain, keys, only, quick
from tests.graphs.schemas import state_graph

pytestmark = pytest.mark.any_langgraph

SETTINGS = json.loads('{"word": "chargeback", "rate": 1.25, "cap": 48000}')
PARCELS = {f"P{n * 37}": {"state": "lost" if n == 171 else "fine", "kg": n} for n in range(300)}
PEOPLE = [{"badge": f"b-{n}", "team": "night" if n == 6 else "day"} for n in range(9)]
OWNERS = {"T-1": "u7", "T-2": "u8", "T-3": "u9"}
TIERS = {"u7": "basic", "u8": "basic", "u9": "gold"}
MODEL = StandInModel()


class Size(enum.Enum):
    HUGE = "xxl"


@dataclasses.dataclass
class Line:
    price: int
    count: int


Asked = keys(text=str, other=str, n=int, rate=float, tags=list[str], day=datetime.date)


def in_table(statement, *values):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(
            "CREATE TABLE seats (flight, seat, free);"
            "INSERT INTO seats VALUES ('LH4', 12, 0), ('KE9', 31, 1);"
        )
        return db.execute(statement, values).fetchone()


def by_match(s):
    match s["text"].split():
        case ["move", _, "now"]:
            return True


def by_amount_in_text(s):
    found = re.search(r"\$(\d+)", s["text"])
    return found and int(found[1]) * 2 == 9_000


def by_id_in_text(s):
    found = re.search(r"\bP\d+", s["text"].upper())
    return found and PARCELS.get(found[0], {}).get("state") == "lost"


def by_group(s):
    found = re.fullmatch(r"([a-z]+) to ([a-z]+), ([a-z]+)", s["text"])
    return found and found[1] == "seoul" and found[2] in ("oslo", "lima")


def parsed(parse):
    """A gate that catches the parser's error, and looks at the text in no other way."""

    def gate(s):
        with suppress(ValueError, ArithmeticError):
            return [parse(s["text"][:30])]

    return gate


def by_scan(s):
    person = next((p for p in PEOPLE if p["badge"] == s["text"]), None)
    return person and s["other"] == "swap" and person["team"] == "night"


GATES = {
    "loaded word": lambda s: SETTINGS["word"] in s["text"].casefold(),
    "computed": lambda s: s["n"] == 60 * 60 * 24,
    "scaled": lambda s: SETTINGS["cap"] < s["n"] * SETTINGS["rate"] + 3 < SETTINGS["cap"] + 9,
    "narrow float": lambda s: 0.731 < s["rate"] < 0.749,
    "two fields": lambda s: s["text"] == f"order-{s['n']}" and s["n"] > 400,
    "prefix and length": lambda s: s["text"].startswith("wire") and len(s["text"]) == 333,
    "words": lambda s: len(s["text"].split()) > 120,
    "long list": lambda s: len(s["tags"]) > 11,
    "item": lambda s: "sealed" in s["tags"],
    "overlap": lambda s: set(s["text"].split()) & {"lawyer", "court"},
    "enum": lambda s: s["text"].strip().lower() == Size.HUGE.value,
    "enum by value": lambda s: Size(s["text"]),
    "enum by name": lambda s: Size[s["text"].upper()],
    "date": lambda s: (s["day"] - datetime.date(2031, 5, 5)).days == 14,
    "ISO date": parsed(lambda text: datetime.date.fromisoformat(text)),
    "weekend": lambda s: s["day"].weekday() == 5,
    "own form of date": parsed(lambda text: datetime.datetime.strptime(text, "%d.%m.%Y")),
    "decimal": parsed(lambda text: decimal.Decimal(text)),
    "regex": lambda s: re.fullmatch(r"[A-Z]{3}/\d{5}", s["text"]),
    "korean regex": lambda s: re.search(r"[가-힣]{4}님", s["text"]),
    "match": by_match,
    "group of a regex": by_group,
    "pair": lambda s: (s["text"], s["other"]) in {("ICN", "OSL"): 1, ("PUS", "NRT"): 2},
    "amount in text": by_amount_in_text,
    "rare row": by_id_in_text,
    "scan": by_scan,
    "join": lambda s: s["text"] in OWNERS and TIERS[OWNERS[s["text"]]] == "gold",
    "sql": lambda s: (
        in_table("SELECT free FROM seats WHERE flight = ? AND seat = ?", s["text"], s["n"]) == (1,)
    ),
}


def gated(gate, state=Asked):
    builder = StateGraph(state).add_node("behind", lambda _: None)
    return builder.add_conditional_edges(
        START, lambda s: "behind" if gate(s) else END, ["behind", END]
    )


@pytest.mark.parametrize("name", GATES)
def test_the_node_behind_a_condition_is_reached(name):
    assert brief(gated(GATES[name]), examples=40).nodes_reached == ("behind",)


def test_a_total_is_reached_through_its_parts():
    graph = gated(
        lambda s: sum(e.price * e.count for e in s["lines"]) > 70_000, keys(lines=list[Line])
    )
    assert brief(graph, examples=40).nodes_reached == ("behind",)


def test_no_input_breaks_its_schema_to_get_past_a_condition():
    class Order(BaseModel):
        n: Annotated[int, Field(le=50)]
        kind: Literal["a", "b"]

    result = brief(gated(lambda s: s.n > 50 or s.kind == "c", Order), examples=20)
    assert result.nodes_not_reached == ("behind",) and result.finished == result.examples


def test_the_threshold_itself_is_tried():
    def fee(state):
        if state["n"] > 7_500:
            return {"fee": 0}
        return {"fee": 1} if state["n"] < 7_500 else {"fe": 1}

    result = brief(chain(keys(n=int, fee=int), fee), examples=12)
    assert only(result, "keys-declared").input == {"n": 7_500}


def test_an_operand_goes_back_into_a_reply_and_an_answer():
    class Claim(BaseModel):
        parcel: str
        cents: int

    def settle(state):
        claim = MODEL.with_structured_output(Claim).invoke("Which parcel?")
        is_large = claim and claim.parcel in PARCELS and claim.cents > SETTINGS["cap"]
        if is_large and interrupt("Code?") == SETTINGS["word"]:
            return {"payed": True}

    finding = only(
        brief(chain(keys(paid=bool), settle), examples=30, shrinking=True), "keys-declared"
    )
    assert finding.answers == ("chargeback",)
    assert finding.conversation[0]["tool_calls"][0]["args"]["cents"] == 48_001


@pytest.mark.parametrize("kind", [int, dict, list])
def test_an_answer_gets_the_type_that_its_code_tests_for(kind):
    def collect(state):
        if isinstance(interrupt("What was received?"), kind):
            return {"payed": True}

    finding = only(brief(chain(keys(paid=bool), collect), examples=6), "keys-declared")
    assert isinstance(finding.answers[0], kind)


@pytest.mark.parametrize("annotation", [{}, {"return": dict}])
def test_the_result_of_an_effect_has_what_its_caller_reads(annotation, monkeypatch):
    monkeypatch.setattr(charge, "__annotations__", annotation)

    def pay(state):
        receipt = charge(state["cents"])
        return {"cents": receipt["lines"][0]["cents"] + 1}

    result = brief(chain(keys(cents=int), pay), effects=[f"{__name__}.charge"])
    assert result.passed() and result.finished == result.examples


def charge(cents):
    raise AssertionError("ran for real")


def test_a_reply_stays_a_text_whatever_a_condition_wants():
    def grade(state):
        found = re.search(r"\d+", MODEL.invoke("Give a mark.").content)
        label = MODEL.invoke("Give a label.").content
        return {"flag": bool(found) and label != SETTINGS.get("missing")}

    result = brief(chain(keys(flag=bool), grade), examples=20)
    assert result.finished == result.examples


def agent(*tools):
    def ask(state):
        return {"messages": [MODEL.bind_tools(tools).invoke(state["messages"])]}

    builder = StateGraph(MessagesState).add_node(ask).add_edge(START, "ask")
    builder.add_node("tools", ToolNode(tools, handle_tool_errors=False))
    return builder.add_conditional_edges("ask", tools_condition).add_edge("tools", "ask")


def test_a_tool_runs_and_its_arguments_are_steered():
    @tool
    def weigh(parcel: str) -> str:
        """Weigh a parcel."""
        if parcel not in PARCELS:
            return "unknown"
        return str(1000 / PARCELS[parcel]["kg"])

    result = brief(agent(weigh), examples=20)
    assert ["ZeroDivisionError" in finding.message for finding in result.failures()] == [True]
    assert result.tools == {"weigh": "ran"}


def test_the_model_repeats_an_id_that_a_tool_gave():
    secret = "K7-" + str(sum(range(30)))

    @tool
    def find() -> str:
        """Find the booking."""
        return f"It is {secret}."

    @tool
    def cancel(booking: str) -> str:
        """Cancel it."""
        return str(1 / (hash(booking) - hash(secret)))

    assert broken(brief(agent(find, cancel), examples=60)) == ["survives-model"]


def test_coverage_names_the_condition_that_stood_in_the_way():
    def check(state):
        if sum(map(ord, state["text"])) % 100_003 * len(state["text"]) == -1:
            return {"ok": True}
        return {"ok": False}

    result = quick(chain(keys(text=str, ok=bool), check))
    first = check.__code__.co_firstlineno
    assert (result.coverage.statements, result.coverage.run) == (3, 2)
    assert list(result.coverage.missing.values()) == [[first + 2]]
    [barrier] = result.coverage.barriers
    assert barrier.location.endswith(f":{first + 1}") and barrier.reason == "was never true"


def test_a_node_is_reached_that_waits_for_two_earlier_turns():
    def hearing(word, key):
        return lambda state: {key: word in state["messages"][-1].content}

    def next_question(state):
        return "book" if state.get("day") else "day?" if state.get("town") else "town?"

    class Booking(MessagesState):
        town: bool
        day: bool

    builder = state_graph(Booking, MessagesState).add_node("book", lambda _: None)
    builder.add_node("town?", hearing("busan", "town")).add_node("day?", hearing("friday", "day"))
    builder.add_conditional_edges(START, next_question, ["town?", "day?", "book"])
    assert (
        brief(builder.compile(MemorySaver()), examples=None, later_turns=True).nodes_not_reached
        == ()
    )


def test_a_conversation_is_never_emptied_to_take_a_branch():
    graph = chain(MessagesState, lambda state: None if state["messages"] else {"typo": 1})
    assert quick(graph).passed()


def test_each_row_has_its_own_limit_passed():
    limits = {"cheese": 300, "drones": 3_000, "salt": 30}
    desks = {"cheese": "other", "drones": "typo", "salt": "other"}

    def declare(state):
        is_over = state["text"] in limits and state["n"] >= limits[state["text"]]
        return {desks[state["text"]]: ""} if is_over else None

    assert broken(brief(chain(Asked, declare), examples=40)) == ["keys-declared"]
