"""What reducers do with real writes: `reducer-pure`, `neutral-start` and `no-lost-write`."""

import contextlib
import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from properties.audit import syntax
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.laws import clearing, places
from properties.audit.laws.wording import show
from properties.compat.langgraph.shape import UNSET, overwrites
from properties.compat.langgraph.trace import Superstep, Visit, Write
from properties.reducers import algebra
from properties.sameness import fields, same, snapshot

_MAX_PAIRS = 10
_FAILED = object()
_SEPARATOR = re.compile(r"[\s,;|/>→]+|\s*->\s*")


@law(
    "reducer-pure",
    "fault",
    "Build and return a new value. LangGraph also calls a reducer to preview a write for a "
    "router, so a change made in place lands twice.",
)
def reducer_pure(history: History, _: Rerun) -> Iterator[Violation]:
    for visit, step in history.trace.steps():
        for key in filter(visit.shape.reducers.__contains__, step.keys):
            if breach := _impurity(history, visit, step, key):
                side = "the value that it holds" if "leaves a" in breach.equation else "the write"
                yield Violation(
                    about=syntax.anchor(places.of_reducer(visit.shape, key)),
                    message=f"The reducer of {key!r} changed {side} in place, "
                    f"from {show(breach.expected)} to {show(breach.actual)}.",
                    location=places.of_reducer(visit.shape, key, changing=True),
                    key=key,
                )


@law(
    "neutral-start",
    "warning",
    "A key with a reducer starts from its type's empty value, whatever default it declares. "
    "Type it as `X | None`, so that the first write is taken as it is.",
)
def neutral_start(history: History, _: Rerun) -> Iterator[Violation]:
    for visit in history.trace.visits:
        for key, reducer in visit.shape.reducers.items():
            step = next((step for step in visit.steps if step.writes_to(key)), None)
            start = visit.shape.start(key)
            if step is None or start is UNSET or not same(step.before.get(key), start):
                continue
            first = step.writes_to(key)[0].value
            if not overwrites(first) and _start_interferes(reducer, start, first):
                yield Violation(
                    about=(key,),
                    message=f"Key {key!r} starts from {show(start)}, which turned the first write, "
                    f"{show(first)}, into {show(algebra.merge(reducer, start, first))}.",
                    location=places.of_key(visit.shape, key),
                    key=key,
                )


@law(
    "no-lost-write",
    "warning",
    "Have each node return only its own part, and merge the parts in the reducer; or give each "
    "node a key of its own.",
    worth_checking=lambda history, seen: not seen.is_routine(history) or len(history.turns) == 2,
    confirm=lambda found, history, rerun, seen: clearing.never_adds(history, seen),
)
def no_lost_write(history: History, _: Rerun) -> Iterator[Violation]:
    yield from clearing.cleared_in_vain(history)
    for visit, step in history.trace.steps():
        for key in step.keys if step.after is not None else ():
            pairs = itertools.combinations(step.writes_to(key), 2)
            rivals = (pair for pair in pairs if pair[0].task is not pair[1].task)
            for first, second in itertools.islice(rivals, _MAX_PAIRS):
                if loser := _loser(visit, step, first, second):
                    yield _lost_write(visit, loser, second if loser is first else first)


def _impurity(history: History, visit: Visit, step: Superstep, key: str) -> algebra.Breach | None:
    reducer, held = visit.shape.reducers[key], step.before.get(key, UNSET)
    for write in () if visit.shape.adds_messages(key) else step.writes_to(key):
        # A router's preview may have changed the write already, so take it as it was returned.
        call = history.trace.call_for(write.task)
        value = call.updates.get(key, write.value) if call else write.value
        with contextlib.suppress(Exception):
            if held is UNSET or overwrites(value):
                held = value
            elif breach := algebra.pure(reducer, held, value, same=same):
                return breach
            else:
                held = algebra.merge(reducer, held, value)
    return None


