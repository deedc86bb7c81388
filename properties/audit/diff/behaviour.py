"""What a thread did that can be observed, as plain data, and the steps in which it did so."""

import json
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from properties.audit.core.events import Answer, Effect, Event, ModelCall, StoreUse, ToolCall
from properties.audit.core.history import History
from properties.audit.core.results import DIFF_LAWS
from properties.audit.diff.listening import Operation, Streamed, Unanswered
from properties.audit.laws.places import of_call
from properties.audit.laws.wording import describe
from properties.audit.stand_ins.prompts import CALL_ID_PREFIX
from properties.audit.upgrade.outcome import plain
from properties.compat.langchain.chat_models import Request
from properties.compat.langgraph.supersteps import is_endless
from properties.compat.langgraph.trace import Call
from properties.sameness import fields

EFFECTS, PAUSES, OUTCOME, PROMPTS, COST = DIFF_LAWS
_STORE_USES = {
    "get": "read of the store",
    "search": "search of the store",
    **dict.fromkeys(("put", "delete"), "write to the store"),
}
ENDING, RESULT, ENDLESS = "ending", "result", "does not end"
STREAMED, TRIES = "streamed event", "tries of a model that is down"
MODEL_CALLS, REQUESTS, BREAKPOINTS = "model calls", "requests", "stops at a breakpoint"

_SQL = ("SQLite", "SQL")
_CALL_ID = re.compile(rf"(?<={re.escape(CALL_ID_PREFIX)})[0-9a-f]{{16}}")
_ADDRESS = re.compile(r"<[\w.<> ]+ at 0x[0-9a-fA-F]+>")


class Topic(NamedTuple):
    """What facts are about: a `name` such as an effect's, or the result's `key`.

    The facts of a topic that `is_set` are the same however often each comes.
    """

    turn: int
    law: str
    name: str
    key: str | None = None
    is_set: bool = False


class Fact(NamedTuple):
    """A value in JSON, with the number of the step that it came from."""

    value: Any
    step: int | None = None


@dataclass
class Behaviour:
    """`open_turns` has those that the search gave up on, each with the reason.

    `is_parallel` says that different nodes ran side by side, `read` has the keys that code looked
    up, and `ran` the lines that ran.
    """

    facts: dict[Topic, list[Fact]] = field(default_factory=dict)
    turns: int = 0
    open_turns: dict[int, str] = field(default_factory=dict)
    is_parallel: bool = False
    read: set[str] = field(default_factory=set)
    ran: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Step:
    """One call of a node or router: the `lines` that ran, and digests of what came in and out."""

    turn: int
    node: str
    is_router: bool
    location: str
    lines: tuple[int, ...]
    read: dict[str, int]
    written: dict[str, int]
    destinations: tuple[str, ...]


class Describer:
    """Puts values in JSON, less what follows from where a version lives or its nodes' names."""

    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = [json.dumps(name)[1:-1] for name in sorted(folders, key=len, reverse=True)]

    def value(self, value: Any) -> Any:
        text = _ADDRESS.sub("<object>", _CALL_ID.sub("", json.dumps(plain(value))))
        for folder in self._folders:
            text = text.replace(folder, ".")
        return json.loads(text)

    def behaviour(self, history: History, files: Mapping[str, Any]) -> Behaviour:
        """`files` has what the thread left in each file that it wrote."""
        facts = defaultdict[Topic, list[Fact]](list)
        whole = Behaviour(turns=len(history.turns))
        numbers = {call: number for number, (_, call) in enumerate(_calls(history))}
        for number, turn in enumerate(history.turns):
            for topic, value, call in _observed(turn, number, files):
                facts[topic].append(Fact(self.value(value), numbers[call] if call else None))
            if why := _why_open(turn):
                whole.open_turns[number] = why
            whole.is_parallel |= _is_parallel(turn)
            whole.read.update(read.key for read in turn.reads)
        whole.facts = dict(facts)
        return whole

    def steps(self, history: History, lines: Mapping[Call, Sequence[int]]) -> list[Step]:
        read = defaultdict(set)
        for turn in history.turns:
            for lookup in turn.reads:
                read[lookup.call].add(lookup.key)
        known: dict[int, int] = {}
        return [
            Step(
                turn=number,
                node=call.path,
                is_router=bool(call.router),
                location=of_call(call),
                lines=tuple(lines[call]),
                # A library's node shows no lookups, so it may have read anything.
                read=self._digests(
                    call.given, read[call] & call.given.keys() or set(call.given), known
                ),
                written=self._digests(call.updates, set(call.updates), known),
                destinations=tuple(map(str, call.destinations)),
            )
            for number, call in _calls(history)
        ]

    def _digests(
        self, values: Mapping[str, Any], keys: set[str], known: dict[int, int]
    ) -> dict[str, int]:
        named = sorted(values.keys() & keys, key=str)
        return {key: self._digest(values[key], known) for key in named}

    def _digest(self, value: Any, known: dict[int, int]) -> int:
        """`known` has digests by an object's id, since the steps of a run share its messages."""
        if isinstance(value, list | tuple):
            return zlib.crc32(repr([self._digest(item, known) for item in value]).encode())
        if id(value) not in known:
            known[id(value)] = zlib.crc32(json.dumps(self.value(value), sort_keys=True).encode())
        return known[id(value)]


