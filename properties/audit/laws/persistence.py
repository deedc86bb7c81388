"""Storage changes nothing: `storable` and `resume-equivalent`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from properties.audit.core.events import Connection
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Law, Seen, Unchecked, Violation, shared
from properties.audit.core.results import finding_id
from properties.audit.core.runner import Rerun
from properties.audit.generate.watching import MADE_UP
from properties.audit.laws import places
from properties.audit.laws.comparison import keys_among, steady_differences, symptom
from properties.audit.laws.wording import describe, listed, show
from properties.compat.langgraph import storage
from properties.compat.langgraph.shape import START, sent_values
from properties.compat.langgraph.trace import Visit
from properties.safe_values import safe_repr

_FIRST_RUNS = 4
_FRAGILE_RUNS = 60
_ALL_DEPTHS = 99
_CAUSES = (Cause("reducer-pure"), Cause("replay"))


@dataclass(frozen=True)
class Fragile:
    """A value that does not come back from storage as it went in. A `Send` has no key."""

    visit: Visit
    node: str
    key: str | None
    value: Any

    @property
    def title(self) -> str:
        verb = f"wrote to {self.key!r}" if self.key else "sent"
        who = "the input" if self.node == START else f"node {self.visit.path(self.node)!r}"
        return f"What {who} {verb}, {show(self.value)},"


@shared
def _fragile_values(history: History) -> list[Fragile]:
    serde = storage.serializer(history.graph.graph)
    found, sturdy = [], set[int]()

    def survives(value: Any) -> bool:
        """A list that grows is tried for its new items alone."""
        if type(value) is not list:
            return storage.survives_storage(serde, value)
        new = [item for item in value if id(item) not in sturdy]
        if survived := not new or storage.survives_storage(serde, new):
            sturdy.update(map(id, new))
        return survived

    for visit, step in history.trace.steps():
        for write in step.writes:
            if not visit.shape.is_stored(write.key):
                found.append(Fragile(visit, write.task.node, write.key, write.value))
                continue
            values = [write.value]
            if write.key in visit.shape.reducers and write is step.writes_to(write.key)[-1]:
                values.append((step.after or {}).get(write.key))
            lossy = [value for value in values if not survives(value)]
            found += [Fragile(visit, write.task.node, write.key, value) for value in lossy[:1]]
    for call in history.trace.calls:
        for value in [*sent_values(call.returned), *(pause.value for pause in call.pauses or ())]:
            if not storage.survives_storage(serde, value):
                found.append(Fragile(Visit(call.shape, call.parent), call.node, None, value))
    return found


@shared
def _worth_storing(history: History, seen: Seen) -> bool:
    """Where every value comes back from storage as it was, one run of each path will do."""
    if history.error or history.stuck == "breakpoint" or seen.is_routine(history):
        return False
    seen.tally["stored"] += 1
    if _is_reported(history, seen):
        return False
    if seen.novel or seen.tally["stored"] <= _FIRST_RUNS:
        return True
    return seen.is_due(((each.node, each.key) for each in _fragile_values(history)), _FRAGILE_RUNS)


def _is_reported(history: History, seen: Seen) -> bool:
    """Whether the value that a comparison would blame has its finding already."""
    fragile = _fragile_values(history) if seen.settled else []
    serde = storage.serializer(history.graph.graph)
    suspects = [each for each, _ in _refused(fragile, serde)]
    suspects += sorted(fragile, key=lambda each: _innocence(each, serde))
    return any(
        finding_id(law.id, (each.node, each.key)) in seen.settled
        for each in suspects[:1]
        for law in (storable, resume_equivalent)
    )


def _storage_law(id: str, hint: str) -> Law:
    """One comparison of runs decides both laws."""
    return Law(
        id,
        "fault",
        hint,
        lambda history, rerun: [each for of, each in _compared(history, rerun) if of == id],
        worth_checking=_worth_storing,
        skip_reason=lambda seen: None if seen.tally["stored"] else "No run came to its end.",
    )


storable = _storage_law(
    "storable",
    "Keep to plain data, dataclasses and Pydantic models in the state. Pass clients and other "
    "live objects in the context.",
)
resume_equivalent = _storage_law(
    "resume-equivalent",
    "Store a value that comes back from a checkpoint as it went in, or rebuild the richer type "
    "in the node that reads it.",
)


@shared
def _compared(history: History, rerun: Rerun) -> list[tuple[str, Violation | Unchecked]]:
    return list(_comparisons(history, rerun))


def _comparisons(history: History, rerun: Rerun) -> Iterator[tuple[str, Violation | Unchecked]]:
    if not history.completed or history.of(Connection) or history.stuck == "breakpoint":
        return
    fragile, serde = _fragile_values(history), storage.serializer(history.graph.graph)

    if any(MADE_UP in safe_repr(each.value) for each in fragile):
        yield storable.id, Unchecked("The state holds an object that the audit made up.")
        return

    def stored(pause_depth: int) -> History:
        return rerun(stored=True, pause_depth=pause_depth, detailed=False)

    refused = _refused(fragile, serde)
    if any(_overflows(each.value) for each, _ in refused):
        return
    # A subgraph may be compiled to store nothing, so the real run has the last word.
    if refused and stored(0).error:
        yield storable.id, _unstorable(*refused[0])
        return
    nested = any(each.visit.parent for each in fragile)
    for id, depth in ((storable.id, 0), (resume_equivalent.id, _ALL_DEPTHS if nested else 1)):
        other = stored(depth)
        if other.undecided or other.stuck == "breakpoint" or _swallowed_pause(other):
            continue
        parts, unsteady = steady_differences(
            history,
            other,
            partial(rerun, detailed=False),
            partial(stored, depth),
            thorough=rerun.thorough,
        )
        if unsteady:
            where = keys_among(list(unsteady))
            what = f"in {listed(sorted(where))}" if len(where) == len(unsteady) else "in its course"
            yield id, Unchecked(f"The graph differs from itself on one input, {what}.")
        if parts:
            # With pauses of its own, a graph is resumed from storage whenever it is stored.
            blamed = resume_equivalent.id if history.paused and fragile else id
            yield blamed, _difference(blamed, history, other, parts, fragile, serde)
            return


def _refused(fragile: list[Fragile], serde: Any) -> list[tuple[Fragile, Exception]]:
    stored = (each for each in fragile if each.visit.shape.is_stored(each.key))
    return [(each, error) for each in stored if (error := storage.storage_error(serde, each.value))]


def _swallowed_pause(history: History) -> bool:
    """Whether a node caught the audit's own pause of a graph that it calls."""
    stopped = (visit for visit in history.trace.visits if visit.ending == "before")
    return not history.stuck and not history.error and any(visit.parent for visit in stopped)


