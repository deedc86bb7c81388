"""The views of a report: one module for each format."""

from importlib import import_module

from properties.errors import UsageError
from properties.grading.results import Report

FORMATS = ("text", "json", "junit", "gradescope", "csv", "html", "canvas", "moodle")


def render(report: Report, format: str) -> str:
    """The whole document, to be written as UTF-8 with its line ends as they are."""
    if format not in FORMATS:
        raise UsageError(f"There is no format {format!r}. The formats are {', '.join(FORMATS)}.")
    document: str = import_module(f"{__name__}.{format}").render(report)
    return document
