"""What users stored with a release still opens, and means the same."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

from properties import UsageError, audit_graph, replay

pytestmark = pytest.mark.any_langgraph

FIRST, SECOND, THIRD = (Path(__file__).with_name(each) for each in ("0.1.0", "0.2.0", "0.3.0"))


@pytest.fixture(scope="module")
def shop():
    return runpy.run_path(str(SECOND / "shop.py"))


@pytest.fixture(scope="module")
def desk():
    return runpy.run_path(str(THIRD / "desk.py"))


def outcomes(result):
    return {each.law: each.outcome for each in result.replayed if each.severity != "note"}


def test_a_report_of_the_first_release_is_read_and_has_no_cases(shop):
    with pytest.raises(UsageError, match="no cases"):
        replay(FIRST / "audit.json", shop["faulty"])


@pytest.mark.parametrize(("graph", "outcome"), [("faulty", "fails"), ("mended", "passes")])
def test_an_audits_cases_replay(shop, graph, outcome):
    laws = ["keys-declared", "survives-failure", "answer-matters", "survives-model"]
    assert outcomes(replay(SECOND / "audit.json", shop[graph])) == dict.fromkeys(laws, outcome)


@pytest.mark.parametrize(("graph", "outcome"), [("renamed", "fails"), ("mended", "passes")])
def test_an_upgrades_case_replays(shop, graph, outcome):
    result = replay(SECOND / "upgrade.json", shop[graph], old=shop["mended"])
    assert outcomes(result) == {"upgrade-keeps-work": outcome}


def test_a_baseline_still_knows_its_findings(shop, tmp_path):
    file = Path(shutil.copy(SECOND / "baseline.json", tmp_path))
    result = audit_graph(shop["faulty"], baseline=file, update_baseline=True, seed=2, examples=2)
    assert [each.status for each in result.baseline] == ["known"] * 4
    assert json.loads(file.read_bytes()) == json.loads((SECOND / "baseline.json").read_bytes())


def test_a_written_test_still_fails_on_its_bug():
    [kept] = [f for name, f in runpy.run_path(str(SECOND / "kept.py")).items() if "test_" in name]
    with pytest.raises(AssertionError, match="KeyError: 'left'"):
        kept()


@pytest.mark.parametrize(("graph", "outcome"), [("faulty", "fails"), ("fixed", "passes")])
def test_cases_with_a_tool_and_with_two_users_replay(desk, graph, outcome):
    result = replay(THIRD / "audit.json", desk[graph])
    assert outcomes(result) == dict.fromkeys(["survives-model", "users-apart"], outcome)


@pytest.mark.parametrize(
    ("report", "graph", "law"),
    [("diff.json", "changed", "same-pauses"), ("upgrade.json", "renamed", "upgrade-keeps-work")],
)
def test_cases_on_two_versions_replay(desk, report, graph, law):
    assert outcomes(replay(THIRD / report, desk[graph], old=desk["fixed"])) == {law: "fails"}
    assert outcomes(replay(THIRD / report, desk["fixed"], old=desk["fixed"])) == {law: "passes"}


def test_a_baseline_with_two_users_still_knows_its_findings(desk):
    result = audit_graph(desk["faulty"], baseline=THIRD / "baseline.json", seed=2, examples=2)
    assert [each.status for each in result.baseline] == ["known"] * 2


def test_a_written_test_with_two_users_still_fails_on_its_bug():
    with pytest.raises(AssertionError, match="another user"):
        runpy.run_path(str(THIRD / "kept.py"))["test_users_apart_remember"]()
