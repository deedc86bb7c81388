"""One small agent, taken through the audit as a team would, in a folder of its own."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.audit import forked
from tests.audit.forked import printed

pytestmark = [pytest.mark.any_langgraph, pytest.mark.usefixtures("light_processes")]

AGENT = """
from typing_extensions import TypedDict
from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

model = FakeListChatModel(responses=["unused"])

class State(TypedDict):
    amount: int
    summary: str

def pay(amount):
    raise SystemExit("This moves money.")

def summarise(state):
    return {"sumary": model.invoke(f"A refund of {state['amount']}").content}

def refund(state):
    if interrupt("Refund it? (yes/no)") == "yes":
        pay(state["amount"])

graph = StateGraph(State).add_node(summarise).add_node(refund)
graph.add_edge(START, "summarise").add_edge("summarise", "refund")
"""
RULES = '''
from hypothesis import assume
from properties import rule

@rule
def nothing_is_paid_after_no(history):
    """A refused refund is never paid."""
    assume(history.answers == ["no"])
    assert not [effect for effect in history.effects if effect.name == "pay"]
'''
SETTINGS = """
[tool.graphlaws]
targets = ["agent.py:graph"]
rules = ["rules.py"]
effects = ["pay"]
examples = 24
turns = 1
output = ["audit.json", "audit.html", "audit.sarif"]
"""


def test_from_a_first_audit_to_a_test_that_keeps_a_bug_away(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    agent, settings, known = Path("agent.py"), Path("pyproject.toml"), Path("known.json")
    for path, text in {agent: AGENT, Path("rules.py"): RULES, settings: SETTINGS}.items():
        path.write_text(text)

    assert "fault keys-declared  agent.py:17" in printed(1, "audit", "--seed", "1")
    settings.write_text(f'{SETTINGS}baseline = "{known}"')
    assert "and 1 known" in printed(0, "audit", "--seed", "2", "--update-baseline")
    accepted = known.read_bytes()

    # A change moves every line, and pays large refunds whatever the answer.
    careless = "# Refunds\n" + AGENT.replace('== "yes"', '== "yes" or state["amount"] > 9')
    agent.write_text(careless)
    caught = printed(1, "audit", "--seed", "3")
    assert "fault nothing_is_paid_after_no  rules.py:9" in caught and "{'amount': 10" in caught
    assert "known     keys-declared" in caught and known.read_bytes() == accepted
    page = Path("audit.html").read_text("utf-8")
    assert "A refused refund is never paid." in page and "pay with [10]" in page
    alerts = json.loads(Path("audit.sarif").read_text("utf-8"))["runs"][0]["results"]
    live = [each for each in alerts if each["level"] == "error" and not each["suppressions"]]
    assert [each["ruleId"] for each in live] == ["nothing_is_paid_after_no"]
    assert "A refused refund is never paid." in printed(1, "replay", "audit.json")
    assert "wrote tests/test_nothing_is_paid_after_no_" in printed(0, "write-test", "audit.json")
    command = [sys.executable, "-m", "pytest", "-q"]
    failing = subprocess.run(command, cwd="tests", capture_output=True, text=True, check=False)
    assert "A refused refund is never paid." in failing.stdout and "1 failed" in failing.stdout

    agent.write_text(AGENT)
    assert "passes nothing_is_paid_after_no" in printed(0, "replay", "audit.json")
    [written] = Path("tests").glob("*.py")
    [kept] = [test for name, test in runpy.run_path(written).items() if name.startswith("test_")]
    with forked.host():
        kept()

    agent.write_text(AGENT.replace("sumary", "summary"))
    assert "mended    keys-declared" in printed(0, "audit", "--seed", "4")
