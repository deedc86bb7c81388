"""Gradescope's results.json, which holds one learner's marks."""

from collections.abc import Sequence
from typing import Any

from properties.errors import UsageError
from properties.grading.results import Report, Result, StepResult, total
from properties.language import tr, tr_plural
from properties.reports.grades import explain
from properties.reports.views import json_text, line, one_line, plain


def render(report: Report) -> str:
    counted, repeats = _each_lab_once(report.results)
    _require_score(report, counted)
    labs = [result for result in counted if result.steps]
    lines = []
    for result in counted:
        lines.append(line(explain.title(result), f", {explain.score_text(result)}"))
        if result.reason is not None:
            lines += explain.reason_lines(result)
        lines += explain.advice_lines(result)
    lines += [
        line(tr("Not counted, as each lab counts once: {title}", title=explain.title(result)))
        for result in repeats
    ]
    return json_text(
        {
            "score": total(result.score or 0 for result in counted),
            "execution_time": round(report.seconds),
            "output": plain(lines),
            # The other formats would take learners' text for HTML or Markdown.
            "output_format": "text",
            "test_output_format": "text",
            "test_name_format": "text",
            "tests": [
                _test(result, step, f"{number}." if len(labs) > 1 else "")
                for number, result in enumerate(labs, 1)
                for step in result.steps
            ],
        }
    )


def _require_score(report: Report, counted: Sequence[Result]) -> None:
    """The specification demands a score, and whatever we gave would be recorded as the learner's.

    With no file, Gradescope says that the autograder failed.
    """
    refusal = "Nothing is written for Gradescope: it needs a score, and"
    if report.interrupted:
        raise UsageError(f"{refusal} the run was cut short.")
    for step in (step for result in counted for step in result.steps if step.status == "error"):
        raise UsageError(f"{refusal} a step could not be judged.\n{explain.step_text(step)}")


def _each_lab_once(results: Sequence[Result]) -> tuple[list[Result], list[Result]]:
    """Handing in a lab twice must not earn its marks twice. The first copy counts."""
    counted: list[Result] = []
    repeats: list[Result] = []
    seen = set()
    for result in results:
        (repeats if result.lab and result.lab in seen else counted).append(result)
        seen.add(result.lab)
    return counted, repeats


def _test(result: Result, step: StepResult, prefix: str) -> dict[str, Any]:
    passed = step.status == "passed"
    if passed:
        held = tr_plural("Held for {count:,} input.", "Held for {count:,} inputs.", step.examples)
        output = held if step.examples else ""
    elif result.reason is not None:
        output = tr("Not run. {reason}", reason=one_line(result.reason))
    else:
        output = explain.step_text(step)
    return {
        "name": one_line(
            tr("{lab} step {number}: {title}", lab=result.lab, number=step.step, title=step.title)
        ),
        "number": f"{prefix}{step.step}",
        "score": step.earned,
        "max_score": step.points,
        "status": "passed" if passed else "failed",
        "output": output,
        "visibility": "visible",
    }
