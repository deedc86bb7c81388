"""What came of a turn, as plain data, so that those of two versions can be compared."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, is_dataclass, replace
from enum import Enum
from typing import Any, Literal, NamedTuple

from langchain_core.messages import BaseMessage
from langgraph.graph import START
from pydantic import BaseModel, ValidationError

from properties.audit import syntax
from properties.audit.core.events import Effect, ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.generate.json_form import to_json
from properties.audit.laws.wording import describe, show
from properties.audit.search.story import story
from properties.audit.upgrade.questions import Exchange
from properties.compat.langgraph.trace import Call, Trace
from properties.sameness import fields

Ending = Literal["finished", "stuck", "crashed", "undecided"]

_DEEPEST = 6


class Fact(NamedTuple):
    """One thing that a turn did or left. `name` is a node's, a key's or an effect's."""

    kind: Literal["node", "value", "effect", "prompt"]
    name: str
    detail: str = ""
    within: str = ""


@dataclass(frozen=True, kw_only=True)
class Crash:
    """`anchor` names its place however lines move, and `keys` are those that the error names.

    `outline` is its `text` with no value in it.
    """

    kind: str
    text: str
    outline: str
    keys: tuple[str, ...]
    who: str
    location: str
    anchor: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """`nodes` are those that finished, in order, and `woken` those that a resume began with.

    `delivered` has the answers that it handed out before any new pause, and `asked` every
    question. `restored` is the state at its start and `state` that at its end, by the keys' paths.
    `objects` has the class of each object in the state, as nodes first got it. `tools` are those
    offered to a model, and `due` the calls that ran before any model was asked.
    """

    ending: Ending
    why: str = ""
    crash: Crash | None = None
    nodes: tuple[str, ...] = ()
    woken: tuple[str, ...] = ()
    delivered: tuple[Exchange, ...] = ()
    asked: tuple[Exchange, ...] = ()
    restored: dict[str, Any] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)
    objects: dict[tuple[str, str], str] = field(default_factory=dict)
    facts: Counter[Fact] = field(default_factory=Counter)
    tools: dict[str, Any] = field(default_factory=dict, compare=False)
    due: tuple[tuple[str, Any], ...] = ()
    story: tuple[dict[str, Any], ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, history: History, heard: Sequence[tuple[Call, Exchange]] = ()) -> "Outcome":
        trace, heard = history.trace, sorted(heard, key=lambda each: each[0].place)
        nodes = tuple(call.path for call in trace.calls if call.finished and not call.router)
        state = {v.path(key): plain(each) for v in trace.visits for key, each in v.final.items()}
        restored = {
            visit.path(key): plain(each)
            for visit in reversed(trace.visits)
            for key, each in (visit.steps[0].before if visit.steps else visit.final).items()
        }
        facts = Counter(Fact("node", path) for path in nodes) + Counter(_acts(history))
        for key in (key for key in history.graph.outputs if key in state):
            facts.update(Fact("value", key, *leaf) for leaf in leaves(state[key]))
        return cls(
            ending=_ending(history),
            why=history.undecided or (describe(history.error) if history.error else ""),
            crash=_crash(history),
            nodes=nodes,
            woken=_woken(trace),
            delivered=tuple(each for call, each in heard if each.is_answered and not call.resumes),
            asked=tuple(each for _, each in heard),
            restored=restored,
            state=state,
            objects=_objects(trace),
            facts=facts,
            tools={t.name: t.schema for e in history.of(ModelCall) for t in e.request.tools},
            due=tuple(_due(history)),
            story=story(history),
        )

    def without_values(self) -> "Outcome":
        """With no error's own words, which may hold any part of a real thread, in any form."""
        if not self.crash:
            return replace(self, why=self.why and "the run came to no end that can be judged")
        at = f" at {self.crash.location}" if self.crash.location else ""
        crash = replace(self.crash, text=self.crash.outline)
        return replace(self, why=f"{crash.text}{at}", crash=crash)

    @property
    def went_on(self) -> bool:
        return self.ending in ("finished", "stuck")


