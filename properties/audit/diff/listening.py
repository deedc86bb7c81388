"""Listen in on the stand-ins: what each is asked, and the effects that no law of an audit needs."""

import contextlib
import zlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from unittest import mock
from urllib.parse import parse_qsl, urlsplit
from weakref import WeakKeyDictionary

from langchain_core.callbacks import AsyncCallbackManager, CallbackManager

from properties.audit.core.case import Site
from properties.audit.core.events import Event
from properties.audit.core.faults import OUTAGE
from properties.audit.core.observations import Statement
from properties.audit.core.recording import Recording
from properties.audit.core.run import Hooks, Run, Script
from properties.audit.core.runner import Runner
from properties.audit.diff.script import Asked, Prompter
from properties.audit.generate.json_form import fingerprint
from properties.audit.generate.uses import from_json
from properties.audit.stand_ins import client_effects, databases, http, models, services, statements
from properties.compat.hypothesis import Sample
from properties.compat.langchain.chat_models import Request
from properties.compat.langgraph.trace import Call, current_call
from properties.sameness import snapshot

_question = ContextVar[tuple[int | None, str | None]]("question", default=(None, None))


@dataclass(eq=False)
class Operation(Event):
    """A request or a statement. One that only reads may be repeated freely."""

    name: str
    arguments: Any
    is_read: bool


@dataclass(eq=False)
class Streamed(Event):
    """What the graph's code sent to whoever streams its run."""

    chunk: Any


@dataclass(eq=False)
class Unanswered(Event):
    """A try of a model that is down. The same `question` is the same call, tried again."""

    question: int | None


class Listener:
    """`asked` has the uses of stand-ins in the current run, which a `prompter` may answer.

    `statements` has those of each call, in the order in which they first ran.
    """

    def __init__(self, runner: Runner) -> None:
        self.asked: dict[Site, Asked] = {}
        self.prompter: Prompter | None = None
        self.statements = WeakKeyDictionary[Call, dict[Statement, None]]()
        self._runner = runner
        self._model_calls = 0

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        self._runner.simulator.hooks.append(Hooks(before_run=self._begin, on_call=self._called))
        self._runner.simulator.run.script = Script(answer=self._known_answer)
        self._runner.tracer.on_streamed = self._streamed
        wrappers: list[tuple[Any, str, Callable[..., Any]]] = [
            (Recording, "next_site", self._next_site),
            (Recording, "choose", self._choose),
            (models, "answer", self._model),
            (services, "answer", self._service),
            (http, "_respond", self._request),
            (databases.Databases, "_on_statement", self._sql),
            (statements, "record", self._sql_of_client),
            (CallbackManager, "on_custom_event", self._custom_event),
            (AsyncCallbackManager, "on_custom_event", self._custom_event),
        ]
        with contextlib.ExitStack() as stack:
            for owner, name, wrapper in wrappers:
                wrapped = _around(getattr(owner, name), wrapper)
                stack.enter_context(mock.patch.object(owner, name, wrapped))
            yield

    def _begin(self) -> None:
        self.asked = {}
        observer = self._runner.instrumenter.observer
        observer.on_statement = observer.on_statement or self._ran  # a debugger comes first
        if self.prompter:
            self.prompter.rewind()

    def _ran(self, statement: Statement) -> None:
        if call := current_call.get():
            self.statements.setdefault(call, {})[statement] = None

    def _known_answer(self, call: Call, question: Any) -> Sample | None:
        turn = self._runner.recording.trace.turn
        answers = self.prompter.answers.get(turn) if self.prompter else None
        return answers.to(call, question) if answers else None

    def _note(self, site: Site, name: str) -> None:
        if site not in self.asked:  # a node that is resumed or retried gets the same again
            call = current_call.get()
            self.asked[site] = Asked(site, call.path if call else "", name, *_question.get())
            if self.prompter:
                self.prompter.prepare(self.asked[site])

    def _next_site(self, original: Any, recording: Recording, name: str) -> Site:
        site: Site = original(recording, name)
        self._note(site, name)
        return site

    def _choose(self, original: Any, recording: Recording, site: Site, *how: Any) -> Any:
        if site.endswith("/edit"):  # at a breakpoint, so no node is running
            self._note(site, "edit")
        return original(recording, site, *how)

    def _model(self, original: Any, run: Run, request: Request, *more: Any) -> Any:
        self._model_calls += 1
        tools = [tool.name for tool in request.tools]
        forced = tools[0] if request.must_call and len(tools) == 1 else None
        said = [(message.type, message.content) for message in request.messages]
        with _asking(repr((said, forced is None and sorted(tools))), forced):
            try:
                return original(run, request, *more)
            finally:
                if run.recording.lasting(OUTAGE):
                    run.recording.record(Unanswered(current_call.get(), _question.get()[0]))

    def _service(self, original: Any, run: Run, name: str, *more: Any) -> Any:
        with _asking(fingerprint([name, more[0]])):
            return original(run, name, *more)

    def _request(
        self, original: Any, run: Run, method: str, url: object, sent: Any, *more: Any
    ) -> Any:
        text = sent.decode(errors="replace") if isinstance(sent, bytes) else sent
        arguments = {
            "url": http.bare_address(url),
            "query": sorted(parse_qsl(urlsplit(str(url)).query, keep_blank_values=True)),
            "body": (from_json(text) or text) if isinstance(text, str) else text,
        }
        arguments = {name: value for name, value in arguments.items() if value}
        model_calls, method = self._model_calls, method.upper()
        try:
            with _asking(fingerprint([method, arguments])):
                return original(run, method, url, sent, *more)
        finally:
            if self._model_calls == model_calls:  # or it went to a model
                self._record(f"{method} request", arguments, is_read=method in ("GET", "HEAD"))

    def _called(self, name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        """The object is one that a client has returned, such as a channel."""
        if data := client_effects.data_sent(name, arguments, options):
            self._record(f"call of {name}", data, is_read=True)

    def _sql(self, original: Any, owner: Any, copy: str, statement: str, on_disk: bool) -> None:
        original(owner, copy, statement, on_disk)
        if statements.is_write(statement):
            self._record("SQL statement", " ".join(statement.split()), is_read=False)

    def _sql_of_client(
        self, original: Any, recording: Recording, name: str, statement: str, *parameters: Any
    ) -> None:
        original(recording, name, statement, *parameters)
        if name == "SQL" and statements.is_write(statement):
            self._record("SQL statement", [" ".join(statement.split()), *parameters], is_read=False)

    def _custom_event(self, original: Any, owner: Any, name: str, data: Any, **more: Any) -> Any:
        self._streamed({"event": name, "data": data})
        return original(owner, name, data, **more)

    def _streamed(self, chunk: Any) -> None:
        self._runner.recording.record(Streamed(current_call.get(), snapshot(chunk)))

    def _record(self, name: str, arguments: Any, *, is_read: bool) -> None:
        operation = Operation(current_call.get(), name, snapshot(arguments), is_read)
        self._runner.recording.record(operation)


def _around(original: Any, wrapper: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **keywords: wrapper(original, *arguments, **keywords)


@contextlib.contextmanager
def _asking(question: str, forced: str | None = None) -> Iterator[None]:
    token = _question.set((zlib.crc32(ascii(question).encode()), forced))
    try:
        yield
    finally:
        _question.reset(token)
