"""`--feedback`: a folder with each learner's own page."""

import os
from pathlib import Path

from properties import files
from properties.cli import output
from properties.cli.invocation import Invocation
from properties.errors import UsageError
from properties.grading.results import Report


def require_free(folder: Path) -> None:
    """Grading passes over the folder, so it may hold nobody's work."""
    from properties.reports.grades.feedback import MARK

    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path in (each for each in folder.iterdir() if not each.name.startswith(".")):
            if path.suffix != ".html" or MARK.encode() not in path.read_bytes():
                raise UsageError(f"--feedback needs a folder of its own, but there is {path}.")
    except OSError as error:
        raise UsageError(f"Cannot use {folder} for --feedback: {error.strerror}.") from None


def write(report: Report, folder: Path, run: Invocation) -> None:
    from properties.reports.grades.feedback import pages

    with output.attempt(run, folder):
        for name, text in pages(report):
            with output.attempt(run, folder / name):  # one page's failure costs no other learner's
                files.replace(folder / _on_disk(name), text.encode())


def _on_disk(name: str) -> str:
    """A name that the locale cannot encode is written as UTF-8."""
    try:
        os.fsencode(name)
    except UnicodeEncodeError:
        return os.fsdecode(name.encode())
    return name
