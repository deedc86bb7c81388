"""`[tool.graphlaws]`: what the command makes of it, up to the point where the audits start."""

import inspect
import json
import re
import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from properties import UsageError
from properties.audit.targets import settings
from properties.cli import auditing
from properties.cli.audit import audit
from properties.cli.commands import app
from tests.manual import blocks

pytestmark = pytest.mark.any_langgraph

PROJECT = """
[tool.graphlaws]
targets = ["a.py:graph", "b.py:graph", "./a.py:graph"]
effects = ["pay"]
stubs = { search = ["환불"] }
strict = true
examples = 5
output = ["audit.sarif"]

[tool.graphlaws.graphs."./b.py:graph"]
effect = ["mail"]
examples = 7
min_reach = 0
fail-on = "fault"
seed = 3
"""


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """Gives what the command would carry out, with each graph's options by its name."""
    monkeypatch.chdir(tmp_path)
    for name in ("a.py", "b.py"):
        Path(name).touch()
    planned = []

    def carry_out(audits, destinations, fail_on, *_, **how):
        graphs = {each.target.name: each.options for each in audits}
        planned.append(SimpleNamespace(graphs=graphs, to=destinations, fail_on=fail_on, **how))

    monkeypatch.setattr(auditing, "carry_out", carry_out)

    def plan(text, *arguments, encoding="utf-8"):
        Path("pyproject.toml").write_bytes(text.encode(encoding))
        CliRunner().invoke(app, ["audit", *arguments], catch_exceptions=False)
        return planned.pop()

    return plan


def test_a_graphs_table_adds_to_the_shared_one(plan):
    planned = plan(PROJECT)
    (first, a), (second, b) = planned.graphs.items()
    assert (first, second) == ("a.py:graph", "b.py:graph")
    assert (a.effects, a.examples, a.min_reach, a.fail_on) == (["pay"], 5, 100, None)
    assert (b.effects, b.examples, b.min_reach, b.fail_on) == (["pay", "mail"], 7, 0, "fault")
    assert a.strict and b.strict and b.seed == 3
    assert planned.to.files == {Path("audit.sarif"): "sarif"}


def test_flags_win_and_are_all_that_a_reproduction_needs(plan):
    flags = ["--no-strict", "--examples", "9", "--effect", "ship", "--stub", "rate=1"]
    planned = plan(PROJECT, "b.py:graph", *flags, "--format", "json")
    [b] = planned.graphs.values()
    assert (b.strict, b.examples, b.effects) == (False, 9, ["pay", "mail", "ship"])
    assert b.stubs == {"search": ["환불"], "rate": 1}
    assert (planned.to.stdout, planned.to.files) == ("json", {})
    assert plan(PROJECT, *shlex.split(b.reproduce)[2:]).graphs == {"b.py:graph": b}
    assert plan(PROJECT, "b.py:graph", "--fail-on", "warning").graphs["b.py:graph"].fail_on is None


def test_with_no_targets_it_takes_the_servers_graphs(plan):
    Path("langgraph.json").write_text(json.dumps({"graphs": {"one": "./a.py:graph"}}))
    [(name, one)] = plan('[tool.graphlaws.graphs."a.py:graph"]\nturns = 2').graphs.items()
    assert (name, one.turns, one.served) == ("langgraph.json:one", 2, True)
    assert list(plan("[project]").graphs) == ["langgraph.json:one"]


def test_with_no_graph_at_all_it_points_to_the_project(plan, tmp_path, monkeypatch):
    plan(PROJECT)
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path / "src")
    with pytest.raises(UsageError, match=f"Say which graph.*{tmp_path / 'pyproject.toml'} has"):
        plan("")


def test_every_flag_is_a_setting():
    flags = set(inspect.signature(audit).parameters) - {"target", "update_baseline"}
    assert flags == {*settings.OF_A_GRAPH, *settings.OF_THE_RUN} - {"targets", "graphs"}