def plain(value: Any) -> Any:
    """In JSON, less the ids of tool calls, which follow from the names of nodes."""

    def stripped(each: Any) -> Any:
        if isinstance(each, dict):
            is_call = each.get("type") == "tool_call"
            dropped = {"tool_call_id", *["id"] * is_call}
            return {key: stripped(item) for key, item in each.items() if key not in dropped}
        return list(map(stripped, each)) if isinstance(each, list) else each

    return stripped(to_json(value, whole=True))


def leaves(value: Any, within: str = "") -> Iterator[tuple[str, str]]:
    """A value's parts, each with the way to it. A list's items count whole, in any order."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{within}[{key!r}]")
    else:
        for item in value if isinstance(value, list) else [value]:
            yield json.dumps(item, sort_keys=True), within


def _acts(history: History) -> Iterator[Fact]:
    for event in history.events:
        if isinstance(event, Effect | ToolCall):
            yield Fact("effect", event.name, json.dumps(plain(event.arguments), sort_keys=True))
    # Only a node's last prompt, since a new version may trim the earlier messages on purpose.
    for node, call in {each.node: each for each in history.of(ModelCall)}.items():
        said = {json.dumps(plain(message.content)): None for message in call.request.messages}
        yield from (Fact("prompt", node, each) for each in said)


def _due(history: History) -> Iterator[tuple[str, Any]]:
    for event in history.conversation:
        if isinstance(event, ModelCall):
            return
        if event.id and not event.error:
            yield event.name, plain(event.arguments)


def _ending(history: History) -> Ending:
    if history.undecided:
        return "undecided"
    return "crashed" if history.error else "stuck" if history.stuck else "finished"


def _crash(history: History) -> Crash | None:
    if not (error := history.error):
        return None
    text, keys = describe(error), error.args[:1] if isinstance(error, KeyError) else ()
    declared = {key for _, shape in history.graph.walk() for key in shape.keys}
    outline = type(error).__name__ + "".join(f": {key!r}" for key in keys if str(key) in declared)
    if isinstance(error, ValidationError):
        first, keys = error.errors()[0], tuple(k for e in error.errors() for k in e["loc"][:1])
        field = ".".join([error.title, *map(str, first["loc"])])
        given = f", not {show(first['input'])}" * (first["type"] != "missing" and bool(keys))
        text = f"ValidationError at {field}: {first['msg']}{given}"
        place = [error.title, *(str(key) for key in first["loc"][:1] if key in declared)]
        outline = f"ValidationError at {'.'.join(place)} ({first['type']})"
    return Crash(
        kind=type(error).__name__,
        text=text,
        outline=outline,
        keys=tuple(map(str, keys)),
        who=history.crashed.title if history.crashed else "the run",
        location=history.location,
        anchor=syntax.anchor(history.location) if history.location else (),
    )


def _woken(trace: Trace) -> tuple[str, ...]:
    """A graph that begins with its input is started, and not resumed."""
    started = [v.parent for v in trace.visits if v.steps and v.steps[0].tasks[0].node == START]
    calls = [call for call in trace.calls if not (call.router or call.resumes)]
    woken: list[Call] = []
    for call in calls:
        is_first = call.step == min(each.step for each in calls if each.parent is call.parent)
        if is_first and call.parent not in started and call.parent in (None, *woken):
            woken.append(call)
    return tuple({call.site: call.path for call in woken}.values())


def _objects(trace: Trace) -> dict[tuple[str, str], str]:
    found: dict[tuple[str, str], str] = {}
    for call in trace.calls:
        prefix = call.path.removesuffix(call.node)
        for key, value in call.given.items():
            for within, kind in _classes(value, "", _DEEPEST):
                found.setdefault((prefix + key, within), kind)
    return found


def _classes(value: Any, within: str, depth: int) -> Iterator[tuple[str, str]]:
    """Those that storage rebuilds by name. It is empty where there is plain data, or nothing."""
    is_object = isinstance(value, BaseModel | Enum) or is_dataclass(value)
    if isinstance(value, BaseMessage) or not depth:
        return
    yield within, f"{type(value).__module__}.{type(value).__name__}" if is_object else ""
    if isinstance(value, list | tuple):
        for item in value[:1]:
            yield from _classes(item, f"{within}[0]", depth - 1)
    elif isinstance(value, dict) or (is_object and not isinstance(value, Enum)):
        for name, item in (fields(value) or {}).items():
            yield from _classes(item, f"{within}[{name!r}]", depth - 1)
