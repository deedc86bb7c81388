"""How a caller goes on with a conversation."""

import functools
from dataclasses import replace
from typing import Annotated, Any

from langchain_core.messages import BaseMessage

from properties.audit.generate.from_type import holds_messages
from properties.audit.generate.input_space import Start
from properties.audit.generate.list_kinds import annotation_of
from properties.compat.langgraph import storage
from properties.compat.langgraph.shape import ROOT, Shape
from properties.sameness import fields, snapshot


def conversation_key(graph: Shape) -> str | None:
    return _conversation_key(graph, *graph.list_kinds.items())


@functools.lru_cache(maxsize=64)
def _conversation_key(graph: Shape, *_learnt: object) -> str | None:
    keys = [key for key in graph.keys if holds_conversation(graph, key)]
    return "messages" if "messages" in keys else next(iter(keys), None)


def takes_messages(graph: Shape) -> bool:
    return conversation_key(graph) in graph.keys_of(graph.input_schema)


def messages_in(graph: Shape, state: Any, *, single: bool = False) -> list[Any] | None:
    """An update may hold a `single` message in place of a list."""
    key = conversation_key(graph)
    held = state if key == ROOT else (fields(state) or {}).get(key)
    return held if isinstance(held, list) else [held] if single and held else None


def last_message_only(graph: Shape, start: Start) -> Start:
    if not (held := messages_in(graph, start.input)):
        return start
    is_object = isinstance(held[-1], BaseMessage)
    # With the id of an earlier turn's message, it would take that one's place.
    last = held[-1].model_copy(update={"id": None}) if is_object else held[-1]
    return replace(start, input=with_messages(graph, start.input, [last]))


def handed_back(graph: Shape, value: Any, result: Any) -> Any:
    """With no checkpointer, the caller puts the last result's messages before the new ones."""
    old, new = messages_in(graph, result), messages_in(graph, value)
    return with_messages(graph, value, [*snapshot(old), *new]) if old and new else value


def with_messages(graph: Shape, value: Any, messages: list[Any]) -> Any:
    key = conversation_key(graph)
    return messages if key == ROOT else {**(fields(value) or {}), key: messages}


def holds_conversation(graph: Shape, key: str) -> bool:
    kind, reducer = annotation_of(graph, key, graph.type_of(key)), graph.reducers.get(key)
    return holds_messages(Annotated[kind, reducer] if reducer else kind, key)


def has_threads(graph: Shape) -> bool:
    """Without a checkpointer, only a conversation can be handed from one turn to the next."""
    handed = takes_messages(graph) and conversation_key(graph) in graph.outputs
    return handed or storage.has_checkpointer(graph.graph)


def text_of(message: BaseMessage) -> str:
    """A message's text, whether it is a string or blocks."""
    blocks = [message.content] if isinstance(message.content, str) else message.content
    return "\n".join(
        part if isinstance(part, str) else str(part.get("text", "")) for part in blocks
    )


def is_conversation(items: list[Any]) -> bool:
    """Whether a list in JSON ends in a message."""
    return bool(items) and isinstance(items[-1], dict) and items[-1].keys() >= {"role", "content"}
