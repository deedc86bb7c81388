"""A failure and a score in words, the same in every format."""

from collections.abc import Iterable

from properties.difference import difference
from properties.grading.results import Failure, Result, StepResult
from properties.language import tr
from properties.reports.grades import fold
from properties.reports.views import Line, block, line, pasteable, plain

INTERRUPTED = "Interrupted: these are the results so far."
NO_SCORE = "No score: a step could not be judged."

# Shorter values are compared at a glance.
_LONG = 60
_STYLES = {"problem": "bold", "expected": "green", "actual": "red", "hint": "yellow"}


def facts(failure: Failure) -> list[tuple[str, str]]:
    """A failure's parts in the order that they are shown, each with its label."""
    parts = [("problem", fold.text(failure.message))]
    if failure.input not in (None, {}):
        parts.append(("input", fold.value(failure.input)))
    if failure.compares():
        expected, actual = failure.expected, failure.actual
        parts.append(("expected", fold.value(expected, beside=actual)))
        parts.append(("actual", fold.value(actual, beside=expected)))
        if min(len(repr(expected)), len(repr(actual))) > _LONG:
            found = difference(expected, actual)
            parts.append(("differs", "" if found in failure.message else found))
    return [
        *parts,
        ("at", failure.location),
        ("printed", fold.text(failure.output)),
        ("hint", failure.hint),
        ("property", failure.property),
    ]


def _fact_lines(parts: Iterable[tuple[str, str]]) -> list[Line]:
    return [row for label, text in parts for row in block(label, text, _STYLES.get(label, ""))]


def failure_in_brief(failure: Failure) -> list[Line]:
    return _fact_lines(part for part in facts(failure) if part[0] in ("problem", "at", "hint"))


def failure_lines(failure: Failure) -> list[Line]:
    lines = _fact_lines(facts(failure))
    if failure.reproduce:
        lines += [line(), line(("  Reproduce with:", "dim")), *pasteable(failure.reproduce)]
    return lines


def reason_lines(result: Result) -> list[Line]:
    """Why no step could run, with what the steps' shared failure adds to that."""
    failure = result.first_failure
    if failure is None:
        return block("problem", result.reason or "", "bold")
    known = (result.reason or "") in failure.message
    return ([] if known else block("reason", result.reason or "", "bold")) + failure_lines(failure)


def step_text(step: StepResult) -> str:
    failures = [plain(failure_lines(failure)) for failure in step.failures]
    return plain(blocked_lines(step)) + "\n".join(failures)


def blocked(step: StepResult) -> str:
    """That an earlier step's mistake is why this one fails, or "" if it is not."""
    if step.blocked_by is None:
        return ""
    if step.earned:
        return tr(
            "This step fails only through the mistake in step {step}, so it earns its points.",
            step=step.blocked_by,
        )
    return tr(
        "This step fails only through the mistake in step {step}. Fix that one.",
        step=step.blocked_by,
    )


def blocked_lines(step: StepResult) -> list[Line]:
    return block(tr("blocked"), blocked(step), "yellow")


def advice_lines(result: Result) -> list[Line]:
    return [row for advice in result.advice for row in block("advice", advice)]


def title(result: Result) -> str:
    return f"{result.submission}: lab {result.lab}" if result.lab else result.submission


def score_text(result: Result) -> str:
    if result.score is None:
        return "no score"
    return f"{result.score}/{result.max_score}" if result.steps else "0"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
