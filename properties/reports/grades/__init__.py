"""The views of a report: one module for each format."""

from importlib import import_module
from pathlib import Path

from properties.errors import UsageError
from properties.grading.results import Report

FORMATS = ("text", "json", "junit", "gradescope", "csv", "html")

_BY_EXTENSION = {
    ".txt": "text",
    ".json": "json",
    ".xml": "junit",
    ".csv": "csv",
    ".html": "html",
    ".htm": "html",
}


def format_for(path: Path) -> str:
    """The format that a file's extension stands for."""
    if name := _BY_EXTENSION.get(path.suffix.lower()):
        return name
    raise UsageError(
        f"Cannot tell the format of {path} from its name. "
        f"End it in one of {', '.join(_BY_EXTENSION)}, or give --format."
    )


def render(report: Report, format: str) -> str:
    """The whole document, to be written as UTF-8 with its line ends as they are."""
    if format not in FORMATS:
        raise UsageError(f"There is no format {format!r}. The formats are {', '.join(FORMATS)}.")
    document: str = import_module(f"{__name__}.{format}").render(report)
    return document
