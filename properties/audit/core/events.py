"""What the stand-ins record."""

from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.messages import AIMessage

from properties.compat.langchain.chat_models import Request
from properties.compat.langgraph.trace import Call


@dataclass(frozen=True, eq=False)
class Event:
    """`call` is the node or router in which it happened. A thread that a node starts has none."""

    call: Call | None

    @property
    def node(self) -> str:
        return self.call.path if self.call else ""


@dataclass(frozen=True, eq=False)
class ModelCall(Event):
    request: Request
    reply: AIMessage


@dataclass(frozen=True, eq=False)
class ToolCall(Event):
    """One use of a tool that did not end in a pause. A "control" tool only steers the graph."""

    name: str
    arguments: dict[str, Any]
    mode: Literal["stub", "real", "control"]
    result: Any = None
    error: str | None = None


@dataclass(frozen=True, eq=False)
class Effect(Event):
    """One call of a function that is declared to be an effect."""

    name: str
    arguments: Any
    location: str


@dataclass(frozen=True, eq=False)
class Answer(Event):
    """What a person said to a pause."""

    value: Any


@dataclass(frozen=True, eq=False)
class Connection(Event):
    """One that was blocked."""

    address: str
    location: str