def _calls(history: History) -> Iterator[tuple[int, Call]]:
    for number, turn in enumerate(history.turns):
        yield from ((number, call) for call in turn.trace.calls)


def _is_parallel(turn: History) -> bool:
    return any(len({task.node for task in step.tasks}) > 1 for _, step in turn.trace.steps())


def _why_open(turn: History) -> str | None:
    if turn.stuck == "breakpoint" or (is_endless(turn.error) and turn.faults):
        return "a loop went on for too long"
    return turn.undecided


def _observed(
    turn: History, number: int, files: Mapping[str, Any]
) -> Iterator[tuple[Topic, Any, Call | None]]:
    yield Topic(number, OUTCOME, ENDING), _ending(turn), turn.crashed
    if turn.completed:
        parts = fields(turn.result)
        if parts is None:
            yield Topic(number, OUTCOME, RESULT), turn.result, None
        writers = {key: call for call in turn.trace.calls for key in call.updates}
        for key, value in (parts or {}).items():
            if key != "__interrupt__":
                yield Topic(number, OUTCOME, RESULT, str(key)), value, writers.get(key)
    for event in turn.events:
        if observed := _of_event(event, number, files):
            yield *observed, event.call
    asking = {call.resumes for call in turn.trace.calls if call.pauses}
    if turn.graph.breakpoints and not turn.faults:
        stops = len(set(range(turn.trace.resumes)) - asking)
        yield Topic(number, PAUSES, BREAKPOINTS), stops, None
    if turn.abandoned:
        for call in turn.trace.calls:
            for pause in call.pauses or ():
                yield Topic(number, PAUSES, "open question", is_set=True), pause.value, call
    # With more tries, one version would outlast an outage that ends the other.
    if unanswered := turn.of(Unanswered):
        tries = Counter(attempt.question for attempt in unanswered)
        yield Topic(number, OUTCOME, TRIES), max(tries.values()), unanswered[0].call
    requests = [event for event in turn.of(Operation) if event.name.endswith("request")]
    yield Topic(number, COST, MODEL_CALLS), len(turn.of(ModelCall)), None
    yield Topic(number, COST, REQUESTS), len(requests), None


def _ending(turn: History) -> str:
    """Only an error that the user's code raises on purpose counts with its words."""
    if is_endless(turn.error):
        return ENDLESS
    if turn.error:
        return f"raises {describe(turn.error) if turn.is_deliberate else type(turn.error).__name__}"
    return "waits for a person" if turn.stuck or turn.abandoned else "ends"


def _of_event(event: Event, turn: int, files: Mapping[str, Any]) -> tuple[Topic, Any] | None:
    match event:
        case Operation():
            return Topic(turn, EFFECTS, event.name, is_set=event.is_read), event.arguments
        case StoreUse(operation=operation, namespace=namespace, key=key, is_read=is_read):
            said = {"namespace": namespace, **({"key": key} if key else event.how)}
            said |= {} if is_read else {"value": event.value}
            return Topic(turn, EFFECTS, _STORE_USES[operation], is_set=is_read), said
        case Effect(arguments=[str(path)]) if path in files:
            written = {"path": path, "content": files[path]}
            return Topic(turn, EFFECTS, "written file", is_set=True), written
        # Each request and statement is an `Operation` too.
        case Effect(is_opaque=False) if event.name not in _SQL and "://" not in event.name:
            name = f"call of {event.name}"
            return Topic(turn, EFFECTS, name, is_set=event.is_read), event.arguments
        case ToolCall() if (event.has_acted or event.mode != "real") and "://" not in event.name:
            is_read = not event.has_acted
            return Topic(turn, EFFECTS, f"call of {event.name}", is_set=is_read), event.arguments
        case Streamed():
            return Topic(turn, OUTCOME, STREAMED), event.chunk
        case Answer():
            return Topic(turn, PAUSES, "question to a person"), event.question
        case ModelCall():
            return Topic(turn, PROMPTS, "prompt", is_set=True), _prompt(event.request)
    return None


def _prompt(request: Request) -> dict[str, Any]:
    parts = {
        "messages": list(request.messages),
        "tools": {
            tool.name: {**tool.schema, "description": tool.description} for tool in request.tools
        },
        "must call": request.must_call,
        "output": request.output and request.output.schema,
        "settings": getattr(request.provider.model, "_identifying_params", None),
    }
    return {name: part for name, part in parts.items() if part}
