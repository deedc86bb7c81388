"""Give a run the replies and answers of a stored thread, as it comes to need them.

They go by the node and by how often it has run in the turn, so a prompt can change freely. A
checkpoint holds what a node wrote, and not what its model said. A reply is therefore either a
message that the node stored, or is worked out from the values that it stored.
"""

import contextlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from unittest import mock

from langchain_core.messages import AIMessage, BaseMessage

from properties.audit.core.case import Case, Site, real_answers_of, turn_name
from properties.audit.core.events import Answer, ModelCall
from properties.audit.core.history import History
from properties.audit.core.run import Script
from properties.audit.core.runner import Runner
from properties.audit.generate.conversation import holds_conversation
from properties.audit.generate.from_schema import NoValidValue, is_valid, value_for
from properties.audit.generate.json_form import scalars_in, to_json, typed
from properties.audit.generate.parts import first
from properties.compat.hypothesis import Sample
from properties.compat.langchain.chat_models import NamedSchema, Request
from properties.compat.langgraph.shape import Shape
from properties.compat.langgraph.stored_turns import StoredTask, StoredTurn
from properties.compat.langgraph.trace import Call, current_call

Reply = dict[str, Any]

_MOST_RUNS = 4


@dataclass(frozen=True, eq=False)
class _Step:
    """A stored run of a node, in JSON.

    `replies` are the messages that a model has surely sent. `texts` may be a model's, the
    likeliest first. `values` are its other writes, and `routes` the nodes that it led to.
    """

    path: str | None
    replies: list[Reply]
    texts: list[str]
    values: dict[str, Any]
    routes: list[str]
    answers: list[Any]


class Recorded:
    """What was said in the turns of one stored thread."""

    def __init__(self, runner: Runner, turns: Sequence[StoredTurn]) -> None:
        self._runner = runner
        self._known = set[object]()
        self._steps = {turn_name(n): self._steps_of(turn) for n, turn in enumerate(turns)}
        self._guessed: dict[Site, str] = {}
        self._wrong = set[Site]()
        self._may_guess = True
        self._unanswered = set[str]()
        self._recording: object = None
        self._used = Counter[tuple[_Step, str]]()

    def added_to(self, case: Case) -> Case:
        """The case of a run that got them. A text that its node did not store was no reply."""
        case = case.with_values({real_answers_of(turn): False for turn in case.turns})
        script = Script(answer=self._answer, reply=self._reply)
        with mock.patch.object(self._runner.simulator.run, "script", script):
            for _ in range(_MOST_RUNS):
                history = self._runner.run(case)
                if not (wrong := set(self._not_stored(history)) - self._wrong):
                    break
                self._wrong |= wrong
            else:
                self._may_guess = False
                history = self._runner.run(case)
        answered = {turn.trace.turn for turn in history.turns if _paused_only(turn)}
        real = answered - self._unanswered
        return history.case.with_values({real_answers_of(turn): True for turn in real})

    def _not_stored(self, history: History) -> Iterator[Site]:
        for turn in history.turns:
            for asked in turn.of(ModelCall):
                # A node that pauses returns in a later call.
                calls = (c for c in turn.trace.calls if asked.call and c.site == asked.call.site)
                written = scalars_in([to_json(call.returned, whole=True) for call in calls])
                if asked.site in self._guessed and self._guessed[asked.site] not in written:
                    yield asked.site

    def _reply(self, site: Site, request: Request, fits: Callable[[Reply], bool]) -> Sample | None:
        if (call := current_call.get()) is None:
            return None
        own, others = self._steps_for(call)
        for step in () if call.router else (*own, *others):
            for reply in step.replies[self._used[step, "replies"] :][:1]:
                if fits(reply):
                    self._used[step, "replies"] += 1
                    return Sample(reply)
        for step in own:
            if (structured := _structured(request, step)) and fits(structured):
                return Sample(structured)
            is_open = not (call.router or step.replies or site in self._wrong)
            for text in step.texts[:1] if is_open and self._may_guess else ():
                if fits({"content": text}):
                    self._guessed[site] = text
                    return Sample({"content": text})
        return None

    def _answer(self, call: Call, _: Any) -> Sample | None:
        own, others = self._steps_for(call)
        for step in () if self._runner.options.answers else (*own, *others):
            for answer in step.answers[self._used[step, "answers"] :][:1]:
                self._used[step, "answers"] += 1
                return Sample(answer)
        self._unanswered.add(self._runner.recording.trace.turn)
        return None

    def _steps_for(self, call: Call) -> tuple[list[_Step], list[_Step]]:
        """The call's own step, or else those that may be its own under another name."""
        recording = self._runner.recording
        if recording is not self._recording:
            self._recording, self._used = recording, Counter()
        steps = self._steps.get(recording.trace.turn, [])
        runs = dict.fromkeys(c.task for c in recording.trace.calls if c.path == call.path)
        place = list(runs).index(call.task)
        if own := [step for step in steps if step.path == call.path][place : place + 1]:
            return own, []
        around = [None, *(outer.path for outer in call.lineage[1:])]
        return [], [step for step in steps if step.path in around]

    def _steps_of(self, turn: StoredTurn) -> list[_Step]:
        given = turn.input.items() if isinstance(turn.input, dict) else ()
        self._step(StoredTask(None, list(given), []))  # what a caller sends is no reply
        return [self._step(task) for task in turn.tasks]

    def _step(self, task: StoredTask) -> _Step:
        messages, values, routes = list[AIMessage](), {}, []
        for channel, value in task.writes:
            if found := _messages_in(self._runner.graph, channel, value):
                messages += self._new(found)
            elif channel.startswith("branch:"):
                routes.append(channel.rpartition(":")[2])
            else:
                values[channel] = to_json(value, whole=True)
        replies = [_as_reply(message) for message in messages if _is_from_a_model(message)]
        written = (text for text in scalars_in(values) if isinstance(text, str))
        texts = [*map(_text_of, reversed(messages)), *sorted(written, key=len, reverse=True)]
        answers = to_json(task.answers, whole=True)
        return _Step(task.path, replies, list(filter(None, texts)), values, routes, answers)

    def _new(self, messages: list[BaseMessage]) -> list[AIMessage]:
        """A node may write the whole conversation again, and a subgraph's node always does."""
        fresh = []
        for message in (message for message in messages if isinstance(message, AIMessage)):
            said = repr(_as_reply(message))
            if (message.id or (messages[1:] and said) or None) not in self._known:
                fresh.append(message)
            self._known |= {message.id or said, said}
        return fresh


