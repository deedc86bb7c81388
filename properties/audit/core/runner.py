"""Run a case through the graph, resuming its pauses, and give its history."""

import asyncio
import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from langgraph.errors import GraphRecursionError

from properties.audit.core import case as cases
from properties.audit.core.case import INPUT, Case
from properties.audit.core.events import Answer, Connection, ModelCall, ToolCall
from properties.audit.core.history import LONG_LIMIT, History
from properties.audit.core.recording import Environment, Recording
from properties.audit.generate.annotations import is_record
from properties.audit.generate.input_space import Start
from properties.audit.generate.json_form import to_json
from properties.audit.generate.uses import Use
from properties.audit.generate.watching import MADE_UP, Watch, handed_out
from properties.audit.stand_ins import edits, people
from properties.compat.hypothesis import Sample
from properties.compat.langgraph import driving, error_texts, storage
from properties.compat.langgraph.supersteps import Exploding
from properties.compat.langgraph.trace import Call
from properties.compat.langgraph.tracer import RunSetup, Tracer
from properties.isolation import heartbeat
from properties.isolation.guard import Hang, Stop
from properties.sameness import snapshot

_MAX_DETAILED_STEPS = 400
_MAX_QUESTIONS = 12
_LARGE_NUMBER = 200
_MAX_RESTARTS = 20
_MAX_TRIALS = 10


class Runner:
    """`endless` holds the loops that have been followed to `LONG_LIMIT` once.

    `home` is the user's line for a finding that has no other. `node_calls` measures work.
    """

    def __init__(
        self,
        tracer: Tracer,
        environment: Environment,
        loop: asyncio.Runner | None = None,
        home: str = "",
    ) -> None:
        self.tracer, self.environment, self.home = tracer, environment, home
        self.graph, self.options = tracer.root, environment.options
        self.loop = loop or asyncio.Runner()
        self.endless: set[frozenset[str]] = set()
        self.node_calls = 0
        self._watched: set[object] = set()
        self._pauses = self._async = False

    def run(self, case: Case) -> History:
        """The run that the laws judge. A loop is followed far enough to tell whether it ends."""
        history = self.informed(case)
        if not isinstance(history.error, GraphRecursionError | Exploding):
            return history
        own_limit = history.limit == self.graph.recursion_limit
        if self.environment.recording.kept_looping or (own_limit and history.of(ModelCall)):
            return replace(history, undecided="no generated reply of the model ended a loop")
        if any(each.node in history.looping_nodes for each in history.served):
            return replace(history, undecided="no made-up answer of a service ended a loop")
        if isinstance(history.error, Exploding):
            return replace(history, undecided="the state multiplied at each turn of a loop")
        if not own_limit and (loop := frozenset(history.looping_nodes)) not in self.endless:
            long = self.attempt(case, limit=LONG_LIMIT, detailed=False)
            if not isinstance(long.error, GraphRecursionError | Exploding):
                brief = len(long.trace.calls) <= _MAX_DETAILED_STEPS
                return self.attempt(case, limit=LONG_LIMIT) if brief else long
            if _holds_large_number(to_json(case.start.input)):
                why = f"a large number kept a loop going for {LONG_LIMIT} supersteps"
                return replace(history, undecided=why)
            self.endless.add(loop)
        return history

    def informed(self, case: Case) -> History:
        """One run. On a new path, trial runs first learn how its made-up values are used."""
        history = self.attempt(case)
        for _ in range(_MAX_TRIALS):
            path = {*history.nodes, *history.guesses, history.location}
            if not history.guesses or path <= self._watched:
                break
            self._watched |= path
            known = [repr(self.environment.uses)]
            while len(known) < _MAX_TRIALS and known[-1] not in known[:-1]:
                self.attempt(case, watched=True, detailed=False)
                for use in self.environment.uses.values():
                    use.take_hints(self.environment.compared)
                known.append(repr(self.environment.uses))
            if known[-1] != known[0]:
                history = self.attempt(case)
        return history

    def attempt(self, case: Case, **how: Any) -> History:
        """One run, begun again if the graph proves asynchronous or pauses, or a stand-in adapts."""
        for _ in range(_MAX_RESTARTS):
            history = self._attempt(case, **how)
            if not self._async and error_texts.wants_async(history.error):
                self._async = True
            elif history.paused and not self._pauses:
                self._pauses = True
            elif not self.environment.adapted:
                break
        return history

    def cut_short(self, hang: Hang) -> History | None:
        """The history of the run that hung, unless none had begun or a law had tampered with it."""
        begun = INPUT in self.environment.recording.decisions
        return self._history(hang=hang) if begun and not self.tracer.setup.prepare else None

    def _attempt(
        self,
        case: Case,
        *,
        repeat: int = 0,
        stored: bool = False,
        streaming: bool = False,
        watched: bool = False,
        limit: int | None = None,
        **setup: Any,
    ) -> History:
        guard, start = self.environment.guard, {INPUT: case.decisions[INPUT]}
        # What the command reports if the run ends the whole process.
        note = cases.to_json(replace(case, decisions=start), self.graph)

        def on_decision(site: str, value: Any) -> None:
            note["decisions"][site] = to_json(value, whole=True)
            heartbeat.amend(note)

        def pulse() -> None:
            guard.pulse()
            # The worker's own limit is for what no exception can stop, so it comes later.
            heartbeat.announce(note, seconds=3 * self.options.timeout + 10)

        recording = Recording(case, repeat, on_decision, decisions=start, watch=Watch(watched))
        lossless = storage.lossless_saver() if self._pauses else None
        saver = storage.saver_like(self.graph.graph) if stored else lossless
        self.environment.begin(recording)
        self.tracer.setup = RunSetup(saver=saver, trace=recording.trace, on_progress=pulse, **setup)
        outcome: dict[str, Any] = {"limit": limit or self._limit()}
        pulse()
        try:
            self._drive(recording, outcome, streaming=streaming)
        except (Stop, KeyboardInterrupt):
            raise
        except BaseException as error:
            outcome["error"] = error
            self.environment.learn_from(error)
            if blocked := recording.so_far(Connection):
                outcome["undecided"] = "a connection was blocked"
                self.environment.offline.add(blocked[-1].node)
            elif any(each.error for each in recording.so_far(ToolCall) if each.mode == "service"):
                outcome["undecided"] = "the audit let a service fail"
        guard.rest()
        self.node_calls += len(recording.trace.calls)
        if recording.gave_up:
            outcome["undecided"] = recording.gave_up
        return self._history(**outcome)

    def _history(self, **outcome: Any) -> History:
        recording = self.environment.recording
        return History(
            graph=self.graph,
            options=self.options,
            case=replace(recording.case, decisions=dict(recording.decisions), seed=None),
            unfit=tuple(recording.unfit),
            trace=recording.trace,
            events=tuple(recording.events),
            parse_errors=tuple(recording.parse_errors),
            guesses=frozenset(recording.guesses + ["any"] * recording.watch.has_handed_out),
            **outcome,
        )

    def _limit(self) -> int:
        if (own := self.graph.recursion_limit) and own <= _MAX_DETAILED_STEPS:
            return own
        return 60 + 2 * max(len(shape.nodes) for _, shape in self.graph.walk())

    def _client(self, key: str, value: Any) -> Any:
        """A context may need an object that cannot be generated, such as a database."""
        if not (isinstance(value, str) and value == MADE_UP):
            return value
        use = self.environment.uses.setdefault(("context", key), Use(kind="object"))
        return handed_out({}, use, self.environment.watching)

    def _drive(self, recording: Recording, outcome: dict[str, Any], *, streaming: bool) -> None:
        graph, start, trace = self.graph.graph, recording.case.start, recording.trace
        setup, limit = self.tracer.setup, outcome["limit"]
        context = snapshot(start.context) if self.options.context is None else self.options.context
        if isinstance(context, dict):
            context = {key: self._client(key, value) for key, value in context.items()}
        configurable = context if isinstance(context, dict) else {}
        if context is None and is_record(self.graph.context_schema):
            context = {}
        server = driving.SERVER_SETTINGS if self.options.served else {}
        options = driving.call_options(graph, context, server | configurable, limit)
        loop, value = self.loop if self._async else None, snapshot(start.input)
        most_resumes = limit * (len(self.tracer.shapes) + 1) if setup.pause_depth else limit // 2
        streamed: list[Any] = []
        while True:
            try:
                if streaming:
                    driving.stream(graph, value, options, loop, streamed)
                else:
                    outcome["result"] = driving.invoke(graph, value, options, loop)
            finally:
                outcome["streamed"] = tuple(streamed)
            calls = [call for call in trace.calls if call.resumes == trace.resumes]
            waiting = any(call.pauses is not None and call.parent is None for call in calls)
            if not waiting and trace.visits[0].ending not in ("before", "after"):
                return
            outcome["paused"] = True
            questions = _questions(calls) if waiting else []
            if questions and len(recording.so_far(Answer)) >= _MAX_QUESTIONS:
                outcome["stuck"] = "question"
            elif trace.resumes >= most_resumes:
                outcome["stuck"] = "breakpoint"
            if "stuck" in outcome or setup.saver is None:
                return
            value = driving.resume_with(
                [(*each, people.answer(self.environment, *each)) for each in questions]
            )
            if not waiting and (update := edits.at_breakpoint(self.environment, self.graph)):
                value = driving.resume_edited(graph, options, update, trace.visits[0])
            trace.resumes += 1


