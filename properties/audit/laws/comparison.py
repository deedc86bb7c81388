"""Compare how two runs ended, leaving out whatever differs by itself, through time or chance."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from properties.audit.core.case import Site
from properties.audit.core.history import History
from properties.audit.laws.wording import describe, difference, show
from properties.sameness import changed_keys

ENDING = "(ending)"
PATH = "(path)"

_REPEATS = 8


def outcome(history: History) -> dict[str, Any]:
    shape = history.trace.visits[0].shape if history.trace.visits else None
    keys = [key for key in shape.outputs if shape.is_stored(key)] if shape else []
    steps = [visit.path(t.node) for visit, step in history.trace.steps() for t in step.tasks]
    return {
        ENDING: type(history.error).__name__ if history.error else history.stuck,
        PATH: sorted(path for path in steps if "/" not in path),
        **{key: history.final.get(key) for key in keys},
    }


def steady_differences(
    history: History,
    other: History,
    repeat_history: Callable[[], History],
    repeat_other: Callable[[], History],
    *,
    thorough: bool,
) -> tuple[list[str], set[str]]:
    """The parts in which the runs always differ, and those in which either differs from itself."""
    if _has_another_caller(history, other):
        return [], set()
    mine, theirs = outcome(history), outcome(other)
    parts = changed_keys(mine, theirs)
    unsteady: set[str] = set()
    for _ in range(_REPEATS if thorough else 1):
        if not parts:
            break
        unsteady |= {*changed_keys(mine, outcome(repeat_history()))}
        if unsteady.isdisjoint({PATH, ENDING}) and not unsteady.issuperset(parts):
            unsteady |= {*changed_keys(theirs, outcome(repeat_other()))}
        erratic = not unsteady.isdisjoint({PATH, ENDING})
        parts = [] if erratic else [part for part in parts if part not in unsteady]
    return parts, unsteady


def _has_another_caller(usual: History, other: History) -> bool:
    """Whether a service that both runs call is called from elsewhere, as to fill a cache again.

    Each caller gets a made-up answer of its own, so the runs would differ through no fault.
    """
    before, after = _callers_by_service(usual), _callers_by_service(other)
    return any(before[name] != after[name] for name in before.keys() & after.keys())


def _callers_by_service(history: History) -> dict[str, set[Site]]:
    callers = defaultdict(set)
    for answered in history.service_calls:
        callers[answered.name].add(answered.call.site if answered.call else "")
    return callers


def keys_among(parts: list[str]) -> list[str]:
    return [part for part in parts if part not in (PATH, ENDING)]


def symptom(usual: History, other: History, parts: list[str]) -> str:
    """How `other` differs, as the end of a sentence."""
    if other.error:
        who = other.crashed.title if other.crashed else "the run"
        return f"{who} raised {describe(other.error)}"
    for key in keys_among(parts):
        path, was, now = difference(key, usual.final.get(key), other.final.get(key))
        return f"the run ends with {path} = {now}, not {was}."
    return f"the run takes another path, through {show(other.nodes)}."