def _paused_only(turn: History) -> bool:
    """Whether it had answers, and all were to pauses. What is typed in is not stored."""
    return bool(turn.of(Answer)) and all(answer.site for answer in turn.of(Answer))


def _messages_in(graph: Shape, channel: str, value: Any) -> list[BaseMessage]:
    def within(held: Any) -> list[BaseMessage]:
        items = held if isinstance(held, list | tuple) else [held]
        return [item for item in items if isinstance(item, BaseMessage)]

    if not within(value) and channel in graph.keys and holds_conversation(graph, channel):
        value = typed(list[BaseMessage], channel, value)
    return within(value)


def _is_from_a_model(message: AIMessage) -> bool:
    """A node's own code may have written any other."""
    return bool(message.tool_calls or message.response_metadata or message.usage_metadata)


def _as_reply(message: AIMessage) -> Reply:
    calls = [{"name": call["name"], "args": call["args"]} for call in message.tool_calls]
    reply: Reply = {"tool_calls": to_json(calls, whole=True)} if calls else {}
    text = _text_of(message)
    return reply | ({"content": text} if text or not calls else {})


def _text_of(message: AIMessage) -> str:
    blocks = message.content if isinstance(message.content, list) else [message.content]
    return "".join(b if isinstance(b, str) else str(b.get("text", "")) for b in blocks)


def _structured(request: Request, step: _Step) -> Reply | None:
    """The structured output that has the values which its node stored."""
    tools = request.tools if request.must_call and len(request.tools) == 1 else ()
    for form in filter(None, (*tools, request.output)):
        with contextlib.suppress(NoValidValue):
            if value := _filled(form, step):
                call = {"name": form.name, "args": value}
                return {"tool_calls": [call]} if tools else {"content": json.dumps(value)}
    return None


def _filled(form: NamedSchema, step: _Step) -> dict[str, Any] | None:
    """A field takes a stored value of its name, or one of its choices that was stored."""
    value, is_found = value_for(form, first), False
    records = [step.values, *(part for part in step.values.values() if isinstance(part, dict))]
    for name, schema in form.schema.get("properties", {}).items():
        named = [record[name] for record in reversed(records) if name in record]
        choices = schema.get("enum", ()) if isinstance(schema, dict) else ()
        chosen = [word for word in (*step.texts, *step.routes) if word in choices]
        for stored in (*named, *chosen):
            if is_valid(form, {**value, name: stored}):
                value, is_found = {**value, name: stored}, True
                break
    return value if is_found else None
