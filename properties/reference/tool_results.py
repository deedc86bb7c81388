"""Which call each tool result answers. A diff leaves that out, with the ids that say it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage

from properties.audit.core.events import ModelCall
from properties.audit.core.history import History
from properties.audit.diff.behaviour import PROMPTS, Fact, Topic
from properties.sameness import fields

ANSWERED, FAILED = "answered calls", "failed calls"


def facts(history: History) -> dict[Topic, list[Fact]]:
    """A call is known by its number in the thread, or by its id if it came with the input."""
    found, numbers = defaultdict[Topic, list[Fact]](list), dict[Any, int]()
    for place, turn in enumerate(history.turns):
        asked = turn.of(ModelCall)
        for call in (made for said in asked for made in said.reply.tool_calls):
            numbers.setdefault(call["id"], len(numbers) + 1)
        sent = [said.request.messages for said in asked]
        for result in _results_in([turn.result, sent]):
            call_number = numbers.get(result.tool_call_id, result.tool_call_id)
            answer = Fact({"call": call_number, "content": result.content})
            found[Topic(place, PROMPTS, ANSWERED, is_set=True)].append(answer)
            if result.status == "error":
                found[Topic(place, PROMPTS, FAILED, is_set=True)].append(answer)
    return dict(found)


def _results_in(value: Any) -> Iterator[ToolMessage]:
    if isinstance(value, ToolMessage):
        yield value
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _results_in(part)
    elif not isinstance(value, BaseMessage):
        for part in (fields(value) or {}).values():
            yield from _results_in(part)
