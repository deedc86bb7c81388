"""The text report of an audit stays short, and --verbose has the rest."""

from dataclasses import replace

import pytest

from properties.reports import audits
from tests.audit.support import brief, chain, keys

pytestmark = pytest.mark.any_langgraph


@pytest.fixture(scope="module")
def result():
    return brief(chain(keys(size=int), lambda state: {"typo": 1}), examples=2)


def texts(result, findings):
    result = replace(result, findings=tuple(findings))
    return [audits.render("text", [result], "warning", verbose=each) for each in (False, True)]


def test_further_notes_get_a_line_each(result):
    [fault] = result.failures()
    notes = [
        replace(fault, severity="note", message=f"Crash {n}.", input={"size": 70 + n})
        for n in range(3)
    ]

    short, whole = texts(result, [fault, *notes])

    assert all(f"Crash {n}." in short and f"'size': 7{n}" in whole for n in range(3))
    assert "'size': 70" in short and "'size': 71" not in short and "--verbose" in short


def test_every_fault_keeps_its_case(result):
    faults = [replace(result.failures()[0], input={"size": 70 + n}) for n in range(4)]
    short, _ = texts(result, faults)
    assert all(f"'size': 7{n}" in short for n in range(4))


def test_a_long_input_is_cut(result):
    wide = replace(result.failures()[0], input={f"key{n}": n for n in range(40)})

    short, whole = texts(result, [wide])

    assert "... 34 more lines (--verbose)" in short and "key39" not in short
    assert "key39" in whole and "more lines" not in whole


def test_a_long_list_of_nodes_is_cut(result):
    nodes = [f"analyst{n}" for n in range(15)]
    case = {"decisions": {"turn 0/analyst0#0/order": nodes[::-1]}}

    short, whole = texts(result, [replace(result.failures()[0], nodes=nodes, case=case)])

    assert "analyst2, 12 more (--verbose)" in short and "analyst12, then 12 more" in short
    assert "analyst7" not in short and whole.count("analyst7") == 2


def test_a_story_of_long_steps_loses_its_middle(result):
    step = {"turn": 0, "node": "ask", "kind": "model"}
    story = [{**step, "text": f"reply{n} " + "word " * 60} for n in range(12)]

    short, whole = texts(result, [replace(result.failures()[0], story=story)])

    assert "reply0" in short and "reply11" in short and "8 more steps" in short
    assert all(f"reply{n}" in whole for n in range(12))
