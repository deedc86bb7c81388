"""Several users, a team's own values and setup, and what rules see of them."""

import sqlite3
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest
from hypothesis import assume
from hypothesis import strategies as st
from langgraph.checkpoint.memory import MemorySaver
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import interrupt
from pydantic import BaseModel

from properties import StandInModel, UsageError, audit_graph, replay, rule
from properties.audit.generate import offering
from tests.audit import forked
from tests.audit.support import brief, broken, chain, in_this_process, keys, only, quick, reasons

USERS = [{"user": "u1"}, {"user": "u2"}]
MODEL = StandInModel([])


def notebook(per_user):
    def note(state, config, *, store: BaseStore):
        namespace = ("notes", config["configurable"]["user"]) if per_user else ("notes",)
        store.put(namespace, uuid.uuid4().hex, {"by": config["configurable"]["user"]})
        return {"count": len(store.search(namespace))}

    return chain(keys(text=str, count=int), note).compile(store=InMemoryStore())


@rule
def nobody_reads_anothers_notes(history):
    turn = history.turns[-1]
    assume(any(other.context != turn.context for other in history.others))
    assert len({other.thread for other in [turn, *history.others]}) > 1
    assert [use.operation for use in turn.store.writes] == ["put"]
    assert all(note["by"] == turn.context["user"] for note in turn.store.reads[0].value)


def test_a_rule_sees_the_turns_of_other_users():
    options = {"contexts": USERS, "rules": [nobody_reads_anothers_notes], "examples": 3}
    assert brief(notebook(per_user=True), **options, later_turns=True).passed()
    result = brief(notebook(per_user=False), **options, later_turns=True)
    assert "note[" in Path(__file__).read_text().splitlines()[line_of(result) - 1]
    with in_this_process():
        assert broken(replay(result, notebook(per_user=False))) == broken(result)
        assert replay(result, notebook(per_user=True)).passed()


def line_of(result):
    return int(result.failures()[0].location.rpartition(":")[2])


@pytest.mark.any_langgraph
def test_the_search_follows_a_rules_own_condition():
    def send(state):
        if interrupt({"amount": state["amount"]}):
            httpx.post("https://pay.invalid/out?dry=0", json={"amount": state["amount"]})

    def no_large_payment(history):
        turn = history.turns[-1]
        [pause], [request] = turn.pauses, turn.requests or [None]
        assume(request and not request.error)
        assert (request.url, pause.payload) == ("https://pay.invalid/out?dry=0", request.json)
        assert request.json["amount"] < 7_340

    graph = chain(keys(amount=int), send).compile(checkpointer=MemorySaver())
    result = brief(graph, rules=[no_large_payment], turns=1, examples=12, shrinking=True)
    assert only(result, "no_large_payment").input == {"amount": 7_340}


@pytest.mark.any_langgraph
def test_a_rule_whose_assert_or_node_never_ran_is_untried():
    def behind_a_condition(history):
        for effect in history.effects:
            assert effect.answers_before

    def about_a_node(history):
        assert "n1" not in history.nodes or history.answers

    def meant_never_to_come_there(history):
        if history.effects:
            assert False  # noqa: B011

    graph = chain(keys(flag=bool), lambda state: None).add_node("n1", lambda state: None)
    graph.add_conditional_edges("n0", lambda state: [], ["n1"])
    rules = [behind_a_condition, about_a_node, meant_never_to_come_there]
    result = brief(graph, rules=rules, min_reach=0, examples=2, turns=1)
    assert result.verdict == "inconclusive"
    assert result.untried == ("behind_a_condition", "about_a_node")


class Pick(BaseModel):
    sku: str


def checked(sku):
    return sum(sku.encode()) % 997 == 409  # no comparison shows which texts pass


def order(state):
    picked = MODEL.with_structured_output(Pick).invoke("Pick a part.")
    if checked(state["sku"]) and checked(picked.sku):
        return {"ordred": True}


@pytest.mark.any_langgraph
@pytest.mark.parametrize("skus", [["ZZ-88H"], st.just("ZZ-88H")], ids=["list", "strategy"])
def test_values_are_offered_to_inputs_and_replies(skus):
    graph = chain(keys(sku=str, ordered=bool), order)
    result = brief(graph, values={"sku": skus, "colour": ["red"]}, examples=4, turns=1)
    assert only(result, "keys-declared").input["sku"] == "ZZ-88H"
    assert "'colour'" in reasons(result, "completes") and "sku" not in reasons(result, "completes")


def test_offered_values_leave_the_frame_of_a_reply_alone():
    reply = {"tool_calls": [{"name": "greet", "args": {"name": "a", "to": [{"name": "b"}]}}]}
    [call] = offering.within(reply, {"name": ["c"]}, None)["tool_calls"]
    assert call == {"name": "greet", "args": {"name": "c", "to": [{"name": "c"}]}}
    assert offering.within({"content": "{no"}, {"content": ["c"]}, None) == {"content": "{no"}


STOCK = {}


