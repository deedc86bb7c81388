"""A file for Canvas's gradebook import: a row for each learner, and a column for each lab."""

from properties.grading.results import Report
from properties.reports.grades import csv, gradebook

# Canvas takes every column after Section for an assignment.
_LEARNER = ("Student", "ID", "SIS User ID", "SIS Login ID", "Section")


def render(report: Report) -> str:
    labs = dict.fromkeys(result.lab for result in report.results if result.lab)
    # An empty cell would erase the mark that Canvas has, so an unfinished row is left out.
    rows = (
        {"Student": gradebook.name_of(own[0]), "ID": id} | {r.lab: r.score for r in own if r.lab}
        for id, own in gradebook.rows(report, "Canvas")
        if gradebook.is_whole(own, report)
    )
    return csv.table(report, [*_LEARNER, *labs], rows)
