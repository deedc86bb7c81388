"""A page for each learner, with their own results alone. It leaves out the seed."""

import re
from collections.abc import Iterator

from properties.grading.results import Report
from properties.reports.grades import gradebook, html

MARK = "<title>graphlaws feedback</title>"

_UNSAFE = re.compile(r"[^\w -]+")
_LONGEST_NAME = 60


def pages(report: Report) -> Iterator[tuple[str, str]]:
    """Each page's file name and text. No two names differ only in case."""
    taken: set[str] = set()
    for own in gradebook.by_learner(report.results):
        folder = own[0].home.rpartition("/")[2].removesuffix(".zip")
        name = stem = _UNSAFE.sub("_", folder).strip("_ -")[:_LONGEST_NAME] or "feedback"
        number = 1
        while name.casefold() in taken:
            name = f"{stem}.{(number := number + 1)}"
        taken.add(name.casefold())
        values = {"name": gradebook.name_of(own[0]), "interrupted": report.interrupted}
        yield f"{name}.html", html.page("feedback.html.jinja", results=own, **values)