def test_the_settings_in_the_manual_are_read(plan):
    for name in ("agent.py", "billing.py"):
        Path(name).touch()
    [text] = blocks("ci.md", "toml")
    planned = plan(text, "--update-baseline")
    assert [each.effects for each in planned.graphs.values()] == [(), ["pay"]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(plan, encoding):
    saved = plan(PROJECT.replace("\n", "\r\n"), "--seed", "1", encoding=encoding)
    assert saved == plan(PROJECT, "--seed", "1")


@pytest.mark.parametrize("text", ["[project\n", "tool = 1", "name = 'é\0'"])
def test_a_broken_file_that_is_not_about_graphlaws_stops_nothing(plan, text):
    assert list(plan(text, "a.py:graph", encoding="latin-1").graphs) == ["a.py:graph"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("efects = []", "at tool.graphlaws.efects: there is no such option. Did you mean effects?"),
        ("zzz = 1", "The options: allow-network, "),
        ('effects = "pay"', 'effects: it takes a list of texts, not "pay". Did you mean ["pay"]?'),
        ('strict = "True"', 'it takes true or false, not "True". Did you mean true?'),
        ('turns = "3"', "Did you mean 3?"),
        ("turns = true", "turns: it takes a whole number above 0, not true."),
        ('fail-on = "faults"', 'Did you mean "fault"?'),
        ('baseline = ["b.json"]', 'Did you mean "b.json"?'),
        ("min-reach = 200", "at tool.graphlaws.min-reach: the least reach must be a percentage"),
        ("examples = -1", "at tool.graphlaws.examples: it takes a whole number from 0"),
        ("context = { day = 2024-01-01 }", "context: JSON cannot hold a date"),
        ("min-reach = 1\nmin_reach = 2", "min-reach is set twice"),
        ("update-baseline = true", "only a flag"),
        ('targets = ["c.py:graph"]', "at tool.graphlaws.targets: There is no file c.py."),
        ('graphs."a.py:graph".jobs = 2', 'graphs."a.py:graph".jobs: it is for the whole run'),
        ('graphs."a.py:graph".trns = 2', 'graphs."a.py:graph".trns: there is no such option. Did'),
        ('graphs."a.py:graph" = 1', "it takes a table of options, not 1."),
        ('graphs."c.py:graph".turns = 2', 'graphs."c.py:graph": There is no file c.py.'),
        ('targets = ["a.py:graph"]\ngraphs."a.py:grahp".turns = 2', 'Did you mean "a.py:graph"?'),
        ('"a.py:graph".turns = 2', 'Did you mean [tool.graphlaws.graphs."a.py:graph"]?'),
        ("strict = yes", "not valid TOML: Invalid value (at line 2, column 10)"),
        ('targets = ["a.py:graph"]\nbaseline = "b.json"', "Write it with --update-baseline."),
    ],
)
def test_a_wrong_setting_names_its_place_and_the_way_out(plan, text, complaint):
    with pytest.raises(UsageError, match=re.escape(complaint)):
        plan(f"[tool.graphlaws]\n{text}")


@pytest.mark.parametrize(
    "table", ["tool.graphlaw", "tool.GraphLaws", "graphlaws", "tools.graphlaws"]
)
def test_a_misspelt_table_is_not_passed_over(plan, table):
    with pytest.raises(UsageError, match=re.escape(f"[{table}]. Did you mean [tool.graphlaws]?")):
        plan(f"[{table}]\nstrict = true", "a.py:graph")


def test_a_baseline_is_named_before_it_is_updated_and_is_no_report(plan):
    with pytest.raises(UsageError, match="needs --baseline"):
        plan(PROJECT, "--update-baseline")
    with pytest.raises(UsageError, match="is the baseline"):
        plan(PROJECT, "--update-baseline", "--baseline", "b.json", "--output", "./b.json")
