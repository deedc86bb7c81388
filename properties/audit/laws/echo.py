"""`no-echo`: nothing hands an accumulated value back, to be accumulated again.

A write can look like an echo by chance, as when a loop logs the same word twice. So the node is
run again on a larger value, and it echoes only if its write grows along.
"""

import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage

from properties.audit.core.events import InjectedFault, ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Seen, Violation, law, shared
from properties.audit.core.runner import Rerun
from properties.audit.generate.conversation import conversation_key, messages_in
from properties.audit.generate.marking import MARK, is_marked
from properties.audit.laws import places
from properties.audit.laws.wording import capital, show
from properties.compat.langgraph import graphs
from properties.compat.langgraph.shape import with_key
from properties.compat.langgraph.trace import Call, Write
from properties.safe_values import safe_repr
from properties.sameness import same, snapshot

_OFFSET = 1009
_TURNS = 3
_CHECKS = 8
_CHECKS_WITH_FAULTS = 2
_AGAIN = {
    "system": (
        "the system message {} on every turn",
        "Put it before the messages when you call the model, and leave it out of the state. Or "
        "give it a fixed id.",
    ),
    "human": ("an earlier turn's message {} again", "Add only what is new, or keep its id."),
}


@dataclass(frozen=True)
class _Suspect:
    call: Call
    write: Write
    held: Any


def _not_yet_settled(history: History, seen: Seen) -> bool:
    """Each check costs a run, and the same suspects seldom give another answer."""
    if seen.is_routine(history) and len(history.turns) != 2:
        return False
    troubled = [each.call for each in history.of(InjectedFault)]
    suspects = {("echo", e.call.path, e.write.key, e.call in troubled) for e in _suspects(history)}
    # Nearly every injected fault has a path of its own, which says nothing about its writes.
    most = _CHECKS_WITH_FAULTS if history.faults else math.inf if seen.novel else _CHECKS
    return seen.is_due(suspects, most) or any(_added_again(history))


@law(
    "no-echo",
    "warning",
    "Return only what is new: the reducer adds it to what is held.",
    worth_checking=_not_yet_settled,
)
def no_echo(history: History, rerun: Rerun) -> Iterator[Violation]:
    yield from _added_again(history)
    suspects = [each for each in _suspects(history) if rerun.key in (None, each.write.key)]
    while suspects:
        tested, again = _run_enlarged(rerun, suspects)
        yield from (_echo(each) for each in tested if _grew_along(each, again))
        # An echo changes what later nodes are given, so they are tested in the next run.
        suspects = [each for each in suspects if tested and not any(each is t for t in tested)]


def _added_again(history: History) -> Iterator[Violation]:
    """A system message, or an earlier turn's question, that the conversation gets once more."""
    if history.earlier is None:
        return
    old, now = (_said(history, turn.final) for turn in (history.earlier, history))
    for kind, text in (each for each in old if now[each] > old[each]):
        if kind == "human" and (MARK not in text or is_marked(history.start)):
            continue
        if kind == "system" and _is_passed_on(history, text):
            continue
        writers = (call for call in history.trace.calls if repr(text)[1:-1] in repr(call.updates))
        for call in itertools.islice(writers, 1):
            what, hint = _AGAIN[kind]
            yield Violation(
                about=("again", call.node),
                message=f"{capital(call.title)} adds {what.format(show(text))}, so the "
                "conversation holds it more than once.",
                location=places.of_call(call),
                node=call.path,
                hint=hint,
                hardening=kind == "human" or None,
                follows=(Cause("no-echo", call.path, conversation_key(history.graph)),),
            )


def _is_passed_on(history: History, text: str) -> bool:
    """Generated replies, results and inputs often repeat a text where real ones would not."""
    replies = [each.reply for each in history.of(ModelCall)]
    results = [each.result for each in history.of(ToolCall)]
    sources = (*replies, *results, history.start.input, history.start.context)
    return any(repr(text)[1:-1] in safe_repr(each) for each in sources)


def _said(history: History, state: Any) -> Counter[tuple[str, str]]:
    messages = (m for m in messages_in(history.graph, state) or () if isinstance(m, BaseMessage))
    return Counter((m.type, str(m.content)) for m in messages if m.type in _AGAIN and m.content)


