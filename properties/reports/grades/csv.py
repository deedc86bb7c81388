"""CSV for a spreadsheet or a gradebook: one row for each result."""

import csv
import io
import unicodedata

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
    buffer = io.StringIO()
    writer = csv.DictWriter(
        buffer, ["submission", "lab", "score", "max_score", *steps, "first_failure", "hint"]
    )
    writer.writeheader()
    writer.writerows(map(_row, report.results))
    if report.interrupted:
        writer.writerow({"submission": explain.INTERRUPTED})
    return _BOM + buffer.getvalue()


def _row(result: Result) -> dict[str, str | int | None]:
    scored = result.steps if result.score is not None else ()
    step = explain.step_to_explain(result)
    failure = step.failures[0] if step else None
    first = f"step {step.step}: {failure.message}" if step and failure else ""
    if result.score is None:
        first = f"{explain.NO_SCORE} {first}"
    return {
        "submission": _cell(result.submission),
        "lab": _cell(result.lab or ""),
        "score": result.score,
        "max_score": result.max_score,
        **{f"step_{step.step}": int(step.status == "passed") for step in scored},
        "first_failure": _cell(result.reason or first),
        "hint": _cell(failure.hint if failure else ""),
    }


def _cell(text: str) -> str:
    """One line that a spreadsheet takes for text."""
    text = one_line(text)[:_CELL_CHARACTERS]
    is_formula = unicodedata.normalize("NFKC", text).lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if is_formula or text.startswith("\t") else text
