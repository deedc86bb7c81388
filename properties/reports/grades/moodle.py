"""A grading worksheet for a Moodle assignment: a row for each learner, whose labs add up."""

from properties.grading.results import Report, Result, total
from properties.reports.grades import csv, gradebook

# Moodle refuses a worksheet that lacks the last.
_COLUMNS = ("Identifier", "Full name", "Grade", "Last modified (grade)")


def render(report: Report) -> str:
    # A run that was cut short may have only some of a learner's labs.
    partial = report.interrupted and len({result.lab for result in report.results}) > 1
    rows = (
        {
            "Identifier": id and f"Participant {id}",
            "Full name": gradebook.name_of(own[0]),
            "Grade": None if partial else _grade(own),
        }
        for id, own in gradebook.rows(report, "Moodle")
    )
    return csv.table(report, _COLUMNS, rows)


def _grade(results: list[Result]) -> float | None:
    scores = [result.score for result in results if result.score is not None]
    return total(scores) if len(scores) == len(results) else None
