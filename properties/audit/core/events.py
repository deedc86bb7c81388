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
    """The form of a reply is `guessed` if no schema gave it."""

    request: Request
    reply: AIMessage
    guessed: bool = False


@dataclass(frozen=True, eq=False)
class ToolCall(Event):
    """One use of a tool that did not end in a pause, or of a service.

    A "control" tool only steers the graph. A service's answer is made up, or "given" by `--stub`.
    """

    name: str
    arguments: dict[str, Any]
    mode: Literal["stub", "real", "control", "service", "given"]
    result: Any = None
    error: str | None = None


@dataclass(frozen=True, eq=False)
class Effect(Event):
    """One change to the world: a write, a command, a message, or a call that is declared one."""

    name: str
    arguments: Any
    location: str


@dataclass(frozen=True, eq=False)
class Answer(Event):
    """What a person said to a pause. Its form is `guessed` if nothing declared one."""

    value: Any
    guessed: bool = False


@dataclass(frozen=True, eq=False)
class Edit(Event):
    """What a person changed in the state at a breakpoint."""

    update: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Connection(Event):
    """One that was blocked. `caller` is the function to stub."""

    address: str
    location: str
    caller: str
