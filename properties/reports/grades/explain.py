"""A failure and a score in words, the same in every format."""

from collections.abc import Iterable

from rich.cells import cell_len

from properties.difference import difference
from properties.grading.results import Failure, Result, StepResult
from properties.language import tr, tr_plural, translatable
from properties.reports.grades import fold
from properties.reports.views import Line, block, line, pasteable, plain

INTERRUPTED = translatable("Interrupted: these are the results so far.")
NO_SCORE = translatable("No score: a step could not be judged.")
ALIKE = "This says nothing about why: a short task or a shared example gives the same code too."
WORDS = (
    *("problem", "input", "expected", "actual", "differs", "at", "code", "printed", "hint"),
    *("property", "reproduce", "reason", "advice", "blocked"),
    *("passed", "failed", "missing", "error"),
)
"""The labels and statuses, which are translated where they are shown to a learner."""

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


def page_facts(failure: Failure) -> list[tuple[str, str]]:
    """A page has room for the learner's own lines too."""
    parts = facts(failure)
    parts.insert(parts.index(("at", failure.location)) + 1, ("code", failure.excerpt))
    return [*parts, ("reproduce", failure.reproduce)]


def padded(text: str, width: int) -> str:
    """By the columns of a terminal, of which a Korean letter takes two."""
    return text + " " * (width - cell_len(text))


def _labelled(label: str, text: str, style: str = "") -> list[Line]:
    rows = block("", text, style)
    if rows:
        (margin, margin_style), first = rows[0]
        rows[0] = (padded(f"  {tr(label)}", len(margin)), margin_style), first
    return rows


def _fact_lines(parts: Iterable[tuple[str, str]]) -> list[Line]:
    return [row for label, text in parts for row in _labelled(label, text, _STYLES.get(label, ""))]


def failure_in_brief(failure: Failure) -> list[Line]:
    return _fact_lines(part for part in facts(failure) if part[0] in ("problem", "at", "hint"))


def failure_lines(failure: Failure) -> list[Line]:
    lines = _fact_lines(facts(failure))
    if failure.reproduce:
        lines += [
            line(),
            line(("  " + tr("Reproduce with:"), "dim")),
            *pasteable(failure.reproduce),
        ]
    return lines


def reason_lines(result: Result) -> list[Line]:
    """Why no step could run, with what the steps' shared failure adds to that."""
    failure = result.first_failure
    if failure is None:
        return _labelled("problem", result.reason or "", "bold")
    known = (result.reason or "") in failure.message
    return ([] if known else _labelled("reason", result.reason or "", "bold")) + failure_lines(
        failure
    )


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
    return _labelled("blocked", blocked(step), "yellow")


def advice_lines(result: Result) -> list[Line]:
    return [row for advice in result.advice for row in _labelled("advice", advice)]


def title(result: Result) -> str:
    if not result.lab:
        return result.submission
    return tr("{submission}: lab {lab}", submission=result.submission, lab=result.lab)


def heading(step: StepResult) -> str:
    return tr("Step {number}: {title}", number=step.step, title=step.title)


def inputs(count: int) -> str:
    return tr_plural("{count:,} input", "{count:,} inputs", count)


def score_text(result: Result) -> str:
    if result.score is None:
        return tr("no score")
    return f"{result.score}/{result.max_score}" if result.steps else "0"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
