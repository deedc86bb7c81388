"""Choose the solution's runs that each submission is to repeat."""

import itertools
import random
from collections.abc import Iterator

from properties.audit.core import faults
from properties.audit.core.events import Answer, ModelCall
from properties.audit.core.history import History
from properties.audit.search import wishes

_ALWAYS_JUDGED = faults.FAILURES | {
    faults.TEXT_WITH_CALLS,
    faults.BLANK,
    faults.UNOFFERED_ANSWER,
    faults.OTHER_FIRST,
}
"""Other faults are judged only where the solution's own code deals with them. What a library
happens to do with a malformed reply is no part of the task."""


def chosen(histories: list[History], essential: set[History], most_calls: int) -> list[History]:
    """The essential ones, each that shows something new, and others up to so many calls of nodes.

    Small ones come first.
    """
    usual = {way for history in histories if not history.faults for way in ways(history)}
    judged = [
        history
        for history in sorted(histories, key=lambda history: history.case.size)
        if history in essential
        or all(fault.name in _ALWAYS_JUDGED for fault in history.faults)
        or not usual.issuperset(ways(history))
    ]
    seen, kept = set[object](), set(essential)
    for history in judged:
        if not seen.issuperset(features := set(_features(history))):
            seen |= features
            kept.add(history)
    others = [history for history in judged if history not in kept and not history.faults]
    random.Random(0).shuffle(others)
    spent = itertools.accumulate(map(_cost, others))
    kept.update(history for history, calls in zip(others, spent, strict=True) if calls < most_calls)
    return [history for history in judged if history in kept]


def ways(history: History) -> Iterator[object]:
    """The statements that a thread ran, and the way that each of its conditions went."""
    for turn in history.turns:
        yield from turn.statements
        yield from ((test.probe, test.outcome) for test in turn.conditions if test.probe.file)


def _features(history: History) -> Iterator[object]:
    situation = bool(history.case.earlier_runs), tuple(fault.name for fault in history.faults)
    runs = len(history.case.earlier_runs)
    yield "length", runs.bit_length(), len(history.turns).bit_length()
    for turn in history.turns:
        path = frozenset(turn.nodes), turn.statements
        yield path, situation, bool(turn.earlier), runs.bit_length()
        yield "calls", len(turn.trace.calls).bit_length()
        yield from (goal for test in turn.conditions for goal in wishes.goals_met(test))
        yield from (("tools", len(call.reply.tool_calls)) for call in turn.of(ModelCall))
        yield from (("answer", repr(answer.value)) for answer in turn.of(Answer))


def _cost(history: History) -> int:
    calls = sum(len(turn.trace.calls) for turn in history.turns)
    return calls + len(history.case.earlier_runs) * len(history.trace.calls)