def _overflows(value: Any) -> bool:
    """Whether it holds an integer beyond 64 bits, which a generated number can lead to."""
    if isinstance(value, list | tuple | dict):
        return any(map(_overflows, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int) and value.bit_length() > 63


def _unstorable(fragile: Fragile, error: Exception) -> Violation:
    return Violation(
        about=(fragile.node, fragile.key),
        message=f"{fragile.title} cannot be stored. With a checkpointer, the run ends in "
        f"{describe(error)}",
        location=_location(fragile),
        node=fragile.visit.path(fragile.node),
        key=fragile.key,
    )


def _difference(
    id: str, history: History, other: History, parts: list[str], fragile: list[Fragile], serde: Any
) -> Violation:
    how = "With a checkpointer" if id == storable.id else "Paused and resumed from storage"
    keys, told = keys_among(parts), f"{how}, {symptom(history, other, parts)}"
    if not fragile:
        states = (step.after or {} for _, step in history.trace.steps())
        forgotten = storage.FORGETS_NONE and any(
            v is None for each in states for v in each.values()
        )
        changed = any(call.mutated for call in history.trace.calls)
        last = other.crashed or next(reversed(history.trace.calls), None)
        return Violation(
            about=(),
            message=told,
            location=other.location or places.of_call(last),
            node=other.crashed.path if other.crashed else None,
            key=next(iter(keys), None),
            hint="This version of LangGraph drops a key whose value is None when it resumes. Read "
            "such keys with .get(), or upgrade."
            if forgotten and not changed
            else "Keep what later nodes rely on in the state, and share no object between keys.",
            demoted=forgotten and not changed,
            follows=_CAUSES,
        )
    culprit = min(fragile, key=lambda each: _innocence(each, serde))
    if culprit.visit.shape.is_stored(culprit.key):
        back = storage.restored(serde, culprit.value)
        cause = f"{culprit.title} comes back from a checkpoint as {show(back)}."
    else:
        cause = f"{culprit.title} is never stored."
    return Violation(
        about=(culprit.node, culprit.key),
        message=f"{cause} {told}",
        location=_location(culprit),
        node=culprit.visit.path(culprit.node),
        key=culprit.key,
        # A library's own node, such as a middleware, means to start afresh after a pause.
        demoted=not culprit.visit.shape.is_stored(culprit.key) and not _location(culprit),
        follows=(Cause("reducer-pure", key=culprit.key), Cause("replay", key=culprit.key)),
    )


def _innocence(fragile: Fragile, serde: Any) -> tuple[bool, bool]:
    """Tuples turn into lists all the time and seldom matter, so other changes are blamed first."""
    tuples_only = storage.survives_storage(serde, _without_tuples(fragile.value))
    return tuples_only and fragile.visit.shape.is_stored(fragile.key), fragile.node == START


def _without_tuples(value: Any) -> Any:
    if type(value) in (list, tuple):
        return [_without_tuples(item) for item in value]
    return {k: _without_tuples(v) for k, v in value.items()} if type(value) is dict else value


def _location(fragile: Fragile) -> str:
    shape = fragile.visit.shape
    if fragile.node == START:
        return places.of_key(shape, fragile.key or "")
    return places.of_node(shape, fragile.node, fragile.key)
