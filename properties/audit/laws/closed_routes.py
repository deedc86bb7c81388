"""Part of `wired`: a route that no run can take, since a count is spent before it is tested."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from properties.audit import source
from properties.audit.core.history import History
from properties.audit.core.law import Seen, Violation
from properties.audit.core.observations import Condition
from properties.audit.core.runner import Rerun
from properties.audit.laws.loops import counted_keys
from properties.audit.laws.wording import capital, listed
from properties.compat.langgraph.shape import with_key
from properties.compat.langgraph.trace import Call
from properties.sameness import fields


class _Test(NamedTuple):
    """A comparison of the count in `key` with a fixed limit, by a call that chooses a route."""

    condition: Condition
    call: Call
    key: str
    counted: int
    limit: int


def closed_routes(history: History, rerun: Rerun) -> Iterator[Violation]:
    first_tests = {test.condition.probe: test for test in reversed(_tests(history))}
    for test in first_tests.values() if history.is_plain else ():
        call, key, probe = test.call, test.key, test.condition.probe
        if not 0 < test.limit <= test.counted or not rerun.is_due(("closed", probe), 2):
            continue
        if key not in counted_keys(call.shape) or not _only_counts_up(history, key):
            continue
        if closed := sorted(_routes_from_zero(test, rerun) - _routes(history, call.title)):
            location = source.place(probe.file, probe.line)
            yield Violation(
                about=("closed", call.path, key, *closed),
                message=f"{capital(call.title)} never chooses {listed(closed)}: {key!r} is "
                f"already {test.counted} when it is first compared with {test.limit}.",
                location=location,
                node=call.path,
                key=key,
                hint="Compare the limit with a count of the rounds of this loop alone.",
                tentative=True,
            )


def is_always_closed(found: Violation, history: History, _: Rerun, seen: Seen) -> bool:
    """Another path may come there sooner. A caller who sets the count opens no route by that."""
    closed, key = set(found.about[3:]), found.key
    usual = [other for other in seen.histories if not _passed(other, key)]
    tests = [
        t for other in usual for t in _tests(other) if (t.call.path, t.key) == (found.node, key)
    ]
    taken = {
        r
        for other in usual
        for title in {t.call.title for t in tests}
        for r in _routes(other, title)
    }
    return closed.isdisjoint(taken) and all(test.counted >= test.limit for test in tests)


def _tests(history: History) -> list[_Test]:
    tests = []
    for condition in history.conditions:
        call, sides = condition.call, (condition.left, condition.right)
        if condition.operator != "<" or not (call and call.destinations):
            continue
        for count, limit in (sides, sides[::-1]):
            is_fixed = limit.key is None and type(limit.value) is int
            if is_fixed and count.key and type(call.given.get(count.key)) is int:
                tests.append(_Test(condition, call, count.key, call.given[count.key], limit.value))
    return tests


def _only_counts_up(history: History, key: str) -> bool:
    steps = [step for _, step in history.trace.steps() if step.after and step.writes_to(key)]
    growth = [(step.after or {})[key] - (step.before.get(key) or 0) for step in steps]
    return not _passed(history, key) and set(growth) <= {0, 1}


def _passed(history: History, key: str | None) -> Any:
    return (fields(history.start.input) or {}).get(key)


def _routes(history: History, title: str) -> set[str]:
    calls = (call for call in history.trace.calls if call.title == title)
    return {str(route) for call in calls for route in call.destinations}


def _routes_from_zero(test: _Test, rerun: Rerun) -> set[str]:
    def from_zero(call: Call, state: Any) -> Any:
        return with_key(state, test.key, 0) if call.site == test.call.site else state

    calls = rerun(prepare=from_zero, detailed=False).trace.calls
    return {
        str(route) for call in calls if call.site == test.call.site for route in call.destinations
    }
