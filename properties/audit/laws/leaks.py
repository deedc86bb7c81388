"""Where in a turn the mark turns up that another thread was given."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from properties.audit.core.events import Answer, Effect, ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.generate.marking import is_marked
from properties.compat.langgraph.trace import Call


class Leak(NamedTuple):
    """As in: `call` "sent the model" `value`."""

    call: Call
    how: str
    value: Any


def leaks(history: History) -> Iterator[Leak]:
    yield from outlets(history)
    yield from writes(history)


def outlets(history: History) -> Iterator[Leak]:
    """What went to a model, a tool, a service or a person."""
    for event in history.events:
        if event.call is None:
            continue
        if isinstance(event, ModelCall):
            marked = [sent.content for sent in event.request.messages if is_marked(sent.content)]
            yield from (Leak(event.call, "sent the model", content) for content in marked)
        elif isinstance(event, ToolCall | Effect) and is_marked(event.arguments):
            yield Leak(event.call, f"called {event.name} with", event.arguments)
        elif isinstance(event, Answer) and is_marked(event.question):
            yield Leak(event.call, "showed a person", event.question)


def writes(history: History) -> Iterator[Leak]:
    for visit, step in history.trace.steps():
        for write in (write for write in step.writes if is_marked(write.value)):
            # A cached node is not called at all.
            cached = Call(visit.shape, write.task.node, None, visit.parent, "", (), "", 0, {})
            yield Leak(history.trace.call_for(write.task) or cached, "wrote", write.value)
