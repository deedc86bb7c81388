"""A grading worksheet for a Moodle assignment: a row for each learner, whose labs add up."""

from properties.grading.results import Report, Result, total
from properties.reports.grades import csv, explain, gradebook

# Moodle refuses a worksheet that lacks the last.
_COLUMNS = ("Identifier", "Full name", "Grade", "Last modified (grade)")
# Moodle passes over an unknown number, but on PostgreSQL anything else stops the import.
_NOBODY = 0


def render(report: Report) -> str:
    rows = (
        _row(id, gradebook.name_of(own[0]), _grade(own, report))
        for id, own in gradebook.rows(report, "Moodle")
    )
    return csv.table(report, _COLUMNS, rows, cut_short=_row(None, explain.INTERRUPTED, None))


def _row(id: str | None, name: str, grade: float | None) -> dict[str, object]:
    return {"Identifier": f"Participant {id or _NOBODY}", "Full name": name, "Grade": grade}


def _grade(own: list[Result], report: Report) -> float | None:
    return total(each.score or 0 for each in own) if gradebook.is_whole(own, report) else None
