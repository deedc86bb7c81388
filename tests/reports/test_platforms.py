"""The formats that other programs read: JUnit, CSV and Gradescope."""

import csv
import io
import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from properties.errors import UsageError
from properties.reports.grades import render
from tests.reports import samples
from tests.reports.samples import report, result, step

pytestmark = pytest.mark.any_langgraph


def rows(shown):
    data = render(shown, "csv").encode()
    assert data.startswith(b"\xef\xbb\xbfsubmission,")
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def gradescope(*results):
    return json.loads(render(report(*results, seconds=2.6), "gradescope"))


def test_junit_has_a_case_for_each_step_and_one_for_no_module():
    root = ElementTree.fromstring(render(samples.whole_class(), "junit").encode())
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["16", "9", "1"]
    failure = root.find("testsuite[@name='class/김하나: lab state']/testcase[2]/failure")
    assert failure.get("message") == samples.WRONG_ORDER.message
    assert samples.WRONG_ORDER.reproduce in failure.text
    assert root.find("testsuite[@name='class/empty']//failure").get("message") == "No module found."
    scores = [suite.find("properties/property[@name='score']") for suite in root]
    assert [score.get("value") for score in scores[:-1]] == ["3", "1", "1", "0", "0"]
    assert scores[-1] is None


def test_junit_keeps_learners_text_as_text():
    root = ElementTree.fromstring(render(report(samples.hostile()), "junit").encode())
    assert root.find(".//script") is None
    assert "<script>" in root.find(".//failure").text


def test_csv_has_a_row_for_each_result():
    right, wrong, _, typo, empty, unlucky = rows(samples.whole_class())
    assert wrong == {
        "submission": "class/김하나",
        "lab": "state",
        "score": "1",
        "max_score": "3",
        "step_1": "1",
        "step_2": "0",
        "step_3": "0",
        "first_failure": "step 2: merge_sources lost the order.",
        "hint": "A set forgets the order.",
        **dict.fromkeys(["learner", "learner_id", "late"], ""),
    }
    assert (right["score"], right["first_failure"]) == ("3", "")
    assert typo["first_failure"] == "state.py does not import: SyntaxError"
    assert (empty["lab"], empty["score"], empty["first_failure"]) == ("", "0", "No module found.")
    assert (unlucky["score"], unlucky["step_1"]) == ("", "")
    assert "KeyError" in unlucky["first_failure"]


def test_csv_columns_follow_the_steps_that_ran():
    short, long = rows(report(result("a", step(2)), result("b", step(2), step(7), lab="stream")))
    assert [key for key in long if key.startswith("step_")] == ["step_2", "step_7"]
    assert (short["step_7"], long["step_7"]) == ("", "1")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "＝1"])
def test_no_cell_becomes_a_formula(text):
    (row,) = rows(report(replace(samples.no_module(text), reason=text)))
    assert row["submission"] == row["first_failure"] == f"'{text}"


def test_a_line_end_in_a_cell_starts_no_row():
    assert len(render(report(samples.no_module('a",\r\n=1')), "csv").splitlines()) == 2


def test_gradescope_gets_a_test_for_each_step():
    results = gradescope(samples.wrong())
    assert (results["score"], results["execution_time"]) == (1, 3)
    assert results["output_format"] == results["test_output_format"] == "text"
    assert "keep_max" in results["output"]
    assert [(t["number"], t["score"], t["max_score"], t["status"]) for t in results["tests"]] == [
        ("1", 1, 1, "passed"),
        ("2", 0, 1, "failed"),
        ("3", 0, 1, "failed"),
    ]
    assert {test["visibility"] for test in results["tests"]} == {"visible"}
    assert samples.WRONG_ORDER.hint in results["tests"][1]["output"]


def test_gradescope_adds_up_labs_but_not_copies_of_one():
    results = gradescope(samples.wrong("a"), samples.right("a/copy"), samples.right("b", "stream"))
    assert results["score"] == sum(test["score"] for test in results["tests"]) == 4
    assert " ".join(test["number"] for test in results["tests"]) == "1.1 1.2 1.3 2.1 2.2 2.3"
    assert "Not counted, as each lab counts once: a/copy" in results["output"]


def test_gradescope_is_told_why_nothing_ran():
    results = gradescope(samples.no_module())
    assert (results["score"], results["tests"]) == (0, [])
    assert "No module found." in results["output"]
    assert "state.py:3" in gradescope(samples.unimportable())["output"]


def test_gradescope_gets_nothing_when_the_checker_went_wrong():
    with pytest.raises(UsageError, match=r"(?s)could not be judged.*KeyError"):
        gradescope(samples.errored(), samples.right(lab="stream"))
    assert gradescope(samples.right(), samples.errored("an uncounted copy"))["score"] == 3


def test_gradescope_gets_nothing_from_part_of_a_run():
    with pytest.raises(UsageError, match="cut short"):
        render(report(samples.right(), interrupted=True), "gradescope")
