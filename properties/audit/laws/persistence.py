"""Storage changes nothing: `storable` and `resume-equivalent`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from properties.audit.core.history import Run
from properties.audit.core.results import Skip
from properties.audit.core.runner import Runner
from properties.audit.laws import places
from properties.audit.laws.wording import Cause, Violation, describe, listed, show
from properties.compat.langgraph import storage
from properties.compat.langgraph.shape import sent_values
from properties.compat.langgraph.trace import Visit
from properties.sameness import changed_keys

_REPEATS = 8
_ENDING = "(ending)"
_PATH = "(path)"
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
        who = "the input" if self.node == "__start__" else f"node {self.visit.path(self.node)!r}"
        return f"What {who} {verb}, {show(self.value)},"


def fragile_values(run: Run, runner: Runner) -> list[Fragile]:
    serde = storage.serializer(runner.tracer.root.graph)
    found = []
    for visit, step in run.trace.steps():
        for write in step.writes:
            if not visit.shape.is_stored(write.key):
                found.append(Fragile(visit, write.task.node, write.key, write.value))
                continue
            values = [write.value]
            if write.key in visit.shape.reducers and write is step.writes_to(write.key)[-1]:
                values.append((step.after or {}).get(write.key))
            lossy = [value for value in values if not storage.survives_storage(serde, value)]
            found += [Fragile(visit, write.task.node, write.key, value) for value in lossy[:1]]
    for call in run.trace.calls:
        for value in [*sent_values(call.returned), *(pause.value for pause in call.pauses or ())]:
            if not storage.survives_storage(serde, value):
                found.append(Fragile(Visit(call.shape, call.parent), call.node, None, value))
    return found


def persistence(run: Run, runner: Runner) -> Iterator[Violation | Skip]:
    if run.error or run.blocked or run.undecided or run.stuck == "breakpoint":
        return
    graph, fragile = runner.tracer.root.graph, fragile_values(run, runner)
    serde = storage.serializer(graph)

    def stored(pause_depth: int) -> Run:
        saver = storage.saver_like(graph)
        return runner.run(
            run.example, saver=saver, pause_depth=pause_depth, detailed=False, limit=run.limit
        )

    refused = [
        (each, error) for each in fragile if (error := storage.storage_error(serde, each.value))
    ]
    refused = [(each, error) for each, error in refused if each.visit.shape.is_stored(each.key)]
    if any(_overflows(each.value) for each, _ in refused):
        return
    # A subgraph may be compiled to store nothing, so the real run has the last word.
    if refused and stored(0).error:
        yield _unstorable(*refused[0])
        return
    nested = any(each.visit.parent for each in fragile)
    for law, depth in (("storable", 0), ("resume-equivalent", _ALL_DEPTHS if nested else 1)):
        other = stored(depth)
        if other.undecided or other.stuck == "breakpoint" or _swallowed_pause(other):
            continue
        parts, unsteady = _steady_differences(run, other, runner, lambda: stored(depth))  # noqa: B023
        if unsteady:
            where = [part for part in unsteady if not part.startswith("(")]
            what = f"in {listed(sorted(where))}" if len(where) == len(unsteady) else "in its course"
            yield Skip(law, f"The graph differs from itself on one input, {what}.")
        if parts:
            # With pauses of its own, a graph is resumed from storage whenever it is stored.
            blamed = "resume-equivalent" if run.paused and fragile else law
            yield _difference(blamed, run, other, parts, fragile, serde)
            return


def _outcome(run: Run) -> dict[str, Any]:
    shape = run.trace.visits[0].shape if run.trace.visits else None
    keys = [key for key in shape.outputs if shape.is_stored(key)] if shape else []
    steps = [visit.path(t.node) for visit, step in run.trace.steps() for t in step.tasks]
    return {
        _ENDING: type(run.error).__name__ if run.error else run.stuck,
        _PATH: sorted(path for path in steps if "/" not in path),
        **{key: run.final.get(key) for key in keys},
    }


def _steady_differences(
    run: Run, other: Run, runner: Runner, again: Callable[[], Run]
) -> tuple[list[str], set[str]]:
    """The parts in which the runs always differ, and those in which either differs from itself."""
    mine, theirs = _outcome(run), _outcome(other)
    parts = changed_keys(mine, theirs)
    unsteady: set[str] = set()
    for _ in range(_REPEATS if runner.thorough else 1):
        if not parts:
            break
        repeat = runner.straight(run.example, detailed=False, limit=run.limit)
        unsteady |= {*changed_keys(mine, _outcome(repeat))}
        if unsteady.isdisjoint({_PATH, _ENDING}) and not unsteady.issuperset(parts):
            unsteady |= {*changed_keys(theirs, _outcome(again()))}
        erratic = not unsteady.isdisjoint({_PATH, _ENDING})
        parts = [] if erratic else [part for part in parts if part not in unsteady]
    return parts, unsteady


def _swallowed_pause(run: Run) -> bool:
    """Whether a node caught the audit's own pause of a graph that it calls."""
    stopped = (visit for visit in run.trace.visits if visit.status == "interrupt_before")
    return not run.stuck and not run.error and any(visit.parent for visit in stopped)


def _overflows(value: Any) -> bool:
    """Whether it holds an integer beyond 64 bits, which a generated number can lead to."""
    if isinstance(value, list | tuple | dict):
        return any(map(_overflows, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int) and value.bit_length() > 63


def _unstorable(fragile: Fragile, error: Exception) -> Violation:
    return Violation(
        law="storable",
        about=(fragile.node, fragile.key),
        message=f"{fragile.title} cannot be stored. With a checkpointer, the run ends in "
        f"{describe(error)}",
        location=_location(fragile),
        node=fragile.visit.path(fragile.node),
        key=fragile.key,
    )


def _difference(
    law: str, run: Run, other: Run, parts: list[str], fragile: list[Fragile], serde: Any
) -> Violation:
    how = "With a checkpointer" if law == "storable" else "Paused and resumed from storage"
    keys = [part for part in parts if not part.startswith("(")]
    if other.error:
        who = other.crashed.title if other.crashed else "the run"
        symptom = f"{how}, {who} raised {describe(other.error)}"
    elif keys:
        was, now = run.final.get(keys[0]), other.final.get(keys[0])
        symptom = f"{how}, the run ends with {keys[0]!r} = {show(now)}, not {show(was)}."
    else:
        symptom = f"{how}, the run takes another path, through {show(other.nodes)}."
    if not fragile:
        states = (step.after or {} for _, step in run.trace.steps())
        forgotten = storage.FORGETS_NONE and any(
            v is None for each in states for v in each.values()
        )
        changed = any(call.mutated for call in run.trace.calls)
        last = other.crashed or next(reversed(run.trace.calls), None)
        return Violation(
            law=law,
            about=(),
            message=symptom,
            location=other.location or (places.of_node(last.shape, last.node) if last else ""),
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
        law=law,
        about=(culprit.node, culprit.key),
        message=f"{cause} {symptom}",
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
    return tuples_only and fragile.visit.shape.is_stored(fragile.key), fragile.node == "__start__"


def _without_tuples(value: Any) -> Any:
    if type(value) in (list, tuple):
        return [_without_tuples(item) for item in value]
    return {k: _without_tuples(v) for k, v in value.items()} if type(value) is dict else value


def _location(fragile: Fragile) -> str:
    shape = fragile.visit.shape
    if fragile.node == "__start__":
        return places.of_key(shape, fragile.key or "")
    return places.of_node(shape, fragile.node, fragile.key)
