"""Every change travels in an update: `keys-declared`, `state-untouched` and `replay`."""

import difflib
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from properties.audit import flows, source, syntax
from properties.audit.core.events import ModelCall
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Seen, Unchecked, Violation, law, shared
from properties.audit.core.runner import Rerun
from properties.audit.laws import places
from properties.audit.laws.comparison import steady_differences, symptom
from properties.audit.laws.wording import capital, difference, show
from properties.compat.langgraph.shape import (
    UNSET,
    Shape,
    directives,
    honouring_overwrite,
    overwrites,
    update_of,
)
from properties.compat.langgraph.trace import Call, Superstep, Visit
from properties.reducers.folding import Divergence, StreamedStep, find_divergence
from properties.sameness import fields, same, snapshot

_CHECKS = 6
_JSON_KEY = re.compile(r'"(\w+)"\s*:')


@shared
def _not_yet_settled(history: History, seen: Seen) -> bool:
    """To tell who changed the state costs a run, and the same suspects give the same answer."""
    calls = history.trace.calls
    suspects = {("changed", c.title, key, c.error is None) for c in calls for key in c.mutated}
    return not suspects or seen.is_due(suspects, _CHECKS * (1 + seen.novel))


@law(
    "keys-declared",
    "fault",
    "Add the key to the state, or correct its spelling.",
)
def keys_declared(history: History, _: Rerun) -> Iterator[Violation]:
    for call in history.trace.calls:
        for directive in () if call.router else directives(call.returned):
            shape = call.parent.shape if directive.upward and call.parent else call.shape
            unknown = [key for key in directive.keys if key not in shape.keys and not shape.bare]
            lost = [key for key in unknown if not _only_passed_on(history, call, key)]
            # An object of the wrong class is one mistake, and so is a dict of data.
            unnamed = [key for key in lost if not syntax.names(call.runnable, key)]
            in_bulk = unnamed if len(unnamed) > 1 else []
            lost = [key for key in lost if key not in in_bulk[1:]]
            for key in lost if isinstance(call.returned, dict) else lost[:1]:
                close = difflib.get_close_matches(str(key), shape.keys, 1)
                yield Violation(
                    about=(call.node,) if key in in_bulk else (call.node, key),
                    message=f"{capital(call.title)} returned the key {show(key)}, which the state "
                    "does not have, so its value is lost."
                    + (f" Did you mean {close[0]!r}?" if close else ""),
                    location=places.of_node(call.shape, call.node, key),
                    node=call.path,
                    key=str(key),
                    demoted=_is_guessed_key(history, key) and not syntax.names(call.runnable, key),
                )


def _is_guessed_key(history: History, key: object) -> bool:
    """Whether it came with a made-up answer, as a key that the prompt's own example lacks does."""
    for asked in history.of(ModelCall):
        shown = _JSON_KEY.findall(" ".join(str(said.content) for said in asked.request.messages))
        replied = _JSON_KEY.findall(str(asked.reply.content)) if asked.guessed else []
        if shown and key in replied and key not in shown:
            return True
    return history.made_up(key)


@law(
    "state-untouched",
    "warning",
    "Copy what you need to change, and return the change as an update from a node.",
    worth_checking=_not_yet_settled,
)
def state_untouched(history: History, rerun: Rerun) -> Iterator[Violation]:
    """A change in place breaks `replay` too if it reaches the state, and is then reported so."""
    yield from _left_for_a_retry(history, rerun)
    if not any(_stray_changes(history, call) for call in history.trace.calls if call.mutated):
        return
    for call in _mutating_calls(history, rerun):
        if (key := next(iter(_stray_changes(history, call)), None)) is None:
            continue
        yield Violation(
            about=_changer(call, key),
            message=f"{_change(call, key)}.",
            location=syntax.defined_at(call.runnable, key, changing=True),
            node=call.path,
            key=key,
            is_habit=True,
            follows=(
                Cause("replay", call.path),
                *[Cause("replay", key=key)] * _by_helper(call, key),
            ),
        )


