"""Part of `no-lost-write`: an empty value that is meant to clear a key, and is added to it."""

from collections.abc import Iterator
from typing import Any

from properties.audit import flows, syntax
from properties.audit.core.history import History
from properties.audit.core.law import Seen, Violation
from properties.audit.generate.conversation import holds_conversation
from properties.audit.laws import places
from properties.audit.laws.wording import capital, show
from properties.compat.langgraph.trace import Call, Superstep
from properties.sameness import same


def cleared_in_vain(history: History) -> Iterator[Violation]:
    for call, step, key in _empty_writes(history):
        steers = any(syntax.names(router.runnable, key) for router in call.shape.routers)
        # A node with nothing to say may write any key, just to write something.
        if steers or len(call.updates) > 1:
            yield Violation(
                about=("cleared", call.node, key),
                message=f"{capital(call.title)} wrote {show(call.updates[key])} to {key!r}, but "
                f"the reducer adds that, so the key still holds {show(step.before[key])}.",
                location=places.of_call(call, key),
                node=call.path,
                key=key,
                hint="To clear it, write Overwrite(...), or have the reducer take None for a "
                "reset. If there is just nothing to add, leave the key out.",
                tentative=True,
                hardening=not steers or None,
            )


def never_adds(history: History, seen: Seen) -> bool:
    """A node that adds something on other inputs had only nothing to add on this one."""
    calls = (call for each in seen.histories for call in each.trace.calls)
    adding = {(call.path, key) for call in calls for key, value in call.updates.items() if value}
    return any((call.path, key) not in adding for call, _, key in _empty_writes(history))


def _empty_writes(history: History) -> Iterator[tuple[Call, Superstep, str]]:
    for visit, step in history.trace.steps():
        for write in step.writes:
            key, held = write.key, step.before.get(write.key)
            if key not in visit.shape.reducers or not _is_empty(write.value) or not _is_full(held):
                continue
            call = history.trace.call_for(write.task)
            kept = same((step.after or {}).get(key), held)
            if call and kept and key in call.updates and _is_reset(history, call, key):
                yield call, step, key


def _is_reset(history: History, call: Call, key: str) -> bool:
    """The code gives the key nothing but a fixed value, and it was the graph that filled it."""
    calls = history.calls_in_thread
    filled = any(_is_full(each.updates.get(key)) for each in calls[: calls.index(call)])
    fixed = flows.only_empties(call.runnable, key)
    return fixed and filled and not holds_conversation(call.shape, key)


def _is_empty(value: Any) -> bool:
    return isinstance(value, list | dict) and not value


def _is_full(value: Any) -> bool:
    return isinstance(value, list | dict) and bool(value)
