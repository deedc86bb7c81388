"""One version of a graph, which goes on with a stored thread or starts a new one like it."""

import contextlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

from hypothesis.errors import Unsatisfiable
from langgraph.types import Command

from properties.audit.core import case as cases
from properties.audit.core.case import Case, Site, turn_name
from properties.audit.core.history import History
from properties.audit.core.run import Script
from properties.audit.core.runner import Runner
from properties.audit.generate.calibration import calibrate, learn
from properties.audit.generate.input_space import InputSpace
from properties.audit.generate.json_form import typed
from properties.audit.upgrade import questions
from properties.audit.upgrade.callers import adapted
from properties.audit.upgrade.outcome import Outcome
from properties.audit.upgrade.parts import Parts
from properties.audit.upgrade.questions import Answers, Exchange
from properties.audit.upgrade.rests import Rest
from properties.compat.langgraph import storage
from properties.compat.langgraph.stored_threads import as_callers_resume
from properties.compat.langgraph.trace import Call
from properties.errors import UsageError

_MOST_LESSONS = 10


class _StoringRunner(Runner):
    """Each run goes through storage, and has the memory of a process that has just begun."""

    how: dict[str, Any]

    def attempt(self, case: Case, **how: Any) -> History:
        return super().attempt(case, **{"stored": True, "calm": True, **self.how, **how})


class Version:
    """`renamed` has this version's name for the keys that a case has under another.

    A `repeat` above 0 gives `random` other seeds.
    """

    def __init__(self, runner: Runner, space: InputSpace) -> None:
        self.runner = _StoringRunner(runner.tracer, runner.simulator, runner.loop, runner.home)
        self.runner.how = {}
        self.parts = Parts.of(runner.graph, space, runner.home)
        self.renamed: dict[str, str] | None = None
        self._space = space
        self._unfit: dict[bool, tuple[Site, ...]] = {}

    def described(self) -> Parts:
        return self.parts

    def succeed(self, renamed: dict[str, str]) -> None:
        """From now on its cases are another version's, so it has to know what its callers pass."""
        self.renamed = renamed
        with contextlib.suppress(Unsatisfiable, UsageError):
            calibrate(self._space, self.runner.informed)

    def resumed(self, rest: Rest, repeat: int = 0) -> Outcome:
        """The rest of the thread's turn, or the next turn of one that had ended."""
        return self._outcome(rest, repeat, is_resumed=True)

    def started_anew(self, rest: Rest, repeat: int = 0) -> Outcome:
        """The whole of that turn, in a thread that only this version has run."""
        return self._outcome(rest, repeat, is_resumed=False)

    def _outcome(self, rest: Rest, repeat: int, *, is_resumed: bool) -> Outcome:
        self.runner.how = {"repeat": repeat, "skipped": rest.turn if is_resumed else 0}
        # Only a first run replaces a reply that no longer fits, so its repeats go without it.
        unfit = self._unfit.get(is_resumed, ()) if repeat else ()
        try:
            for _ in range(_MOST_LESSONS):
                with self._attending(rest, is_resumed=is_resumed) as heard:
                    history = self.runner.run(self._case(rest).without(*unfit))
                if is_resumed or self.renamed is None or not learn(self._space, history):
                    break
        except UsageError as error:
            return Outcome(ending="undecided", why=str(error).rstrip("."))
        finally:
            self.runner.how = {}
        self._unfit[is_resumed] = unfit or history.unfit
        calls = set(history.trace.calls)
        return Outcome.of(history, [(call, each) for call, each in heard if call in calls])

    def _case(self, rest: Rest) -> Case:
        graph, case = self.runner.graph, rest.case
        if self.renamed is not None:
            case = adapted(case, graph, self._space, self.renamed)
        return cases.from_json(case, graph)

    @contextlib.contextmanager
    def _attending(self, rest: Rest, *, is_resumed: bool) -> Iterator[list[tuple[Call, Exchange]]]:
        """Be the thread's caller, and note each question."""
        simulator, heard = self.runner.simulator, list[tuple[Call, Exchange]]()

        def before_invoke(value: Any, options: dict[str, Any]) -> Any:
            trace = self.runner.recording.trace
            if is_resumed:
                options["config"]["configurable"]["thread_id"] = rest.thread.id
            if trace.resumes:
                return as_callers_resume(value)
            [given] = (each for n, each in enumerate(rest.answers) if turn_name(n) == trace.turn)
            simulator.run.script = Script(answer=Answers(given, rest.answered * is_resumed).to)
            return self._restored(rest, value) if is_resumed else value

        with (
            mock.patch.object(simulator, "before_invoke", before_invoke),
            mock.patch.object(simulator.run, "script", simulator.run.script),
            questions.overheard(lambda *each: heard.append(each)),
        ):
            yield heard

    def _restored(self, rest: Rest, next_input: Any) -> Any:
        """Put the thread in place, and give what its caller sends."""
        graph, setup = self.runner.graph, self.runner.tracer.setup
        setup.saver = rest.thread.saver(storage.serializer(graph.graph))
        setup.trace.numbered.update({name: dict(tasks) for name, tasks in rest.numbered.items()})
        if rest.at_end:
            return next_input
        if rest.resume is not None:
            return Command(resume=rest.resume)
        edits = {key: each for key, each in (rest.update or {}).items() if key in graph.keys}
        update = {key: typed(graph.type_of(key), key, each) for key, each in edits.items()}
        return Command(update=update) if update else None
