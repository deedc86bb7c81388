"""`loop-bounded`: a loop ends even if the model, or a person, never gives way."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from properties.audit import flows, syntax
from properties.audit.core.events import Effect, InjectedFault, ModelCall
from properties.audit.core.faults import BLANK, FENCED, INSISTING, NEVER_APPROVES, NEVER_STOPS
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Seen, Violation, law, shared
from properties.audit.core.results import finding_id
from properties.audit.core.runner import Rerun
from properties.audit.generate.key_usage import code_behind
from properties.audit.laws import places
from properties.audit.laws.wording import capital, listed
from properties.compat.langgraph.shape import ROOT, Shape, with_key
from properties.compat.langgraph.supersteps import is_endless
from properties.compat.langgraph.trace import Call
from properties.sameness import fields

_MOST_SUPERSTEPS = 400
_HUGE = 10**6
_CHECKS = 3


@dataclass(frozen=True)
class _Loop:
    """`late` has the calls of the run's second half, and `deciding` those that chose its way."""

    shape: Shape
    nodes: list[str]
    late: list[Call]
    deciding: list[Call]

    @property
    def chooser(self) -> Call:
        return min(self.deciding, key=lambda call: call.title)


@shared
def _loop_in(history: History) -> _Loop | None:
    if not (_goes_on(history) and (_never_gives_way(history) or _is_own_limit(history))):
        return None
    visit = max(history.trace.visits, key=lambda each: len(each.steps))
    calls = [call for call in history.trace.calls if call.parent is visit.parent]
    late = calls[len(calls) // 2 :]
    looping = {call.path for call in late}
    nodes = list(dict.fromkeys(call.path for call in calls if call.path in looping))
    return _Loop(visit.shape, nodes, late, [c for c in late if c.router or c.destinations] or late)


def _goes_on(history: History) -> bool:
    """A resume starts the count of supersteps again, so a loop that pauses meets no limit."""
    return is_endless(history.error) or (bool(history.stuck) and _never_gives_way(history))


def _never_gives_way(history: History) -> bool:
    return any(fault.name in INSISTING for fault in history.of(InjectedFault))


def _is_a_persons(history: History) -> bool:
    return any(fault.name == NEVER_APPROVES for fault in history.of(InjectedFault))


def _is_own_limit(history: History) -> bool:
    return history.limit == history.graph.recursion_limit and bool(history.of(ModelCall))


def _may_tell_more(history: History, seen: Seen) -> bool:
    """To follow a loop far is slow, and one that tests no count has but one thing to show."""
    if (loop := _loop_in(history)) is None:
        return False
    if not _never_gives_way(history):
        return seen.is_due([("cut short", loop.chooser.path)], _CHECKS)
    is_known = finding_id(loop_bounded.id, ("unlimited", loop.chooser.path)) in seen.found
    return not is_known or history.paused or bool(_counters(loop.shape, loop.deciding))


def _has_work_after_it(_: Violation, history: History, rerun: Rerun, seen: Seen) -> bool:
    """Whether a node that follows the loop asks a model or has an effect, in some run."""
    loop = _loop_in(history)
    events = (event for other in seen.histories for event in other.events)
    workers = {e.call.node for e in events if e.call and isinstance(e, ModelCall | Effect)}
    later = workers - {call.node for call in history.trace.calls}
    return bool(loop and any(loop.shape.leads(loop.chooser.node, node) for node in later))


@law(
    "loop-bounded",
    "warning",
    "Count each round, and test the count first, before any other way round is chosen.",
    worth_checking=_may_tell_more,
    confirm=_has_work_after_it,
    faults=INSISTING | {FENCED, BLANK},
)
def loop_bounded(history: History, rerun: Rerun) -> Iterator[Violation]:
    if (loop := _loop_in(history)) is None:
        return
    shape, nodes, late, deciding = loop.shape, loop.nodes, loop.late, loop.deciding
    if history.stuck:
        yield from _across_pauses(history, loop, rerun)
        return
    if (is_own_limit := _is_own_limit(history)) and (cut := _cut_short(history, loop, rerun)):
        yield cut
        return
    if not _never_gives_way(history):
        return
    patience = 0 if is_own_limit else _patience(history, late, len(nodes))
    if patience > history.limit:
        longer = rerun(limit=patience, detailed=False)
        # The stand-in for a person gives up long before that.
        if not (is_endless(longer.error) or (_is_a_persons(history) and longer.undecided)):
            return
    for key, call in _counters(loop.shape, loop.deciding).items():
        counts = _counts(late, call, key)
        grows = counts[-1] > counts[0]
        ends = not is_endless(rerun(prepare=_at_most(shape, key), detailed=False).error)
        if grows and ends and _is_a_persons(history):
            return
        if ends and not grows:
            yield _missed_limit(history, loop, call, key, stays_at=counts[-1])
            return
        # A person may be asked whether to go on past a limit, and a helper may test a count for
        # another end.
        if grows and not (ends or _is_a_persons(history)) and syntax.names(call.runnable, key):
            yield _missed_limit(history, loop, call, key, stays_at=None)
            return
    if _is_a_persons(history):
        yield from _unlimited_at_the_console(loop)
        return
    # A recursion limit is a limit too, unless the code means to stop before it.
    if not is_own_limit or _patience(history, deciding, len(nodes)):
        chooser = loop.chooser
        ending = " Or else the recursion limit does, with an error." if is_own_limit else ""
        yield Violation(
            about=("unlimited", chooser.path),
            message=f"Only the model ends the loop through {listed(nodes)}.{ending}",
            location=syntax.defined_at(chooser.runnable) or places.around(chooser),
            node=chooser.path,
            hint="Count the rounds and stop at a limit, or set the graph's recursion_limit.",
            hardening=True,
        )


def _missed_limit(
    history: History, loop: _Loop, tester: Call, key: str, *, stays_at: int | None
) -> Violation:
    """The count either `stays_at` one number, or grows on past its limit."""
    who = NEVER_APPROVES if _is_a_persons(history) else NEVER_STOPS
    what = "is far past its limit" if stays_at is None else f"stays at {stays_at}"
    return Violation(
        about=("limit", key, stays_at is None),
        message=f"With {who}, the run keeps going through {listed(loop.nodes)}. "
        f"{capital(tester.title)} tests a limit, but {key!r} {what}.",
        location=syntax.defined_at(tester.runnable, key),
        node=tester.path,
        key=key,
        follows=(Cause("state-untouched", key=key), Cause("keys-declared", key=key)),
    )


def _unlimited_at_the_console(loop: _Loop) -> Iterator[Violation]:
    """A chat at the console is such a loop too, but no work waits for its end."""
    violation = Violation(
        about=("person", loop.chooser.path),
        message=f"Only the person at the console ends the loop through {listed(loop.nodes)}. All "
        "its rounds are one run, which the recursion limit ends with an error.",
        location=syntax.defined_at(loop.chooser.runnable) or places.around(loop.chooser),
        node=loop.chooser.path,
        hint="Count the rounds and go on at a limit, or ask with interrupt().",
        hardening=True,
    )
    yield violation
    yield replace(violation, hardening=False, tentative=True)


def _across_pauses(history: History, loop: _Loop, rerun: Rerun) -> Iterator[Violation]:
    """A loop that a person keeps going may have no limit. One that it has should hold."""
    for key, call in _counters(loop.shape, loop.deciding).items():
        counts = set(_counts(loop.late, call, key))
        if len(counts) == 1 and rerun(prepare=_at_most(loop.shape, key), detailed=False).finished:
            yield _missed_limit(history, loop, call, key, stays_at=min(counts))
            return
    counting = {key: call for call in loop.late for key in call.updates if _is_count(call, key)}
    if all(map(loop.shape.is_stored, counting)):
        return
    limited = [
        k for k in counting if not rerun(prepare=_at_most(loop.shape, k), detailed=False).stuck
    ]
    for key in [] if any(map(loop.shape.is_stored, limited)) else limited[:1]:
        yield Violation(
            about=("starts again", key),
            message=f"The count in {key!r} is not stored, so it starts again after each pause, "
            f"and its limit never ends the loop through {listed(loop.nodes)}.",
            location=places.around(counting[key]),
            node=counting[key].path,
            key=key,
            hint="Set the limit on a count that the thread keeps, such as a thread_limit.",
            follows=(Cause("resume-equivalent", key=key),),
        )


def _is_count(call: Call, key: str) -> bool:
    value = call.updates[key]
    parts = list(value.values()) if isinstance(value, dict) else [value]
    return key in call.shape.keys and bool(parts) and all(type(part) is int for part in parts)


def _cut_short(history: History, loop: _Loop, rerun: Rerun) -> Violation | None:
    """The code's own limit would end the loop, but the recursion limit comes first."""
    for key, call in _counters(loop.shape, loop.deciding).items():
        counts = _counts(history.trace.calls, call, key)
        if counts[-1] <= counts[0]:
            continue
        if rerun(prepare=_at_most(loop.shape, key), detailed=False).finished:
            given = [*(fields(history.start.input) or {}).values()]
            given += (fields(history.start.context) or {}).values()
            return Violation(
                about=("cut short", key),
                message=f"{capital(call.title)} would end the loop at a limit of {key!r}, but "
                f"the recursion limit of {history.limit} ends the run first, with an error, when "
                f"{key!r} is {counts[-1]}.",
                location=syntax.defined_at(call.runnable, key),
                node=call.path,
                key=key,
                hint="Raise the recursion_limit to fit every round that the code allows.",
                # A generated number may be the limit, or where the count began.
                hardening=(not history.case.real and int in map(type, given)) or None,
            )
    return None


def _patience(history: History, calls: list[Call], lap: int) -> int:
    """Supersteps enough to pass each number that the loop tests, or 0 if it tests none.

    A number in the state that changes may be tested out of sight, such as by a middleware.
    """
    held = defaultdict(set)
    for key, value in (item for call in calls for item in call.given.items()):
        held[key].update([value] if type(value) is int else [])
    if any(len(numbers) > 1 for numbers in held.values()):
        return _MOST_SUPERSTEPS
    titles = {call.title for call in calls}
    values = [
        operand.value
        for test in history.conditions
        if test.call and test.call.title in titles and test.operator in ("<", "==")
        for operand in (test.left, test.right)
    ]
    largest = max((value for value in values if type(value) is int and value > 1), default=None)
    return 0 if largest is None else min(_MOST_SUPERSTEPS, lap * (largest + 5))


@functools.lru_cache(maxsize=64)
def counted_keys(shape: Shape) -> frozenset[str]:
    """The keys that some node counts up, by itself or through a function that it calls."""
    counted = {key for code in code_behind(shape.runnables) for key in flows.counted_up(code)}
    summed = {key for key in shape.reducers if shape.start(key) == 0}
    return frozenset(counted.intersection(shape.keys) | summed)


def _counters(shape: Shape, deciding: list[Call]) -> dict[str, Call]:
    """The keys that some node counts up and that a deciding call compares, each with that call."""
    counters = {}
    for call in {call.title: call for call in deciding}.values():
        limited = {
            key for code in code_behind([call.runnable]) for key in flows.held_to_limits(code)
        }
        for key in sorted(limited & counted_keys(shape)):
            if type(call.given.get(key) or 0) is int:
                counters[key] = call
    return counters


def _counts(calls: list[Call], tester: Call, key: str) -> list[int]:
    return [call.given.get(key) or 0 for call in calls if call.title == tester.title]


def _at_most(shape: Shape, key: str) -> Any:
    """Has every node and router see a count that is past any limit, once the loop is under way."""

    def prepare(call: Call, state: Any) -> Any:
        is_first = call.site.removesuffix("/router").endswith("#0")
        keys = {ROOT: state} if key == ROOT else fields(state)
        if is_first or call.shape is not shape or keys is None:  # a Send may bring anything
            return state
        held = keys.get(key)
        return with_key(state, key, dict.fromkeys(held, _HUGE) if isinstance(held, dict) else _HUGE)

    return prepare
