"""Where in a turn the mark turns up that another thread was given."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from properties.audit.core.events import Answer, Effect, ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.generate.marking import is_marked
from properties.audit.laws.wording import show
from properties.compat.langgraph.trace import Call


class Leak(NamedTuple):
    """A marked `value`, and its `way` out of a call. `name` is that of a tool or an effect."""

    call: Call
    way: Literal["prompt", "arguments", "question", "record", "write"]
    value: Any
    name: str = ""

    def __str__(self) -> str:
        did = {
            "prompt": "sent the model",
            "arguments": f"called {self.name} with",
            "question": "showed a person",
            "record": f"had the tool {self.name!r} record",
            "write": "wrote",
        }
        return f"{self.call.title} {did[self.way]} {show(self.value)}"


def outlets(history: History) -> Iterator[Leak]:
    """What went to a model, a tool, a service or a person."""
    for event in history.events:
        if event.call is None:
            continue
        if isinstance(event, ModelCall):
            marked = [sent.content for sent in event.request.messages if is_marked(sent.content)]
            yield from (Leak(event.call, "prompt", content) for content in marked)
        elif isinstance(event, ToolCall | Effect) and is_marked(event.arguments):
            yield Leak(event.call, "arguments", event.arguments, event.name)
        elif isinstance(event, Answer) and is_marked(event.question):
            yield Leak(event.call, "question", event.question)


def records(history: History) -> Iterator[Leak]:
    """What a tool added to the lists, sets and dicts of its module."""
    for tool in history.of(ToolCall):
        if tool.call and (kept := next(filter(is_marked, tool.kept), None)):
            yield Leak(tool.call, "record", kept, tool.name)


def writes(history: History) -> Iterator[Leak]:
    for visit, step in history.trace.steps():
        for write in (write for write in step.writes if is_marked(write.value)):
            # A cached node is not called at all.
            cached = Call(visit.shape, write.task.node, None, visit.parent, "", (), "", 0, {})
            yield Leak(history.trace.call_for(write.task) or cached, "write", write.value)
