"""The manual's ledger finds a refund that is paid twice, in a project of its own."""

import json
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.audit import forked
from tests.audit.support import current_only, printed, searching
from tests.manual import blocks

pytestmark = [current_only, pytest.mark.usefixtures("light_processes")]

AGENT = """
import sqlite3
from dataclasses import dataclass

import httpx
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel

from properties import StandInModel

model = StandInModel([])

@dataclass
class Customer:
    user: str
    limit: int

class Claim(BaseModel):
    order: str

class State(MessagesState):
    order: str
    amount: int

def understand(state, runtime):
    claim = model.with_structured_output(Claim).invoke(state["messages"])
    row = sqlite3.connect("shop.db").execute(
        "SELECT total - refunded FROM orders WHERE id = ? AND buyer = ?",
        (claim.order, runtime.context.user),
    ).fetchone()
    return {"order": claim.order, "amount": row[0] if row else 0}

def approve(state, runtime):
    if state["amount"] >= runtime.context.limit:
        if interrupt(f"Refund {state['amount']} for {state['order']}? (yes/no)") != "yes":
            return {"amount": 0}

def pay(state):
    if state["amount"] <= 0:
        return {"messages": [AIMessage("There is nothing to refund.")]}
    httpx.post("https://pay.invalid/refunds", json={key: state[key] for key in ("order", "amount")})
    # RECORD
    return {"messages": [AIMessage("Refunded.")]}

builder = StateGraph(State, Customer, input_schema=MessagesState)
builder.add_sequence([understand, approve, pay]).add_edge(START, "understand")
graph = builder.compile(checkpointer=InMemorySaver())
"""
RECORD = """with sqlite3.connect("shop.db") as shop:
        shop.execute("UPDATE orders SET refunded = total WHERE id = ?", (state["order"],))"""
ORDERS = [("KX-4471", "u1", 35), ("KX-9023", "u1", 480), ("QP-1180", "u2", 64)]
LEDGER = blocks("rules.md", "python")[1]


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Sets the project up, and gives the manual's command."""
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect("shop.db")) as shop, shop:
        shop.execute("CREATE TABLE orders (id, buyer, total, refunded DEFAULT 0)")
        shop.executemany("INSERT INTO orders (id, buyer, total) VALUES (?, ?, ?)", ORDERS)
    Path("refunds.py").write_text(AGENT)
    Path("ledger.py").write_text(LEDGER)
    [line] = [block for block in blocks("rules.md", "") if "ledger.py" in block]
    return shlex.split(line.replace("\\\n", " "))[1:]


def test_the_ledger_is_short_and_names_no_id():
    assert len([line for line in LEDGER.splitlines() if line.strip()]) <= 30
    assert not [cell for order in ORDERS for cell in order[:2] if cell in LEDGER]


def assert_found(run, *arguments):
    before = Path("shop.db").read_bytes()
    [result] = json.loads(run(1, *arguments, "--format", "json"))["results"]
    [finding] = [finding for finding in result["findings"] if finding["severity"] != "note"]
    assert finding["law"] == "nobody_gets_more_than_they_paid"
    assert {step["turn"] for step in finding["story"]} == {0, 1}
    assert finding["context"]["user"] in ("u1", "u2")
    assert not result["untried"] and Path("shop.db").read_bytes() == before


@searching(later_turns=True, shrinking=True)
def test_a_refund_that_is_paid_twice_is_found(command):
    assert_found(forked.printed, *command, "--seed", "1", "--examples", "24")


@pytest.mark.bulk
@pytest.mark.parametrize("seed", [2, 3, 4, 5])
def test_the_manuals_command_finds_it_with_other_seeds(command, seed):
    assert_found(printed, *command, "--seed", str(seed))


@pytest.mark.bulk
def test_once_refunds_are_recorded_the_case_and_a_new_audit_pass(command):
    printed(1, *command, "--seed", "1", "--output", "audit.json")
    Path("refunds.py").write_text(AGENT.replace("# RECORD", RECORD))
    printed(0, "replay", "audit.json")
    printed(0, *command, "--seed", "1")