def _start_interferes(reducer: algebra.Reducer, start: Any, write: Any) -> bool:
    """Tell a start that alters the write from a reducer that would alter it from any start."""

    def merged(held: Any, value: Any = write) -> Any:
        try:
            return algebra.merge(reducer, held, value)
        except Exception:
            return _FAILED

    result = merged(start)
    if result is _FAILED or write is None or same(result, write):
        return False
    stable = same(merged(write), write)
    if isinstance(start, int | float) and isinstance(write, int | float):
        if stable:
            others = (math.inf, -math.inf, None, True)
            return result != start or any(same(merged(each), write) for each in others)
        return bool(result == start) and all(same(merged(1, n), n) for n in (write, write + 3))
    if isinstance(start, str) and isinstance(result, str) and isinstance(write, str) and write:
        separator = result.removesuffix(write)
        if _SEPARATOR.fullmatch(separator) and merged(write) == write + separator + write:
            return True
    swallowed = stable and same(result, start)
    return swallowed and (same(merged(write, start), start) or same(merged(None), write))


def _loser(visit: Visit, step: Superstep, first: Write, second: Write) -> Write | None:
    """The write that leaves no trace in some part of the value, only because of the order."""
    held = step.before.get(first.key, UNSET)

    def fold(*writes: Any) -> Any:
        return visit.shape.fold(first.key, held, snapshot(list(writes)))

    a, b = first.value, second.value
    try:
        if overwrites(a) != overwrites(b):
            plain = second if overwrites(a) else first
            return None if same(fold(plain.value), held) else plain
        if same(a, b):
            return None
        with_a, with_b, *orders = fold(a), fold(b), fold(a, b), fold(b, a)
        for write, *alone in ((first, with_a, with_b), (second, with_b, with_a)):
            if _vanishes(held, *alone, *orders):
                return None if _selects(fold, a, b) else write
        return None
    except Exception:
        return None


def _vanishes(held: Any, mine: Any, theirs: Any, both: Any, swapped: Any) -> bool:
    if same(mine, held) or same(both, swapped):
        return False
    if same(both, theirs):
        return True
    if not all(isinstance(each, Mapping) for each in (mine, theirs, both, swapped)):
        return False
    parts = (held if isinstance(held, Mapping) else {}, mine, theirs, both, swapped)
    return any(_vanishes(*(part.get(key, UNSET) for part in parts)) for key in mine)


def _selects(fold: Callable[..., Any], a: Any, b: Any) -> bool:
    """Whether the reducer picks a write on its merits, so that the order only breaks a tie."""
    for kind in (int | float, str, list):
        with contextlib.suppress(Exception):
            better = _enlarged(b, kind)
            picked = fold(a, better)
            settled = not same(better, b) and not same(better, a) and same(picked, fold(better, a))
            if settled and (same(picked, fold(a)) or same(picked, fold(better))):
                return True
    return False


def _enlarged(value: Any, kind: Any) -> Any:
    if isinstance(value, kind) and not isinstance(value, bool):
        return value + {str: "z" * 99, list: value * 9}.get(kind, 1_000)
    if isinstance(value, list | tuple):
        return type(value)(_enlarged(item, kind) for item in value)
    parts = {key: _enlarged(item, kind) for key, item in (fields(value) or {}).items()}
    return type(value)(**parts) if parts else value


def _lost_write(visit: Visit, loser: Write, winner: Write) -> Violation:
    node, rival = visit.path(loser.task.node), visit.path(winner.task.node)
    other = "another run of it" if node == rival else repr(rival)
    return Violation(
        about=(loser.key,),
        message=f"Node {node!r} wrote {show(loser.value)} to {loser.key!r}, and in the same "
        f"superstep {other} wrote {show(winner.value)}. The first of these is lost, in whole or "
        "in part, with no error.",
        location=places.of_reducer(visit.shape, loser.key),
        node=node,
        key=loser.key,
        follows=(Cause("reducer-pure", key=loser.key),),
    )
