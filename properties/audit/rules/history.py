"""What a rule is shown. All of it is public, and each rule gets a copy of its own."""

from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage


@dataclass(frozen=True, kw_only=True)
class Effect:
    """A call of a tool or of a function named in `effects`, or a write to a file or a service.

    A tool's `args` are a dict, and it has a `result` or an `error`. Other `args` are a list, which
    ends with a dict if there were keywords. `answers_before` are those of its turn until then.
    """

    name: str
    args: Any
    node: str
    result: Any = None
    error: str | None = None
    answers_before: list[Any] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class ModelCall:
    """The `messages` that a node sent to a model, and its `reply`."""

    node: str
    messages: list[BaseMessage]
    reply: AIMessage


@dataclass(frozen=True, kw_only=True)
class Pause:
    """What a person was shown, and their `answer`. An open question has none."""

    payload: Any
    answer: Any = None


@dataclass(frozen=True, kw_only=True)
class Request:
    """An HTTP request to any server but a model's. `json` is its body, if that is JSON.

    `error` says what the audit made go wrong with it.
    """

    method: str
    url: str
    json: Any = None
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class StoreUse:
    """A "get", "search", "put" or "delete". A search's `value` is the list of those it found."""

    operation: str
    namespace: tuple[str, ...]
    key: str | None = None
    value: Any = None


class StoreUses(list[StoreUse]):
    """A turn's reads and writes of the store, in order."""

    @property
    def reads(self) -> list[StoreUse]:
        return [use for use in self if use.operation in ("get", "search")]

    @property
    def writes(self) -> list[StoreUse]:
        return [use for use in self if use.operation in ("put", "delete")]


@dataclass(frozen=True, kw_only=True)
class Turn:
    """One input, and all that followed until the graph gave its `result`, pauses included.

    `nodes` has a path, such as "team/search", for each run of a node. `answers` are what pauses
    were answered with, and `injected` names what the audit made go wrong. Each is in order. A turn
    that has not `finished` has no result, and may have an `error`. `context` is as the graph got
    it, and `thread` is the id of its thread.
    """

    input: Any
    result: Any
    nodes: list[str] = field(default_factory=list)
    answers: list[Any] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    model_calls: list[ModelCall] = field(default_factory=list)
    injected: list[str] = field(default_factory=list)
    finished: bool = True
    error: BaseException | None = None
    context: Any = None
    thread: str = ""
    pauses: list[Pause] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    store: StoreUses = field(default_factory=StoreUses)


@dataclass(frozen=True)
class History:
    """A thread so far, oldest turn first. Its properties join the lists of its turns.

    `others` are the turns of other threads that have run on the same store, databases and process.
    """

    turns: list[Turn]
    others: list[Turn] = field(default_factory=list)

    @property
    def nodes(self) -> list[str]:
        return [each for turn in self.turns for each in turn.nodes]

    @property
    def answers(self) -> list[Any]:
        return [each for turn in self.turns for each in turn.answers]

    @property
    def effects(self) -> list[Effect]:
        return [each for turn in self.turns for each in turn.effects]

    @property
    def pauses(self) -> list[Pause]:
        return [each for turn in self.turns for each in turn.pauses]

    @property
    def requests(self) -> list[Request]:
        return [each for turn in self.turns for each in turn.requests]

    @property
    def model_calls(self) -> list[ModelCall]:
        return [each for turn in self.turns for each in turn.model_calls]
