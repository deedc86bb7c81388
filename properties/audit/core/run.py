"""What a stand-in gets from the engine, a `Run`, and what it gives back, its `Hooks`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from properties.audit.core.case import Site
from properties.audit.core.knowledge import Knowledge
from properties.audit.core.options import Options
from properties.audit.core.process import Process
from properties.audit.core.recording import Recording
from properties.audit.generate.watching import Watch
from properties.compat.hypothesis import Sample
from properties.compat.langgraph.trace import Call


@dataclass(frozen=True, kw_only=True)
class Hooks:
    """When a stand-in that keeps state wants to be called. It yields them as it is installed."""

    after_import: Callable[[], None] = lambda: None
    before_run: Callable[[], None] = lambda: None
    after_error: Callable[[BaseException], None] = lambda error: None
    on_connection: Callable[[str | None], None] = lambda method: None
    on_call: Callable[[str, tuple[Any, ...], dict[str, Any]], None] = lambda *_: None


@dataclass(frozen=True, kw_only=True)
class Script:
    """What was said elsewhere, as in a stored thread. It comes before anything that is drawn.

    `answer` gets a call and its question. `reply` gets a site, a request and a test of a reply.
    """

    answer: Callable[[Call, Any], Sample | None] = lambda *_: None
    reply: Callable[[Site, Any, Callable[[Any], bool]], Sample | None] = lambda *_: None


@dataclass(eq=False)
class Run:
    """The run in progress, which at first `is_import`. A stand-in sets only `must_restart`.

    Stand-ins stay installed from run to run, so one object serves them all. `recording` is the
    turn in progress. It is no context variable, since a node's own threads would not inherit one.
    """

    options: Options
    process: Process
    learnt: Knowledge
    recording: Recording = field(default_factory=Recording)
    script: Script = field(default_factory=Script)
    on_connection: Callable[[str | None], None] = lambda method: None
    is_import: bool = True
    must_restart: bool = False
    settings_of_factory: dict[str, Any] = field(default_factory=dict)
    """The `configurable` that a served factory was given, and that its graph may have kept."""

    def watching(self) -> Watch:
        return self.recording.watch
