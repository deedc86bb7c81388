"""Part of `value-used`: one node overwrites a conversation that the others add to."""

from collections.abc import Iterator
from typing import Any

from properties.audit.core.events import ModelCall
from properties.audit.core.history import History
from properties.audit.core.law import Violation
from properties.audit.generate.conversation import holds_conversation
from properties.audit.laws import places
from properties.audit.laws.wording import capital
from properties.compat.langgraph.trace import Call
from properties.sameness import same


def conversations(history: History) -> Iterator[Violation]:
    """A node that asks a model may be summarising, and one that writes nothing means to clear."""
    askers = [asked.call for asked in history.of(ModelCall)]
    extended: set[str] = set()
    for visit, step in history.trace.steps() if askers else ():
        for write in step.writes:
            key, held, new = write.key, step.before.get(write.key), write.value
            if not (isinstance(held, list) and isinstance(new, list) and held and new):
                continue
            if key in visit.shape.reducers or not holds_conversation(visit.shape, key):
                continue
            call = history.trace.call_for(write.task)
            if any(same(old, message) for old in held for message in new):
                extended.add(key)
            elif (
                call and key in extended and call not in askers and _is_missed(call, held, history)
            ):
                yield Violation(
                    about=("overwritten", call.path, key),
                    message=f"{capital(call.title)} overwrites the conversation in {key!r}, which "
                    f"other nodes add to. The next prompt has lost {len(held)} earlier messages.",
                    location=places.of_call(call, key),
                    node=call.path,
                    key=key,
                    hint="Give the key the reducer add_messages, or return the earlier ones too.",
                )


def _is_missed(writer: Call, held: list[Any], history: History) -> bool:
    """Whether a node that had been sent the conversation asks again, without it."""
    calls, first = history.trace.calls, held[0]
    had: set[str] = set()
    for asked in history.of(ModelCall):
        has_it = any(same(first, message) for message in asked.request.messages)
        if asked.call and calls.index(asked.call) < calls.index(writer):
            had.update([asked.node] if has_it else [])
        elif asked.node in had:
            return not has_it
    return False
