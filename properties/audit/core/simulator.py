"""The engine's side of the stand-ins: it holds their `Run`, and calls their hooks."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from properties.audit import source
from properties.audit.core.knowledge import Knowledge
from properties.audit.core.options import Options
from properties.audit.core.process import Process
from properties.audit.core.recording import Recording
from properties.audit.core.run import Hooks, Run
from properties.audit.core.trouble import own_work
from properties.audit.instrument.instrumenter import Instrumenter
from properties.audit.stand_ins.memory import Memory
from properties.safe_values import safe_repr


class Simulator:
    """`before_invoke` may replace the input of a start or a resume, and change its options.

    Each case runs within the user's `setup`.
    """

    def __init__(self, options: Options, process: Process) -> None:
        self.memory = Memory()
        self.instrumenter = Instrumenter(self._on_instrumenting)
        learnt = Knowledge(self.instrumenter.is_written)
        self.run = Run(options, process, learnt, on_connection=self._on_connection)
        self.hooks: list[Hooks] = []
        self.setup: Callable[[], AbstractContextManager[object]] | None = None
        self.before_invoke: Callable[[Any, dict[str, Any]], Any] = lambda value, _: value

    def begin(self, recording: Recording) -> None:
        """Put all back as the import left it. What that itself does is not recorded."""
        self.switch_to(Recording())
        self.memory.reset()
        for hooks in self.hooks:
            hooks.before_run()
        self.run.recording, self.run.must_restart = recording, False

    def switch_to(self, recording: Recording) -> None:
        self.run.recording = recording
        self.instrumenter.observer.switch_to(recording.observed)

    def end_import(self) -> None:
        self.run.is_import = False
        for hooks in self.hooks:
            hooks.after_import()

    @own_work
    def learn_from(self, error: BaseException) -> None:
        try:
            for hooks in self.hooks:
                hooks.after_error(error)
        except Exception as ours:
            ours.add_note(f"It was looking into {safe_repr(error)}, at {source.raised_at(error)}.")
            raise

    def on_call(self, name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        """The user's code has called a made-up object."""
        for hooks in self.hooks:
            hooks.on_call(name, arguments, options)

    def _on_connection(self, method: str | None) -> None:
        for hooks in self.hooks:
            hooks.on_connection(method)

    def _on_instrumenting(self) -> None:
        self.memory.follow(self.instrumenter.functions)
        self.run.must_restart = True
