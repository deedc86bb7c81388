"""A failure and a score in words, the same in every format."""

import os
from typing import Any

from properties.results import Failure, Result, StepResult
from properties.views import Line, block, line, pasteable, plain, show_value

INTERRUPTED = "Interrupted: these are the results so far."
NO_SCORE = "No score: the checker itself went wrong."

# Shorter values are compared at a glance.
_LONG = 60
_CONTEXT = 20


def failure_lines(failure: Failure) -> list[Line]:
    lines = block("problem", failure.message, "bold")
    if failure.input not in (None, {}):
        lines += block("input", show_value(failure.input))
    if failure.compares():
        expected, actual = show_value(failure.expected), show_value(failure.actual)
        lines += block("expected", expected, "green") + block("actual", actual, "red")
        if min(len(expected), len(actual)) > _LONG:
            lines += block("differs", _difference(failure.expected, failure.actual))
    lines += block("at", failure.location)
    lines += block("printed", failure.output)
    lines += block("hint", failure.hint, "yellow")
    lines += block("property", failure.property, "dim")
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
    return "\n".join(plain(failure_lines(failure)) for failure in step.failures)


def advice_lines(result: Result) -> list[Line]:
    return [row for advice in result.advice for row in block("advice", advice)]


def score_text(result: Result) -> str:
    if result.score is None:
        return "no score"
    return f"{result.score}/{result.max_score}" if result.steps else "0"


def first_failed_step(result: Result) -> StepResult | None:
    return next((step for step in result.steps if step.status != "passed"), None)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _difference(expected: Any, actual: Any, at: str = "") -> str:
    """Where two long values first part."""
    where = f"at {at}: " if at else ""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key in expected:
            if key not in actual:
                return f"{where}the key {key!r} is missing"
            if not _same(expected[key], actual[key]):
                return _difference(expected[key], actual[key], f"{at}[{key!r}]")
        extra = [key for key in actual if key not in expected]
        return f"{where}the key {extra[0]!r} is extra" if extra else ""
    if isinstance(expected, list) and isinstance(actual, list):
        for index, (left, right) in enumerate(zip(expected, actual, strict=False)):
            if not _same(left, right):
                return _difference(left, right, f"{at}[{index}]")
        if len(expected) == len(actual):
            return ""
        return f"{where}expected {counted(len(expected), 'item')}, not {len(actual)}"
    if isinstance(expected, str) and isinstance(actual, str):
        if expected == actual:
            return ""
        if max(len(expected), len(actual)) > _LONG:
            index = len(os.path.commonprefix([expected, actual]))
            start, end = max(0, index - _CONTEXT), index + _CONTEXT
            expected, actual = expected[start:end], actual[start:end]
            where = f"at {at}[{start}:{end}]: "
    return f"{where}expected {show_value(expected)}, not {show_value(actual)}" if where else ""


def _same(expected: Any, actual: Any) -> bool:
    # 1 == True in Python, but only one of them may be right.
    return bool(expected == actual) and (
        isinstance(expected, dict) or repr(expected) == repr(actual)
    )