class Rerun:
    """Runs a history's case again, varied in some way. `random` differs, so that chance shows.

    While a case is being shrunk a rerun is not `thorough`, and a law may settle for fewer.
    """

    def __init__(self, runner: Runner, history: History, *, thorough: bool = True) -> None:
        self.thorough = thorough
        self.other_case = runner.run
        self._runner, self._history = runner, history
        self._repeats = itertools.count(1)

    def __call__(
        self,
        *,
        start: Start | None = None,
        prepare: Callable[[Call, Any], Any] | None = None,
        stored: bool = False,
        pause_depth: int = 0,
        streaming: bool = False,
        detailed: bool = True,
    ) -> History:
        """`start` replaces the input, and `prepare` the state that a call is about to get.

        A `stored` run has a checkpointer that serializes, and `pause_depth` is how many levels of
        graphs stop before every node. A run that is not `detailed` records no state.
        """
        case = self._history.case
        return self._runner.attempt(
            case.with_start(Sample(start)) if start else case,
            repeat=next(self._repeats),
            limit=self._history.limit,
            prepare=prepare,
            stored=stored,
            pause_depth=pause_depth,
            streaming=streaming,
            detailed=detailed,
        )


def _questions(calls: list[Call]) -> list[tuple[Call, Any]]:
    """Each open `interrupt()` with the innermost call that raised it, in a fixed order."""
    found = {id(pause): (call, pause) for call in calls for pause in call.pauses or ()}
    return sorted(found.values(), key=lambda question: question[0].place)


def _holds_large_number(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_large_number, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float) and abs(value) > _LARGE_NUMBER
