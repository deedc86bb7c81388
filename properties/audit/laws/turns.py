"""`fresh-turn`: a turn is not steered by what an earlier one left, nor weighed down by it."""

import copy
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import RemoveMessage

from properties.audit import syntax
from properties.audit.core.events import ModelCall
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Seen, Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.generate.conversation import holds_conversation, messages_in
from properties.audit.generate.json_form import scalars_in, to_json
from properties.audit.laws import places
from properties.audit.laws.wording import capital, show
from properties.compat.langgraph.shape import UNSET, updates_in, with_key
from properties.compat.langgraph.trace import Call
from properties.sameness import same

_CHECKS = 2
_GROWING_TURNS = 3
_TRIMMING_TURNS = 4


@dataclass(frozen=True)
class _Leftover:
    """A key that `call` chose by, and the value that it would have on a first turn."""

    call: Call
    key: str
    fresh: Any

    @property
    def choice(self) -> tuple[str, str, str]:
        return self.call.title, self.key, repr(self.call.destinations)


def _is_unsettled(history: History, seen: Seen) -> bool:
    if history.earlier is None:
        return False
    unsettled = seen.is_due((("stale", *each.choice) for each in _leftovers(history)), _CHECKS)
    return unsettled or len(history.turns) == _GROWING_TURNS or bool(_trimmer(history))


@law(
    "fresh-turn",
    "warning",
    "Have the first node of a turn reset the keys that belong to one turn.",
    worth_checking=_is_unsettled,
    skip_reason=lambda seen: (
        None if any(each.earlier for each in seen.histories) else "No thread had a second turn."
    ),
)
def fresh_turn(history: History, rerun: Rerun) -> Iterator[Violation]:
    tried = {leftover.choice: leftover for leftover in reversed(_leftovers(history))}
    for each in tried.values():
        if (fresh := _choice_without(each, rerun)) is not None and fresh != each.call.destinations:
            held = show(each.call.given[each.key])
            yield Violation(
                about=("stale", each.key),
                message=f"{capital(each.call.title)} chose {show(each.call.destinations)} and not "
                f"{show(fresh)}, since {each.key!r} = {held} carries over from an earlier turn.",
                location=syntax.defined_at(each.call.runnable, each.key),
                node=each.call.path,
                key=each.key,
                hardening=True,
            )
    yield from _growing(history)
    yield from _trimmed_too_little(history)


def _leftovers(history: History) -> list[_Leftover]:
    if history.earlier is None or not history.trace.visits:
        return []
    before, found = history.earlier.final, []
    writers = {
        (call.node, key)
        for turn in history.turns[:-1]
        for call in turn.trace.calls
        for key in _written(call)
    }
    ran = set[str]()
    written = {key for step in history.trace.visits[0].steps[:1] for key in step.keys}
    counting = {key for key, value in before.items() if type(value) is int and value} - written
    for call in (call for call in history.trace.calls if call.parent is None):
        for key in before if call.destinations else ():
            value = call.given.get(key)
            if not (value and syntax.names(call.runnable, key)):
                continue
            if key in counting and key in written and type(value) is int and value > before[key]:
                found.append(_Leftover(call, key, value - before[key]))
            elif key not in written and any((node, key) in writers for node in ran):
                found.append(_Leftover(call, key, call.shape.start(key)))
        ran.add(call.node)
        for key, value in _written(call).items():
            written.add(key)
            if key not in call.shape.reducers and not _counts_on(call.given.get(key) or 0, value):
                counting.discard(key)
    return [each for each in found if not holds_conversation(history.graph, each.key)]


def _counts_on(held: Any, write: Any) -> bool:
    return type(held) is type(write) is int and write == held + 1


def _written(call: Call) -> dict[str, Any]:
    updates = [] if call.router or call.parent else updates_in(call.returned)
    return {key: value for update in updates for key, value in update.items()}


def _choice_without(leftover: _Leftover, rerun: Rerun) -> list[Any] | None:
    def is_it(call: Call) -> bool:
        return call.site == leftover.call.site

    def refresh(call: Call, state: Any) -> Any:
        fresh = None if leftover.fresh is UNSET else copy.copy(leftover.fresh)
        return with_key(state, leftover.key, fresh) if is_it(call) else state

    calls = filter(is_it, rerun(prepare=refresh, detailed=False).trace.calls)
    return next((call.destinations for call in calls if call.finished), None)


def _growing(history: History) -> Iterator[Violation]:
    turns, graph = history.turns, history.graph
    if len(turns) < _GROWING_TURNS or not all(turn.finished for turn in turns):
        return
    for key in graph.keys:
        values: list[Any] = [turn.final.get(key) for turn in turns]
        sizes = [len(each) if isinstance(each, list | tuple | dict) else 0 for each in values]
        grows = all(0 < a < b for a, b in itertools.pairwise(sizes))
        kept = grows and (isinstance(values[0], dict) or same(values[0], values[-1][: sizes[0]]))
        if kept and not (holds_conversation(graph, key) or _is_transcript(turns, values[-1])):
            yield Violation(
                about=("grows", key),
                message=f"Key {key!r} grows with every turn: {', '.join(map(str, sizes))} items.",
                location=places.of_key(graph, key),
                key=key,
                hint="If it belongs to one turn, reset it when a turn begins: an empty list does "
                "not, under operator.add. If not, cap it in its reducer.",
                hardening=True,
                follows=(Cause("no-echo", key=key),),
            )


def _is_transcript(turns: list[History], value: Any) -> bool:
    """Whether it keeps what a model replied, as a conversation in plain texts or dicts does."""
    replies = {str(call.reply.content) for turn in turns for call in turn.of(ModelCall)}
    texts = (str(part) for part in scalars_in(to_json(value, whole=True)))
    return any(text.endswith(tuple(replies - {""})) for text in texts)


def _trimmed_too_little(history: History) -> Iterator[Violation]:
    """Turns differ in length, so it counts only if each removes as many messages as the last."""
    turns = history.turns[-_TRIMMING_TURNS - 1 :]
    trims = [_trimmer(turn) for turn in turns[1:]]
    sizes = [len(messages_in(history.graph, turn.final) or ()) for turn in turns]
    steady = len(trims) == _TRIMMING_TURNS and len({trim and trim[1] for trim in trims}) == 1
    if steady and (trim := trims[-1]) and all(a < b for a, b in itertools.pairwise(sizes)):
        yield Violation(
            about=("trims", trim[0].path),
            message=f"{capital(trim[0].title)} trims the conversation on every turn, and it still "
            f"grows: {', '.join(map(str, sizes))} messages.",
            location=places.around(trim[0]),
            node=trim[0].path,
            hint="Remove all the messages that are past the limit, not a fixed number of them.",
            hardening=True,
        )


def _trimmer(history: History) -> tuple[Call, int] | None:
    """The first call that removed messages, and how many."""
    for call in history.trace.calls:
        written = messages_in(call.shape, _written(call), single=True) or ()
        if count := sum(isinstance(each, RemoveMessage) for each in written):
            return call, count
    return None