@law(
    "replay",
    "fault",
    "Leave the state as it came, and put every change in the node's return value.",
    worth_checking=_not_yet_settled,
)
def replay(history: History, rerun: Rerun) -> Iterator[Violation | Unchecked]:
    for visit, step in history.trace.steps():
        for key in filter(visit.shape.is_plain, step.after or ()):
            if found := _divergence(visit, step, key):
                yield from _unexplained(visit, step, found, _mutating_calls(history, rerun))
    if history.trace.visits and history.error is None and isinstance(history.result, dict):
        top = history.trace.visits[0]
        for key, value in history.result.items() if top.steps and not top.shape.bare else ():
            last = (top.steps[-1].after or {}).get(key, value)
            if top.ending == "done" and top.shape.is_plain(key) and not same(last, value):
                yield _replay(top, Divergence(len(top.steps), key, last, value), None)


def _only_passed_on(history: History, call: Call, key: Any) -> bool:
    """Keys of a subgraph's own state, and those that came with a `Send`, are meant to stay."""
    inner = (
        visit for visit in history.trace.visits if visit.parent and visit.parent.place == call.place
    )
    if key == "__interrupt__" or any(key in visit.shape.keys for visit in inner):
        return True
    update = update_of(call.returned)
    echoed = key in call.given and isinstance(update, dict)
    return key in call.shape.managed or (echoed and same(call.given[key], update.get(key)))


def _stray_changes(history: History, call: Call) -> list[str]:
    """The keys changed in place, but for a change that is returned and a default for own use."""
    if not call.finished:  # it might have gone on to return them
        return []
    others = [each for each in history.trace.calls if each.place[:-1] == call.place[:-1]]
    in_parallel = any(each.step == call.step and each.task != call.task for each in others)
    returned = {} if call.router else fields(update_of(call.returned)) or {}

    def is_harmless(key: str) -> bool:
        if key in returned and key in call.shape.reducers and _is_dropped(call, key, returned[key]):
            return False
        if key in returned and not in_parallel:
            return True
        if key in returned and key not in call.given:  # each node has a dict of its own
            return True
        is_default = call.given.get(key) is None and syntax.only_defaults(call.runnable, key)
        return is_default and not _read_elsewhere(call.shape, call.runnable, key)

    return [key for key in call.mutated if not is_harmless(key)]


def _left_for_a_retry(history: History, rerun: Rerun) -> Iterator[Violation]:
    """A retry is handed the objects that the failed attempt has changed."""
    calls = history.trace.calls if history.faults and history.finished else []
    for failed in (call for call in calls if call.error and call.mutated):
        later = calls[calls.index(failed) + 1 :]
        retry = next((c for c in later if c.site == failed.site and not c.error), None)
        for key, changed in failed.mutated.items():
            if not (retry and key in retry.mutated and same(changed, retry.given.get(key))):
                continue
            calm, again = partial(rerun, calm=True, detailed=False), partial(rerun, detailed=False)
            usual = calm()
            if key in steady_differences(usual, history, calm, again, thorough=rerun.thorough)[0]:
                yield Violation(
                    about=(*_changer(failed, key), "retried"),
                    message=f"{capital(failed.title)} changed {key!r} in place, met "
                    f"{history.faults[-1].name}, and changed it again on its retry. So "
                    f"{symptom(usual, history, [key])}",
                    location=syntax.defined_at(failed.runnable, key, changing=True),
                    node=failed.path,
                    key=key,
                    follows=(Cause("replay", failed.path),),
                )


def _is_dropped(call: Call, key: str, returned: Any) -> bool:
    """Whether the node shortened its own copy of a list, and neither used nor returned that."""
    was, now = call.given.get(key), call.mutated[key]
    shortened = isinstance(was, list) and isinstance(now, list) and len(now) < len(was)
    return shortened and not same(now, returned) and flows.assigns_last(call.runnable, key)


def _read_elsewhere(shape: Shape, runnable: Any, key: str) -> bool:
    return any(syntax.names(each, key) for each in shape.runnables if each is not runnable)


