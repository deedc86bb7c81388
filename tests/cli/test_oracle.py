import json

import pytest

from tests.manual import write_retry_lab
from tests.support import run

pytestmark = pytest.mark.any_langgraph


def test_one_answer(graphlaws):
    ran = graphlaws("oracle", "state", "merge_sources", '{"old": ["a"], "new": ["b", "a", "b"]}')
    assert ran == (0, '["a", "b"]\n', "")


def test_functions_are_listed(graphlaws):
    assert "keep_recent(old, new)" in graphlaws("oracle", "state").out


@pytest.mark.parametrize("named", [[], ["retry"]])
def test_the_lab_may_be_named_beside_its_file(named, graphlaws, tmp_path):
    write_retry_lab(tmp_path)
    call = ["oracle", "--lab", tmp_path / "retry_lab.py", *named]
    assert "delay(attempt)" in graphlaws(*call).out
    assert graphlaws(*call, "delay", stdin=b'{"attempt": 3}').out == "4\n"
    assert graphlaws(*call, "delay", '{"attempt": 3}').out == "4\n"


def test_scenario_may_be_a_bare_list(graphlaws):
    ran = graphlaws("oracle", "resume", "notify", '[{"thread": "a"}, {"thread": "a"}]')
    assert [entry["sent"] for entry in json.loads(ran.out)] == [1, 0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_line_of_stdin_is_answered(encoding, graphlaws):
    lines = '{"amount": 1, "reason": "수상"}\r\n\r\n{"amount": 1, "reason": "fraud"}'
    ran = graphlaws(
        "oracle", "approve", "needs_approval", "--risky", "수상", stdin=lines.encode(encoding)
    )
    assert ran == (0, "true\nfalse\n", "")


@pytest.mark.parametrize(
    ("line", "message"), [(b"{", "not valid JSON"), (b"3", "an object"), (b'"\xb0"', "not UTF-8")]
)
def test_bad_line_keeps_its_place(line, message, graphlaws):
    ran = graphlaws("oracle", "state", "keep_max", stdin=line + b'\n{"old": 1, "new": 2}\n')
    error, answer = map(json.loads, ran.out.splitlines())
    assert (ran.code, answer) == (2, 2)
    assert message in error["error"] and "line 1" in ran.err


def test_catalog_must_be_an_object(graphlaws):
    assert "--catalog takes" in graphlaws("vectors", "state", "--catalog", "[]").err


def test_drawn_seed_is_printed_and_repeats(graphlaws):
    first = graphlaws("vectors", "approve", "--count", "12")
    again = graphlaws("vectors", "approve", "--count", "12", "--seed", first.err.split()[1])
    assert first.out == again.out and len(first.out.splitlines()) == 12
    assert list(json.loads(first.out.splitlines()[0]))[:4] == [
        "function",
        "args",
        "expected",
        "open",
    ]


@pytest.mark.parametrize("call", [["oracle", "stream"], ["vectors", "stream"], ["labs", "stream"]])
@pytest.mark.usefixtures("light_processes")
def test_langgraph_is_not_imported(call):
    ran = run(*call, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert ran.returncode == 0 and b" properties.cli" in ran.stderr
    assert b" langgraph" not in ran.stderr and b" langchain" not in ran.stderr
