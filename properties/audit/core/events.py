"""What the stand-ins record."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.messages import AIMessage

from properties.compat.langchain.chat_models import Request
from properties.compat.langgraph.trace import Call


@dataclass(eq=False)
class Event:
    """`call` is the node or router in which it happened. A thread that a node starts has none."""

    call: Call | None

    @property
    def node(self) -> str:
        return self.call.path if self.call else ""


@dataclass(frozen=True)
class Refusal:
    """Why a model's client would not send a call. It `is_certain` if no value had a say in that."""

    reason: str
    is_certain: bool


@dataclass(eq=False)
class ModelCall(Event):
    """The form of a reply is `guessed` if no schema gave it. A `refusal` does not stop the run."""

    request: Request
    reply: AIMessage
    guessed: bool = False
    site: str = ""
    refusal: Refusal | None = None


@dataclass(eq=False)
class Instructions(Event):
    """The system prompt of a request on its way through an agent's middleware."""

    text: str
    location: str


@dataclass(eq=False)
class ToolCall(Event):
    """One use of a tool that did not end in a pause, or of a service.

    A service's answer is made up, or "given" by `--stub`. A tool that ran `has_acted` if it had
    `effects` or changed what the user's code keeps in memory. A stub is taken to have acted.
    The `fingerprint` of a request stands for all that it sent. `kept` has the items that a tool
    added to the lists, sets and dicts of its module.
    """

    name: str
    arguments: dict[str, Any]
    mode: Literal["stub", "real", "service", "given"]
    result: Any = None
    error: str | None = None
    id: str | None = None
    site: str = ""
    is_own: bool = False
    raised: BaseException | None = None
    has_acted: bool = False
    effects: tuple["Effect", ...] = ()
    fingerprint: int = 0
    kept: tuple[Any, ...] = ()


@dataclass(eq=False)
class Uninjected(Event):
    """An argument that a tool may expect from the graph: one with no `value`, or a dict.

    It `is_state` if it is annotated with a schema of the graph's.
    """

    tool: str
    argument: str
    value: Any
    location: str
    is_state: bool = False


@dataclass(eq=False)
class Effect(Event):
    """One change to the world: a write, a command, a message, or a call that is declared one.

    A request has an `answer`. If that `is_read`, it may be a search, which changes nothing.
    Repeats with the same `key` happen once. A client's call `is_opaque` if nothing shows what it
    does: it may add to a queue, overwrite a value, or only log in.
    """

    name: str
    arguments: Any
    location: str
    answer: ToolCall | None = None
    is_read: bool = False
    key: str | None = None
    is_opaque: bool = False

    @property
    def is_write(self) -> bool:
        """Whether it is known to change something, whatever comes back."""
        return self.answer is None and not self.is_opaque


@dataclass(eq=False)
class HttpRequest(Event):
    """A request to any server but a model's. `error` says what the audit made go wrong with it."""

    method: str
    url: str
    json: Any
    error: str | None = None


@dataclass(eq=False)
class StoreUse(Event):
    """One read or write of the store.

    `value` is what was put or got, or the list of values that a search found. `how` has the other
    arguments of a search.
    """

    operation: Literal["get", "search", "put", "delete"]
    namespace: tuple[str, ...]
    key: str | None
    value: Any
    how: dict[str, Any]

    @property
    def is_read(self) -> bool:
        return self.operation in ("get", "search")


@dataclass(eq=False)
class Question(Event):
    """A call of `interrupt()` that had no answer yet."""

    location: str


@dataclass(eq=False)
class Answer(Event):
    """What a person said to a pause. Its form is `guessed` if nothing declared one.

    `others` gives the answers that the pause at `site` would have taken as well. It `is_choice`
    if the pause listed them.
    """

    value: Any
    guessed: bool = False
    site: str = ""
    question: Any = None
    others: Callable[[], list[Any]] = list
    is_choice: bool = False

    @property
    def is_edit(self) -> bool:
        """Whether it brings arguments in place of the model's."""
        parts = self.value if isinstance(self.value, list) else [self.value]
        return any(isinstance(each, dict) and each.get("type") == "edit" for each in parts)


@dataclass(eq=False)
class Edit(Event):
    """What a person changed in the state at a breakpoint, which may be nothing."""

    update: dict[str, Any]


@dataclass(eq=False)
class Connection(Event):
    """One that was blocked. `caller` is the function to stub."""

    address: str
    location: str
    caller: str


@dataclass(eq=False)
class InjectedFault(Event):
    """Something that the audit made go wrong. What a `unlikely` one leads to is hardening.

    `error` is what was raised for it, so many `times`. `others` are the events of the other thread.
    """

    name: str
    site: str
    unlikely: bool
    detail: str = ""
    error: BaseException | None = None
    times: int = 0
    others: tuple[Event, ...] = ()


@dataclass(eq=False)
class Blocking(Event):
    """A wait for `what` on the thread of the event loop."""

    what: str
    location: str
