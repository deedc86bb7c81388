"""A class is graded against desk.py, in real workers."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from properties.authoring import starter
from properties.errors import UsageError
from properties.grading import grader
from properties.grading.plan import Plan
from properties.language import speaking
from properties.reference.plan import lab_of, plan_for
from properties.reports import grades

SOLUTION = Path(__file__).with_name("desk.py")
EDITS = {
    "right": [
        ("amount", "cents"),
        ('    if cents < 0:\n        raise ValueError("own error")\n', ""),
        ('"agent"', '"think"'),
        ("add_node(agent)", 'add_node("think", agent)'),
        ("own prompt", "Be brief."),
    ],
    "own_branch": [("else 3", "else 3 + (amount == 77)"), ('c["id"]', 'calls[0]["id"]')],
    "boundary": [(">= 500", "> 500"), ("checkpointer=MemorySaver(), ", "")],
    "unfinished": [("def fee", "def fees"), ('{"text": text}', "{}[text]")],
}


@pytest.fixture(scope="module")
def plan(pool):
    return plan_for(SOLUTION, Plan(examples=6), pool)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    for name, edits in EDITS.items():
        text = SOLUTION.read_text().replace("SECRET", "own")
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        (folder / name).mkdir()
        (folder / name / "desk.py").write_text(text)
    return folder


def graded(folder, plan, pool):
    uploads = grader.collect([folder], folder / "scratch", plan)
    return {Path(r.submission).name: r for r in grader.grade(uploads, plan, pool)}


@pytest.fixture(scope="module")
def results(folder, plan, pool):
    return graded(folder, plan, pool)


def failure(results, name, step):
    [found] = results[name].steps[step - 1].failures
    return found


def test_other_names_and_wording_pass_and_what_the_solution_refuses_is_not_judged(results):
    assert [(s.title, s.status) for s in results["right"].steps] == [
        ("fee()", "passed"),
        ("build()", "passed"),
    ]


@pytest.mark.parametrize(
    ("name", "amount", "expected", "actual"), [("boundary", 500, 0, 3), ("own_branch", 77, 3, 4)]
)
def test_the_branches_of_both_sides_give_inputs(results, name, amount, expected, actual):
    found = failure(results, name, 1)
    assert (found.input, found.expected, found.actual) == ({"amount": amount}, expected, actual)
    assert found.reproduce == f"import desk\nprint(desk.fee({amount}))"


def test_a_result_has_to_answer_its_own_call(results):
    found = failure(results, "own_branch", 2)
    assert "tool_call_id" in found.hint
    assert [len(reply) for reply in found.input["model"][:1]] == [2]


def test_a_missing_checkpointer_and_a_missing_name_are_named(results):
    assert "needs a checkpointer" in failure(results, "boundary", 2).message
    assert results["unfinished"].steps[0].status == "missing"


def test_a_crash_is_shrunk_and_its_program_repeats_it(results, folder, monkeypatch):
    found = failure(results, "unfinished", 2)
    assert (found.message, found.location) == ("KeyError: ''", "desk.py:28")
    assert found.input["model"] == [[{"tool": "note", "args": {"text": ""}}]]
    monkeypatch.syspath_prepend(folder / "unfinished")
    with pytest.raises(KeyError, match="''"):
        exec(found.reproduce, {})
    del sys.modules["desk"]


def test_no_format_and_no_starter_has_anything_of_the_solution(results, plan, tmp_path):
    report = grader.make_report(results.values(), plan, 0, False)
    texts = [str(grades.render(report, name)) for name in ("text", "json", "junit", "csv", "html")]
    texts += [path.read_text() for path in starter.write(plan.only, tmp_path)]
    assert "def build(model, store):\n    raise NotImplementedError" in texts[-2]
    assert not [text for text in texts if "SECRET" in text or str(SOLUTION.parent) in text]


def test_a_module_that_does_not_import_is_told_so_in_korean(plan, pool, tmp_path):
    (tmp_path / "desk.py").write_text("1 / 0\n")
    with speaking("ko"):
        [result] = graded(tmp_path, replace(plan, steps={1}), pool).values()
    assert "ZeroDivisionError" in result.reason and not result.reason.isascii()
    assert result.steps[0].failures[0].location == "desk.py:1"


def test_a_solution_that_cannot_be_the_reference_is_refused(pool, tmp_path):
    with pytest.raises(UsageError, match="is not a file"):
        lab_of(tmp_path / "absent.py", pool)
    (tmp_path / "my-lab.py").touch()
    with pytest.raises(UsageError, match="a name that Python can import"):
        lab_of(tmp_path / "my-lab.py", pool)
    (tmp_path / "lab.py").write_text("\n{}['key']\n")
    with pytest.raises(UsageError, match=r"It raises KeyError: 'key', at lab\.py:2"):
        lab_of(tmp_path / "lab.py", pool)
    with pytest.raises(UsageError, match="would hand the solution to each submission"):
        plan_for(tmp_path / "lab.py", Plan(helpers=tmp_path), pool)