@shared
def _suspects(history: History) -> list[_Suspect]:
    found: dict[tuple[str, str], list[_Suspect]] = {}
    for visit, step in history.trace.steps():
        for write in step.writes:
            key, held = write.key, step.before.get(write.key)
            if key not in visit.shape.reducers or not _repeats(held, write.value):
                continue
            call = history.trace.call_for(write.task)
            with contextlib.suppress(Exception):
                if call and _accumulates(held, visit.shape.fold(key, held, [snapshot(held)])):
                    found.setdefault((call.path, key), []).append(_Suspect(call, write, held))
    return [suspect for each in found.values() for suspect in each[:_TURNS]]


def _repeats(held: Any, write: Any) -> bool:
    """Whether the write could hold what is held."""
    if isinstance(held, Mapping) and isinstance(write, Mapping):
        return any(_repeats(held[key], write[key]) for key in held if key in write)
    if isinstance(held, list | tuple) and isinstance(write, list | tuple):
        return _shared(held, write) > 0
    if isinstance(held, str) and isinstance(write, str):
        return bool(held) and write.startswith(held)
    return _is_number(held) and _is_number(write) and held != 0


def _accumulates(held: Any, twice: Any) -> bool:
    if isinstance(held, Mapping) and isinstance(twice, Mapping):
        return any(_accumulates(held[key], twice[key]) for key in held if key in twice)
    if _is_number(held):
        return bool(held != 0 and twice == 2 * held)
    sequences = isinstance(held, list | tuple | str) and isinstance(twice, list | tuple | str)
    return sequences and len(twice) > len(held)


def _run_enlarged(rerun: Rerun, suspects: list[_Suspect]) -> tuple[list[_Suspect], History]:
    tested = []

    def enlarge(call: Call, state: Any) -> Any:
        for each in () if call.router else suspects:
            key = each.write.key
            if each.call.place == call.place and same(call.given.get(key), each.held):
                tested.append(each)
                state = with_key(state, key, _larger(snapshot(each.held)))
        return state

    return tested, rerun(prepare=enlarge)


def _grew_along(suspect: _Suspect, again: History) -> bool:
    tasks = {call.task for call in again.trace.calls if call.place == suspect.call.place}
    return any(
        _follows(suspect.held, suspect.write.value, other.value)
        for _, step in again.trace.steps()
        for other in step.writes_to(suspect.write.key)
        if other.task.id in tasks
    )


def _larger(held: Any) -> Any:
    if isinstance(held, dict):
        held.update({key: _larger(item) for key, item in held.items()})
    elif isinstance(held, list | tuple | str):
        return held + snapshot(held)
    return held + _OFFSET if _is_number(held) else held


def _follows(held: Any, write: Any, larger_write: Any) -> bool:
    if not _repeats(held, write) or not _repeats(held, larger_write):
        return False
    if isinstance(held, Mapping):
        keys = [key for key in held if key in write and key in larger_write]
        return any(_follows(held[key], write[key], larger_write[key]) for key in keys)
    if isinstance(held, str):
        return bool(larger_write.startswith(2 * held) and len(larger_write) > len(write))
    if _is_number(held):
        return bool(abs(larger_write - write - _OFFSET) < 1e-6)
    whole = _shared(held, larger_write) >= _shared(held, write) + len(held)
    return whole and _shared(write, held) == len(held)


def _shared(held: Any, write: Any) -> int:
    """How many of the items written are among those held."""
    return sum(any(same(item, other) for other in held) for item in write)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _echo(suspect: _Suspect) -> Violation:
    call, write, held = suspect.call, suspect.write, suspect.held
    merged = call.shape.fold(write.key, held, [snapshot(write.value)])
    subgraph = graphs.is_compiled(call.runnable)
    return Violation(
        about=(call.node, write.key),
        message=f"{capital(call.title)} handed back what {write.key!r} already held, {show(held)}, "
        f"in its write {show(write.value)}. The reducer added it again, giving {show(merged)}.",
        location=places.of_node(call.shape, call.node, write.key),
        node=call.path,
        key=write.key,
        is_habit=not subgraph,
        hint="A subgraph returns its whole state. Leave the key out of its input schema, or call "
        "it from a node that returns only what is new."
        if subgraph
        else "",
        follows=(Cause("replay", call.path), Cause("reducer-pure", key=write.key)),
    )