@shared
def _mutating_calls(history: History, rerun: Rerun) -> list[Call]:
    """A superstep's calls share their state, so each gets a copy, to show who changes it."""
    suspects = [call for call in history.trace.calls if call.mutated]
    if not suspects:
        return []
    apart = rerun(prepare=lambda _, state: snapshot(state))
    innocent = {call.place for call in apart.trace.calls if not call.router and not call.mutated}
    idle = {call.place for call in apart.trace.calls if call.router and not call.mutated}
    idle -= {call.place for call in apart.trace.calls if call.router and call.mutated}
    return [call for call in suspects if call.place not in (idle if call.router else innocent)]


def _by_helper(call: Call, key: str) -> bool:
    return bool(source.user_functions(call.runnable)) and not syntax.names(call.runnable, key)


def _changer(call: Call, key: str) -> tuple[object, ...]:
    """A helper that many nodes call is one cause."""
    return (
        ("helper", key) if _by_helper(call, key) else (call.node, call.router and call.router.name)
    )


def _change(call: Call, key: str) -> str:
    path, was, now = difference(key, call.given.get(key), call.mutated[key])
    change = f"from {was} to {now}" if key in call.given else f"to {now}"
    return f"{capital(call.title)} changed {path} in the state that it was given, {change}"


def _divergence(visit: Visit, step: Superstep, key: str) -> Divergence | None:
    """Each superstep is folded from the one before, so that generated ids need not match."""
    shape, writes = visit.shape, step.writes_to(key)
    start = {key: step.before[key]} if key in step.before else {}
    streamed = (step.after or {})[key]
    if not writes and (not start or same(start[key], streamed)):
        return None
    superstep = StreamedStep([{key: write.value} for write in writes], {key: streamed})
    reducers = {key: honouring_overwrite(shape.reducers[key])} if key in shape.reducers else {}
    try:
        return find_divergence(start, [superstep], reducers, same=same, copy=snapshot)
    except Exception:  # a value that cannot be copied, or a sentinel that was
        return None


def _unexplained(
    visit: Visit, step: Superstep, found: Divergence, culprits: list[Call]
) -> Iterator[Violation | Unchecked]:
    key, writes = found.key, step.writes_to(found.key)
    tasks = {task.id for task in step.tasks}
    here = [call for call in culprits if any(each.task in tasks for each in call.lineage)]
    culprit = next((call for call in here if key in call.mutated), next(iter(here), None))
    if writes and key in visit.shape.reducers and not culprit:
        # The channel itself knows sentinels by identity, and an Overwrite among other writes.
        held = step.before.get(key, UNSET)
        originals = [w.original if same(w.original, w.value) else w.value for w in writes]
        try:
            first, second = (snapshot(visit.shape.fold(key, held, originals)) for _ in range(2))
        except Exception:
            return
        if same(first, found.streamed) or any(overwrites(each) for each in originals):
            return
        if not same(first, second):
            yield Unchecked(f"The reducer of {key!r} gives two results for the same writes.")
            return
    yield _replay(visit, found, culprit)


def _replay(visit: Visit, found: Divergence, culprit: Call | None) -> Violation:
    key = found.key
    path, folded, streamed = difference(key, found.folded, found.streamed)
    symptom = f"The updates add up to {path} = {folded}, but the state holds {streamed}."
    if culprit is None:
        return Violation(
            about=(key,),
            message=f"{symptom} Something changed the value without an update.",
            location=places.of_reducer(visit.shape, key),
            key=key,
            hint="Return new objects from nodes, and keep reducers free of memory of their own.",
            follows=(Cause("reducer-pure"),),
        )
    changed = key if key in culprit.mutated else next(iter(culprit.mutated))
    return Violation(
        about=_changer(culprit, changed),
        message=f"{capital(culprit.title)} changed {changed!r} in place. {symptom}",
        location=syntax.defined_at(culprit.runnable, changed, changing=True),
        node=culprit.path,
        key=key,
        is_habit=True,
    )
