"""The record of what the stand-ins did in one run."""

from dataclasses import dataclass, field
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from properties.safe_values import jsonable

CALL_ID_PREFIX = "call_gen_"


@dataclass(frozen=True)
class ModelCall:
    """One question to a model. `node` is a path such as `team/agent`, or empty outside a graph."""

    node: str
    prompt: tuple[BaseMessage, ...]
    reply: AIMessage


@dataclass(frozen=True)
class ToolCall:
    """One use of a tool that did not end in a pause. A "control" tool only steers the graph."""

    name: str
    arguments: dict[str, Any]
    call_id: str | None
    node: str
    mode: Literal["stub", "real", "control"]
    result: Any = None
    error: str | None = None


@dataclass(frozen=True)
class Unanswered:
    """A tool call that `node` sent back to a model without its result."""

    node: str
    tool: str
    call_id: str


@dataclass
class Play:
    """What happened in one run, in order."""

    events: list[ModelCall | ToolCall] = field(default_factory=list)
    kept_looping: bool = False
    gave_up: str | None = None

    @property
    def model_calls(self) -> list[ModelCall]:
        return [event for event in self.events if isinstance(event, ModelCall)]

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [event for event in self.events if isinstance(event, ToolCall)]

    @property
    def effects(self) -> list[ToolCall]:
        """The tool calls that act on the world, or would have."""
        return [call for call in self.tool_calls if call.mode != "control"]

    def conversation(self) -> list[dict[str, Any]]:
        """Each reply, with the last message that it answers, and each tool's result."""
        return [_readable(event) for event in self.events]

    def unanswered(self) -> list[Unanswered]:
        """Generated tool calls that a later prompt holds without a result straight after."""
        found: dict[str, Unanswered] = {}
        for call in self.model_calls:
            for call_id, tool in _left_open(call.prompt).items():
                # Calls that came with the input are not the graph's doing.
                if call_id.startswith(CALL_ID_PREFIX):
                    found.setdefault(call_id, Unanswered(call.node, tool, call_id))
        return list(found.values())


def _left_open(prompt: tuple[BaseMessage, ...]) -> dict[str, str]:
    missed: dict[str, str] = {}
    waiting: dict[str, str] = {}
    for message in prompt:
        if isinstance(message, ToolMessage):
            waiting.pop(message.tool_call_id, None)
            continue
        if isinstance(message, AIMessage):
            missed |= waiting
            waiting = {call["id"] or "": call["name"] for call in message.tool_calls}
            continue
        # Anthropic's own form: results as blocks of the user's next message.
        for block in message.content:
            if isinstance(block, dict):
                waiting.pop(block.get("tool_use_id", ""), None)
        missed |= waiting
        waiting = {}
    return missed | waiting


def _readable(event: ModelCall | ToolCall) -> dict[str, Any]:
    entry: dict[str, Any] = {"node": event.node}
    if isinstance(event, ToolCall):
        entry |= {"tool": event.name, "args": event.arguments, "mode": event.mode}
        entry |= {"raised": event.error} if event.error else {"returned": event.result}
    else:
        entry["asked"] = event.prompt[-1].content if event.prompt else ""
        if calls := event.reply.tool_calls:
            entry["tool_calls"] = [{"name": call["name"], "args": call["args"]} for call in calls]
        if event.reply.content or not calls:
            entry["replied"] = event.reply.content
    return {key: jsonable(value) for key, value in entry.items()}
