import json
from importlib.resources import files
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from properties.reports.grades import render
from tests.reports import samples

pytestmark = pytest.mark.any_langgraph

SCHEMA = json.loads(files("properties.reports.grades").joinpath("report.schema.json").read_bytes())
VALIDATOR = Draft202012Validator(SCHEMA)
# Never regenerate this file: it stands for the reports that graders have already stored.
STORED = Path(__file__).with_name("format-1.json")


def document(report):
    return json.loads(render(report, "json"))


def includes(new, old):
    if isinstance(old, dict):
        return all(key in new and includes(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(includes, new, old))
    return new == old


def test_reports_fit_the_schema():
    Draft202012Validator.check_schema(SCHEMA)
    for report in (samples.whole_class(), samples.report(samples.hostile()), samples.report()):
        VALIDATOR.validate(document(report))


def test_a_stored_report_is_still_valid_and_still_what_is_written():
    stored = json.loads(STORED.read_bytes())
    VALIDATOR.validate(stored)
    assert includes(document(samples.whole_class()), stored)


def test_the_schema_allows_added_fields():
    report = document(samples.report(samples.wrong()))
    step = report["results"][0]["steps"][1]
    for part in (report, report["results"][0], step, step["failures"][0]):
        part["added"] = 1
    VALIDATOR.validate(report)


@pytest.mark.parametrize(
    ("result", "change"),
    [
        (samples.errored(), {"score": 1}),
        (samples.right(), {"score": None}),
        (samples.right(), {"steps": [{"step": 1}]}),
    ],
)
def test_the_schema_refuses_a_wrong_result(result, change):
    report = document(samples.report(result))
    report["results"][0] |= change
    assert not VALIDATOR.is_valid(report)


def test_scores():
    results = document(samples.whole_class())["results"]
    assert [(r["lab"], r["score"], r["max_score"], r["passed"]) for r in results] == [
        ("state", 3, 3, True),
        ("state", 1, 3, False),
        ("state", 1, 3, False),
        ("state", 0, 3, False),
        (None, 0, 0, False),
        ("state", None, 3, False),
    ]
    assert results[4]["reason"] == "No module found."


def test_learners_text_comes_back_unchanged():
    failure = document(samples.report(samples.hostile()))["results"][0]["steps"][0]["failures"][0]
    assert failure["output"] == samples.HOSTILE
    assert failure["input"] == {samples.HOSTILE: "\ud800"}