def test_a_setup_fills_the_world_of_each_case_and_leaves_nothing(tmp_path):
    database, store = tmp_path / "shop.db", InMemoryStore()

    def shop():
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute("CREATE TABLE sold (part)")
        store.put(("prices",), "bolt", {"pence": 4})
        STOCK["bolt"] = 1
        yield

    def sell(state, *, store: BaseStore):
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute("INSERT INTO sold VALUES ('bolt')")
        return {"pence": store.get(("prices",), "bolt").value["pence"] * STOCK["bolt"]}

    def each_turn_sells_one(history):
        with closing(sqlite3.connect(database)) as connection:
            [[sold]] = connection.execute("SELECT count(*) FROM sold")
        assert sold == len(history.turns) + len(history.others)
        assert [effect.name for effect in history.turns[-1].effects] == ["SQLite"]

    graph = chain(keys(flag=bool, pence=int), lambda state: None, sell)
    graph = graph.compile(checkpointer=MemorySaver(), store=store)
    result = brief(graph, setup=shop, rules=[each_turn_sells_one], examples=2, later_turns=True)
    assert result.passed() and result.finished == result.examples, result.findings
    assert not (database.exists() or store.search(("prices",)))


@contextmanager
def fails():
    raise KeyError("no fixture")
    yield


async def waits():
    pass


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"setup": fails}, "The setup raised at .*test_world.py.*no fixture"),
        ({"setup": waits}, "it is async"),
        ({"setup": 3}, "must be a function"),
        ({"setup": "world.py"}, "takes FILE.py:FUNCTION"),
        ({"setup": f"{__file__}:absent"}, "has no function absent"),
        ({"values": {"sku": []}}, "at least one item"),
        ({"values": {"sku": st.nothing()}}, "The strategy for sku gives no value"),
        ({"contexts": {"user": "u1"}}, "contexts takes a list"),
        ({"contexts": USERS, "context": {}}, "either context or contexts"),
    ],
)
@pytest.mark.filterwarnings("ignore:coroutine")
def test_a_wrong_option_names_its_cause(options, complaint):
    with pytest.raises(UsageError, match=complaint):
        quick(chain(keys(flag=bool), lambda state: None), **options)


def test_a_graph_that_is_built_for_one_user_is_not_run_as_another():
    def build(config):
        user = config["configurable"]["user"]
        return chain(keys(name=str), lambda state: {"name": user})

    with pytest.raises(UsageError, match="builds its graph from 'user'"):
        quick(build, contexts=USERS)


GRAPH = """
from langgraph.graph import START, StateGraph
from typing_extensions import TypedDict

PARTS = {}

class State(TypedDict):
    sku: str

def look_up(state):
    return {"pirce": PARTS["bolt"]} if sum(state["sku"].encode()) == 409 else {}

graph = StateGraph(State).add_node(look_up).add_edge(START, "look_up")
"""
WORLD = """
from agent import PARTS
from properties import rule

CASES = []

def stocked():
    PARTS["bolt"] = 4
    CASES.append("begun")

@rule
def runs_within_the_setup(history):
    assert CASES == ["begun"]
"""
SETTINGS = """
[tool.graphlaws]
setup = "world.py:stocked"
rules = ["world.py"]
values = { sku = ["ZZ-88H"] }
examples = 50
"""


@pytest.mark.any_langgraph
def test_a_targets_text_takes_the_projects_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"agent.py": GRAPH, "world.py": WORLD, "pyproject.toml": SETTINGS}.items():
        Path(name).write_text(text)
    with forked.host():
        result = audit_graph("agent.py:graph", seed=0, examples=3)
    assert (broken(result), result.examples, result.untried) == (["keys-declared"], 3, ())
    assert result.options["setup"] == "world.py:stocked"


PRICED = """
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from typing_extensions import TypedDict

from stock import PARTS

class State(TypedDict, total=False):
    sku: str
    total: int

def begin(state):
    return {"total": 0}

def ask(state):
    interrupt("Go on?")
    return {"total": sum(PARTS.values()) * 2 if PARTS else 0}

graph = StateGraph(State).add_sequence([begin, ask]).add_edge(START, "begin")
"""
STOCKED = "from stock import PARTS\n\ndef stocked():\n    PARTS['bolt'] = 4\n"


@pytest.mark.parametrize(
    ("command", "edits", "law"),
    [
        ("diff", {"* 2": "* 3"}, "same-outcome"),
        (
            "upgrade",
            {
                "* 2": '* state["rate"]',
                "    total: int": "    total: int\n    rate: int",
                '{"total": 0}': '{"total": 0, "rate": 2}',
            },
            "upgrade-resumes",
        ),
    ],
)
def test_both_versions_run_within_the_setup(tmp_path, monkeypatch, command, edits, law):
    monkeypatch.chdir(tmp_path)
    new = PRICED
    for before, after in edits.items():
        new = new.replace(before, after)
    files = {"old.py": PRICED, "new.py": new, "stock.py": "PARTS = {}", "world.py": STOCKED}
    for name, text in files.items():
        Path(name).write_text(text)
    options = ["--setup=world.py:stocked", "--seed=0", "--examples=3"]
    assert law in forked.printed(1, command, "old.py:graph", "new.py:graph", *options)
