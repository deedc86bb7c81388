"""CSV for a spreadsheet or a gradebook: one row for each result."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from properties.grading.results import Report, Result
from properties.reports.grades import explain
from properties.reports.views import one_line

# Excel reads a file without it in the system's code page, which garbles Korean.
_BOM = "\ufeff"
_FORMULA_STARTS = ("=", "+", "-", "@")
_CELL_CHARACTERS = 32_000


def render(report: Report) -> str:
    numbers = sorted({step.step for result in report.results for step in result.steps})
    steps = [f"step_{number}" for number in numbers]
    columns = ["submission", "lab", "score", "max_score", *steps, "first_failure", "hint"]
    return table(report, [*columns, "learner", "learner_id", "late"], map(_row, report.results))


def table(
    report: Report,
    columns: Sequence[str],
    rows: Iterable[Mapping[str, object]],
    cut_short: Mapping[str, object] | None = None,
) -> str:
    """`cut_short` is the last row of an interrupted run, where the first column cannot say so."""
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, columns)
    writer.writeheader()
    for row in rows:
        writer.writerow({key: _cell(v) if isinstance(v, str) else v for key, v in row.items()})
    if report.interrupted:
        writer.writerow(cut_short or {columns[0]: explain.INTERRUPTED})
    return _BOM + buffer.getvalue()


def _row(result: Result) -> Mapping[str, object]:
    scored = result.steps if result.score is not None else ()
    step = result.step_to_explain
    failure = step.failures[0] if step else None
    first = f"step {step.step}: {failure.message}" if step and failure else ""
    if result.score is None:
        first = f"{explain.NO_SCORE} {first}"
    learner = result.learner
    return {
        "submission": result.submission,
        "lab": result.lab,
        "score": result.score,
        "max_score": result.max_score,
        **{f"step_{step.step}": step.earned for step in scored},
        "first_failure": result.reason or first,
        "hint": failure and failure.hint,
        "learner": learner and learner.name,
        "learner_id": learner and learner.id,
        "late": None if learner is None or learner.late is None else str(learner.late).lower(),
    }


def _cell(text: str) -> str:
    """One line that a spreadsheet takes for text."""
    text = one_line(text)[:_CELL_CHARACTERS]
    is_formula = unicodedata.normalize("NFKC", text).lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if is_formula or text.startswith("\t") else text
