"""`graphlaws write-test`. tests/audit/test_team.py runs what it writes under pytest."""

import ast
import json
import runpy
from collections import UserList
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import strategies as st

import properties
from properties import UsageError, assert_mended
from properties.cli.write_test import write_test
from properties.reports import audits
from tests.audit.support import chain, keys, quick

pytestmark = pytest.mark.any_langgraph

HOSTILE = "'''\"\"\" \\ 한\n\rimport os; os._exit(3)  \x00 \u2028"


def shop(*slips, key="code"):
    def check(state):
        return {name: 1 for name in ("one", "One") if name in slips}

    return chain(keys(**{key: str}), check)


@pytest.fixture(scope="module")
def result():
    hostile = st.just({"code": HOSTILE})
    result = quick(shop("one", "One"), inputs=hostile, examples=1, private=[HOSTILE], turns=1)
    findings = tuple(replace(each, message=HOSTILE) for each in result.findings)
    return replace(result, graph="app.py:graph", findings=findings)


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("app.py").touch()

    def report(result):
        Path("a.json").write_text(audits.render("json", [result], "warning"), "utf-8")
        return Path("a.json")

    return report


def test_each_finding_gets_a_test_that_fails_until_it_alone_is_mended(
    result, report, tmp_path, monkeypatch
):
    write_test(report(result), output=Path("../elsewhere", tmp_path.name, "test_it.py"))
    calls = UserList()
    monkeypatch.setattr(properties, "assert_mended", lambda *a, **k: calls.append((a, k)))
    names = runpy.run_path(f"../elsewhere/{tmp_path.name}/test_it.py")
    for name in (name for name in names if name.startswith("test_")):
        names[name]()
    assert len(calls) == 2
    (target, finding), options = next(each for each in calls if each[0][1]["key"] == "one")
    assert (target, options) == ("app.py:graph", {"folder": tmp_path, "private": [HOSTILE]})
    assert finding["case"]["decisions"]["turn 0/input"] == {"code": HOSTILE}
    assert_mended(shop("One"), finding)
    with pytest.raises(AssertionError, match="fault keys-declared"):
        assert_mended(shop("one"), finding)
    with pytest.raises(AssertionError, match="unfit keys-declared"):
        assert_mended(shop(key="name"), finding)
    with pytest.raises(UsageError, match="not a finding: at severity"):
        assert_mended(shop(), {"law": "completes"})


def test_known_findings_are_written_only_when_asked_for_and_no_file_is_replaced(result, report):
    path = report(replace(result, findings=[replace(f, known=True) for f in result.findings]))
    first = result.findings[0]
    for wanted, complaint in [(None, "No finding failed"), (["typo"], f"It has {first.id}")]:
        with pytest.raises(UsageError, match=complaint):
            write_test(path, wanted)
    write_test(path, [first.id])
    [written] = Path("tests").iterdir()
    text = written.read_text("utf-8")
    assert [type(each) for each in ast.parse(text).body].count(ast.FunctionDef) == 1
    with pytest.raises(UsageError, match="exists, and is left as it is"):
        write_test(path, [first.law])
    assert written.read_text("utf-8") == text


def test_a_case_that_json_could_not_hold_makes_no_test(result, report):
    document = json.loads(report(result).read_text("utf-8"))
    document["results"][0]["findings"][0]["case"]["exact"] = False
    Path("a.json").write_text(json.dumps(document))
    with pytest.raises(UsageError, match="JSON cannot hold"):
        write_test(Path("a.json"))


def test_a_finding_with_no_case_is_offered_neither_as_a_test_nor_for_a_replay(result, report):
    first, second = result.findings
    mixed = replace(result, findings=(first, replace(second, case=None)), outline=())
    with pytest.raises(UsageError, match=f"{second.id}: it has no case"):
        write_test(report(mixed))
    assert audits.render("html", [mixed], "warning").count("<dt>replay</dt>") == 1
