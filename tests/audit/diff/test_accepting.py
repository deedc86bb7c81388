"""What a baseline's entry for a diff accepts, and what it does not."""

from dataclasses import replace
from pathlib import Path

import pytest

from properties import diff_graphs
from properties.audit.source import line_at
from properties.reports import audits
from properties.reports.baselines import Baseline

pytestmark = pytest.mark.any_langgraph

PRICES = """
    def keep(old, new):
        return new

    class State(TypedDict):
        n: int
        net: int
        gross: Annotated[int, keep]
        label: str

    def price(state):
        return {"net": state["n"] + 1}

    def tax(state):
        return {"gross": state["net"] * 2}

    def name(state):
        return {"label": "n" + str(state["n"])}

    graph = row(State, price, tax, name).compile()
"""
MEANT = {"+ 1}": "+ 2}"}


@pytest.fixture
def against_baseline(diff, tmp_path):
    def against_baseline(source, edits, **options):
        return diff(source, edits, examples=1, baseline=tmp_path / "baseline.json", **options)

    return against_baseline


def blamed(result):
    return sorted(line_at(finding.location).strip() for finding in result.failures())


def test_a_later_edit_to_an_accepted_value_fails_until_it_is_accepted_too(against_baseline):
    against_baseline(PRICES, MEANT, update_baseline=True)
    harmless = {'"n" + str(state["n"])': "f\"n{state['n']}\""}
    later = MEANT | harmless | {"* 2}": "* 3}", "return new": "return new + 1"}

    result = against_baseline(PRICES, later)

    assert blamed(result) == ["return new + 1", 'return {"gross": state["net"] * 3}']
    assert "has changed since" in result.failures()[0].hint
    against_baseline(PRICES, later, update_baseline=True)
    assert [entry.status for entry in against_baseline(PRICES, later).baseline] == ["known"] * 3


def test_a_file_of_data_is_a_change_like_any_other(versions, tmp_path):
    source = PRICES.replace("* 2}", '* int(open(f"{__name__}/rate.txt").read())}')
    graphs = versions(source, {})
    old, new = (Path(graph.builder.state_schema.__module__, "rate.txt") for graph in graphs)
    for file, rate in ((old, "2"), (new, "3")):
        file.parent.mkdir()
        file.write_text(rate)
    options = {"seed": 0, "examples": 1, "baseline": tmp_path / "baseline.json"}

    [accepted] = diff_graphs(*graphs, update_baseline=True, **options).findings
    new.write_text("4")
    [later] = diff_graphs(*graphs, **options).failures()

    assert accepted.location == later.location == f"{new}:1"


def test_a_change_that_never_ran_can_be_accepted_and_a_later_one_is_not(against_baseline, tmp_path):
    dead = 'if state["n"] != state["n"]:\n            return {"label": "dead"}\n        '
    source = PRICES.replace('return {"label"', dead + 'return {"label"')

    accepted = against_baseline(source, {"dead": "gone"}, update_baseline=True)
    again = against_baseline(source, {"dead": "gone"})
    later = against_baseline(source, {"dead": "lost"})

    assert (accepted.verdict, accepted.obstacles) == ("passed", ())
    assert (again.verdict, again.obstacles) == ("passed", ())
    assert later.verdict == "inconclusive"
    assert "has changed, and never ran" in audits.render("junit", [later], "warning")

    baseline = Baseline.read(tmp_path / "baseline.json", updating=True)
    [(graph, names)] = baseline.unreached.items()
    baseline.update(graph, replace(again, options={}, changed_not_run=()))
    assert baseline.unreached[graph] == names, "an audit's update keeps what a diff has accepted"
