"""One page that needs no other file: submissions against steps."""

from collections.abc import Iterable
from typing import Any

from markupsafe import Markup

from properties.grading.results import Report, Result
from properties.language import current, tr
from properties.reports import pages
from properties.reports.grades import explain
from properties.reports.grades.summary import summarise


def render(report: Report) -> str:
    return page(
        "page.html.jinja",
        report=report,
        summaries=summarise(report.results),
        script=Markup(pages.asset(__package__, "page.js")),
        step_titles=_step_titles,
    )


def page(template: str, **values: Any) -> str:
    return pages.render(__package__, template, explain=explain, tr=tr, language=current(), **values)


def _step_titles(results: Iterable[Result]) -> dict[int, str]:
    return dict(sorted((step.step, step.title) for result in results for step in result.steps))
