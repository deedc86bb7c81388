"""Each faulty graph is flagged by its law alone, and each sound one is clean."""

from dataclasses import replace

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from langgraph.checkpoint.memory import MemorySaver

from labs.approve import approve
from labs.resume import idempotent
from labs.state import state
from labs.stream import stream
from properties.reports import audits
from tests.audit.support import broken, load, quick, quick_replay, unshrunk, without_value_used
from tests.graphs import random_graphs
from tests.graphs.catalog import CASES
from tests.graphs.schemas import RENAMED

GRAPHS = [case for case in CASES if "/agents/" not in case.target]
# The bulk tests do not run on langgraph 0.2.60, whose supersteps and pauses work in other ways.
ON_OLD_VERSIONS = () if RENAMED else ("control_flow", "subgraphs", "pauses")


def is_sampled(case):
    """A plain run takes each law's plainest faulty graph, and the odd shapes of state and input."""
    if "/laws/" in case.target:
        return bool(case.law) and ("_plain" in case.target or "algebra" in case.target)
    files = ("state_shapes", "recent_features", *ON_OLD_VERSIONS)
    return any(f"/{file}.py" in case.target for file in files)


def catalogued(cases):
    listed = [
        pytest.param(case, marks=[pytest.mark.bulk] * (not is_sampled(case))) for case in cases
    ]
    return pytest.mark.parametrize("case", listed, ids=lambda case: case.target.rpartition("/")[2])


@catalogued(case for case in GRAPHS if case.law is None)
def test_a_sound_graph_is_clean(case):
    result = quick(load(case), **case.options)
    assert result.passed(), result.findings
    assert result.nodes_not_reached == ()


@catalogued(case for case in GRAPHS if case.law)
def test_a_faulty_graph_is_flagged_and_its_report_replays_but_not_on_its_twin(case, tmp_path):
    result = quick(load(case), examples=20, **case.options)
    findings = [finding for finding in result.findings if finding.law == case.law]
    assert findings and broken(result) == [case.law] * (result.laws[case.law] != "note")
    assert findings[0].location.startswith(case.target.partition(":")[0])
    (report := tmp_path / "audit.json").write_text(
        audits.render("json", [result], "warning"), "utf-8"
    )
    assert quick_replay(report, load(case)).failures() == result.failures()
    twin = replace(case, target=case.target.replace(":faulty", ":sound"))
    assert quick_replay(report, load(twin)).passed()


@pytest.mark.parametrize(
    "build",
    [
        state.build_graph,
        state.build_public,
        stream.build_graph,
        approve.build_graph,
        approve.build_pausing,
        approve.build_asking,
    ],
)
def test_the_labs_are_clean(build):
    result = unshrunk(build, examples=20)
    assert result.passed(), result.findings


def test_the_idempotent_lab_is_clean(tmp_path):
    mail = idempotent.MailService(tmp_path / "mail.db")
    assert unshrunk(idempotent.build_graph(mail, MemorySaver())).passed()


@pytest.mark.bulk
@without_value_used
@settings(max_examples=6, derandomize=True, phases=[Phase.generate])
@given(random_graphs.blueprints(), st.integers(0, 99))
def test_a_random_sound_graph_is_clean(blueprint, seed):
    result = quick(random_graphs.build(blueprint), seed=seed)
    assert result.passed(), result.findings
    assert result.threads and result.bad_days
    # Every stage adds to keys that nothing resets, and a stage that asks only records the answer.
    hardening = {each.law for each in result.findings if each.hardening}
    assert hardening <= {"fresh-turn", "answer-matters"}
    assert not [each for each in result.findings if "carries over" in each.message]
