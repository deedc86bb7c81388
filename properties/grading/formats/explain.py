"""A failure and a score in words, the same in every format."""

import json
from itertools import zip_longest
from operator import ne
from typing import Any

from properties.results import Failure, Result, StepResult
from properties.views import Line, block, line, pasteable, plain, show_value

INTERRUPTED = "Interrupted: these are the results so far."
NO_SCORE = "No score: the checker itself went wrong."

# Shorter values are compared at a glance.
_LONG = 60
_CONTEXT = 20
_STYLES = {"problem": "bold", "expected": "green", "actual": "red", "hint": "yellow"}


def facts(failure: Failure) -> list[tuple[str, str]]:
    """A failure's parts in the order that they are shown, each with its label."""
    parts = [("problem", failure.message)]
    if failure.input not in (None, {}):
        parts.append(("input", show_value(failure.input)))
    if failure.compares():
        expected, actual = show_value(failure.expected), show_value(failure.actual)
        parts += [("expected", expected), ("actual", actual)]
        if min(len(expected), len(actual)) > _LONG:
            parts.append(("differs", _difference(failure.expected, failure.actual)))
    return [
        *parts,
        ("at", failure.location),
        ("printed", failure.output),
        ("hint", failure.hint),
        ("property", failure.property),
    ]


def failure_lines(failure: Failure) -> list[Line]:
    blocks = (block(label, text, _STYLES.get(label, "")) for label, text in facts(failure))
    lines = [row for rows in blocks for row in rows]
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


def title(result: Result) -> str:
    return f"{result.submission}: lab {result.lab}" if result.lab else result.submission


def score_text(result: Result) -> str:
    if result.score is None:
        return "no score"
    return f"{result.score}/{result.max_score}" if result.steps else "0"


def step_to_explain(result: Result) -> StepResult | None:
    """Where the checker went wrong, or else the first step with a failure."""
    broken = [step for step in result.steps if step.failures]
    return min(broken, key=lambda step: step.status != "error", default=None)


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
            index = next(i for i, pair in enumerate(zip_longest(expected, actual)) if ne(*pair))
            start, end = max(0, index - _CONTEXT), index + _CONTEXT
            expected, actual = expected[start:end], actual[start:end]
            where = f"at {at}[{start}:{end}]: "
    return f"{where}expected {show_value(expected)}, not {show_value(actual)}" if where else ""


def _same(expected: Any, actual: Any) -> bool:
    # 1 == True in Python, but only one of them may be right.
    return json.dumps(expected, sort_keys=True) == json.dumps(actual, sort_keys=True)
