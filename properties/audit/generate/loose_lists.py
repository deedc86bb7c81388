"""Learn what an input's list holds when its annotation does not say.

The first guess is a conversation under the key `messages`, and else texts and numbers. It gives
way when the code cannot use such items, and gets further with those of another kind.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, get_args

from langchain_core.messages import BaseMessage

from properties.audit.core.case import INPUT, Case
from properties.audit.core.history import History
from properties.audit.generate.annotations import unwrap
from properties.audit.generate.conversation import holds_conversation
from properties.audit.generate.from_type import holds_messages
from properties.audit.generate.input_space import InputSpace, is_open_dict
from properties.audit.generate.list_kinds import KINDS, MESSAGE_DICTS, MESSAGES, RECORDS, is_loose
from properties.sameness import snapshot

_OF_A_WRONG_ITEM = (TypeError, AttributeError, ValueError, KeyError, NotImplementedError)


def keys_in(space: InputSpace) -> list[str]:
    """The keys whose items are still a guess."""
    return [key for key in space.fields if _candidates(space, key)]


def learn_kind(space: InputSpace, history: History, run: Callable[[Case], History]) -> bool:
    """Whether the run shows what one of its lists holds. `run` makes a run that no law sees."""
    given = history.case.start.input
    for key in keys_in(space) if isinstance(given, dict) else ():
        if key not in given:
            continue
        kind = _that_gets_further(space, key, history, run)
        if not kind and _gains_messages(key, history):
            kind = MESSAGES if _trial(history, key, MESSAGES, run).error is None else None
        if kind:
            metadata = unwrap(space.fields[key].type)[1]
            annotation = KINDS[kind].annotation
            space.retype(key, Annotated[annotation, *metadata] if metadata else annotation)
            history.graph.list_kinds[key] = kind
            return True
    return False


def _candidates(space: InputSpace, key: str) -> list[str]:
    """The kinds that the annotation allows, led by the present guess."""
    declared = space.fields[key].type
    if not is_loose(declared):
        return []
    items, is_guessed = get_args(unwrap(declared)[0]), holds_messages(declared, key)
    if any(map(is_open_dict, items)):
        return [MESSAGE_DICTS] if is_guessed else []
    if any(unwrap(item)[0] is not Any for item in items):
        return []
    # One trial with dicts tells message dicts from records.
    kinds = [kind for kind in KINDS if kind != RECORDS]
    return sorted(kinds, key=lambda kind: kind != MESSAGES) if is_guessed else kinds


def _that_gets_further(
    space: InputSpace, key: str, crash: History, run: Callable[[Case], History]
) -> str | None:
    if not (crash.case.start.input[key] and isinstance(crash.error, _OF_A_WRONG_ITEM)):
        return None
    place = key, crash.location, type(crash.error)
    if space.crashes[place] or not crash.has_read(key):
        return None
    space.crashes[place] += 1
    best, furthest = None, _progress(crash)
    for kind in _candidates(space, key):
        trial = _trial(crash, key, kind, run)
        if not (crash.is_deliberate or crash.failed_statement in trial.statements):
            continue  # to go round a statement is not to get past it
        progress = _progress(trial)
        if kind == MESSAGE_DICTS and not _is_read_as_a_conversation(trial, key):
            # The keys of a record are learnt later, so to miss one is a step forward.
            kind, progress = RECORDS, progress + 0.5 * _misses_a_key(trial)
        if progress > furthest:
            best, furthest = kind, progress
        if trial.error is None:
            break
    return None if best == _guess(space, key) else best


def _trial(history: History, key: str, kind: str, run: Callable[[Case], History]) -> History:
    """The same case, with a few items of that kind under the key."""
    start = history.case.start
    given = start.input | {key: snapshot(KINDS[kind].example)}
    return run(history.case.with_values({INPUT: replace(start, input=given)}))


def _guess(space: InputSpace, key: str) -> str | None:
    """The kind of conversation that the key is now taken for, if any."""
    return _candidates(space, key)[0] if holds_messages(space.fields[key].type, key) else None


def _gains_messages(key: str, history: History) -> bool:
    """Whether the nodes add messages to a list that is not yet taken for a conversation."""
    if holds_conversation(history.graph, key):
        return False
    written = [
        item
        for visit, step in history.trace.steps()
        for write in step.writes
        if visit.parent is None and write.key == key and isinstance(write.value, list)
        for item in write.value
    ]
    return any(isinstance(item, BaseMessage) for item in written)


def _progress(history: History) -> float:
    return len(history.statements) + 1e6 * (history.error is None)


def _keys_missed(trial: History) -> list[str]:
    return [read.key for read in trial.reads if read.lacking in KINDS[RECORDS].example]


def _misses_a_key(trial: History) -> bool:
    return isinstance(trial.error, KeyError) and any(
        trial.error.args == (key,) for key in _keys_missed(trial)
    )


def _is_read_as_a_conversation(trial: History, key: str) -> bool:
    """A record may have a role or a content too, so those alone only keep up an earlier guess."""
    read = {each.key for each in trial.reads} & {"role", "content"}
    if _misses_a_key(trial):
        return False
    if holds_conversation(trial.graph, key):
        return bool(read) or not _keys_missed(trial)
    return len(read) == 2 and not _keys_missed(trial)
