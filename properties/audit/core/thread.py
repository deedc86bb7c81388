"""Run a case's turns on one thread, and its other thread beside it, and give the last history."""

import asyncio
import contextlib
import contextvars
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from hypothesis import strategies as st

from properties.audit import masking
from properties.audit.core import case as cases
from properties.audit.core import faults, trouble
from properties.audit.core.case import OTHER, Case, Site, input_of
from properties.audit.core.events import Connection, InjectedFault, ToolCall
from properties.audit.core.history import History
from properties.audit.core.recording import Recording
from properties.audit.core.run import Run
from properties.audit.core.simulator import Simulator
from properties.audit.core.turn import Turn
from properties.audit.generate.conversation import handed_back
from properties.audit.generate.json_form import to_json
from properties.audit.generate.watching import Watch, lacked_attribute
from properties.audit.instrument.routes import route_lookups
from properties.audit.stand_ins.memory import Snapshot
from properties.compat.hypothesis import Sample
from properties.compat.langgraph import storage
from properties.compat.langgraph.trace import FIRST_TURN, Trace
from properties.compat.langgraph.tracer import RunSetup, Tracer
from properties.isolation import heartbeat
from properties.isolation.guard import Stop
from properties.sameness import snapshot

MOST_DETAILED_STEPS = 400


@dataclass(kw_only=True, eq=False)
class Thread:
    """Good for one run. `last_turn` sets up that turn alone, and so does `streaming`.

    A `stored` thread's checkpointer serializes. One that is `calm` has none of its faults, and
    with `plain` replies the content of each is a string. `work` counts calls of nodes and routers.
    The turns that are `skipped` have been run elsewhere.

    `judge` gets each turn as it ends, while the world is as that turn left it.
    """

    tracer: Tracer
    simulator: Simulator
    loop: asyncio.Runner | None
    case: Case
    limit: int
    pauses: bool
    judge: Callable[[History], History] = lambda history: history
    wrap_context: Callable[[Any], Any] | None = None
    repeat: int = 0
    stored: bool = False
    streaming: bool = False
    watched: bool = False
    detailed: bool = True
    calm: bool = False
    plain: bool = False
    skipped: int = 0
    last_turn: dict[str, Any] = field(default_factory=dict)
    work: int = 0
    _earlier: History | None = None
    _others: tuple[History, ...] = ()
    _context: Any = None
    _memory: Snapshot | None = None
    _decisions: dict[Site, Sample] = field(default_factory=dict)
    _shared: RunSetup = field(default_factory=RunSetup)

    @property
    def _run(self) -> Run:
        return self.simulator.run

    def run(self) -> History:
        if self.calm:
            self.case = self.case.without(*self.case.faults)
        first = {cases.INPUT: self.case.decisions[cases.INPUT]}
        # What the command reports if the run ends the whole process.
        if heartbeat.is_connected():
            heartbeat.amend(self._note(replace(self.case, decisions=first)))
        self._decisions |= first
        self._shared.caches = {} if input_of(OTHER) in self.case.decisions else None
        if faults.NEVER_STOPS in self.case.faults.values():  # or it would pass for a hang
            self._shared.longest_inner = MOST_DETAILED_STEPS
        self.simulator.begin(Recording())
        if self.simulator.setup is None:
            return self._take_turns()
        self.tracer.set_up(self._shared)
        with self.simulator.setup():
            self._memory = self.simulator.memory.snapshot()
            return self._take_turns()

    def _take_turns(self) -> History:
        for turn in self.case.turns[self.skipped :]:
            for run in self.case.runs_before(turn):
                if (delay := cases.delay_of(run)) in self.case.decisions:
                    self._decisions[delay] = self.case.decisions[delay]
                setup = replace(self._shared, saver=self._saver(False))
                other = self.history(**self._run_apart(run, setup, self.loop))
                self._others += (replace(other, earlier=None),)
            history = self._take(turn)
            history = self._earlier = (
                history if self.repeat or self.watched else self.judge(history)
            )
            if not history.lets_thread_go_on:
                break
        self._run.recording.watch.on = False  # or the audit's own parsing would be watched too
        trouble.announce_own_work(self._run.options.last_resort_seconds)
        return history

    def history(self, **outcome: Any) -> History:
        """That of the turn which is running."""
        recording = self._run.recording
        return History(
            graph=self.tracer.root,
            options=self._run.options,
            case=replace(self.case, decisions=dict(self._decisions), seed=None),
            earlier=self._earlier,
            unfit=(*(self._earlier.unfit if self._earlier else ()), *recording.unfit),
            trace=recording.trace,
            events=tuple(recording.events),
            moments=tuple(recording.moments),
            chances=tuple(recording.chances),
            parse_errors=tuple(recording.parse_errors),
            guesses=frozenset(recording.guesses + ["any"] * recording.watch.has_handed_out),
            invented=tuple(recording.watch.invented),
            statements=frozenset(recording.observed.statements),
            conditions=(*recording.observed.conditions, *route_lookups(recording.trace.calls)),
            reads=tuple(recording.observed.reads),
            changed_memory=self.simulator.memory.has_changed(self._memory),
            context=self._context if recording.trace.context is None else recording.trace.context,
            others=self._others,
            **outcome,
        )

    def _take(self, turn: str) -> History:
        graph, is_last = self.tracer.root, turn == self.case.turns[-1]
        remembers = storage.has_checkpointer(graph.graph)
        if self._shared.saver is None or not remembers:
            self._shared.saver = self._saver(remembers)
        recording = self._begin(turn, self._shared, self.last_turn if is_last else {})
        value = snapshot(recording.start.input)
        if self._earlier and not remembers:
            value = handed_back(graph, value, self._earlier.result)
        outcome: dict[str, Any] = {"limit": self.limit}
        try:
            if recording.fault(turn, [faults.OTHER_FIRST]):
                recording.run_other_thread()
            how = self._turn(self.loop, outcome, streaming=self.streaming and is_last)
            how.drive(value, self._choose_context(FIRST_TURN))
        except (Stop, KeyboardInterrupt):
            raise
        except BaseException as error:
            outcome["error"] = error
            if not recording.so_far(InjectedFault):
                self.simulator.learn_from(error)
            if lacked := lacked_attribute(error):
                outcome["undecided"] = f"a made-up object had no attribute {lacked[1]!r}"
            if blocked := recording.so_far(Connection):
                outcome["undecided"] = "a connection was blocked"
                self._run.learnt.offline.add(blocked[-1].node)
            elif any(each.error for each in recording.so_far(ToolCall) if each.mode == "service"):
                outcome["undecided"] = "the audit let a program fail"
        self._run.process.guard.rest()
        trouble.check(outcome.get("error"))
        self.simulator.instrumenter.cover_new_modules()
        self.work += len(recording.trace.calls)
        if recording.gave_up:
            outcome["undecided"] = recording.gave_up
        return self.history(**outcome)

    def _saver(self, remembers: bool) -> Any:
        if self.stored:
            return storage.saver_like(self.tracer.root.graph)
        return storage.lossless_saver() if self.pauses or remembers else None

    def _begin(self, turn: str, shared: RunSetup, setup: dict[str, Any]) -> Recording:
        recording = Recording(
            self.case,
            self.repeat,
            self._on_decision,
            Trace(turn),
            self._decisions,
            watch=Watch(self.watched, self.simulator.on_call),
            plain=self.plain,
            offered=self._run.options.values,
            run_other_thread=self._other_thread(),
        )
        self.simulator.switch_to(recording)
        self.tracer.setup = replace(
            shared,
            trace=recording.trace,
            detailed=self.detailed,
            on_progress=self._pulse,
            running={},
            latest={},
            **setup,
        )
        if (site := input_of(turn)) not in self._decisions:
            self._decisions[site] = self.case.decisions[site]
            self._on_decision(site, recording.start.input)
        self._pulse()
        return recording

    def _turn(self, loop: asyncio.Runner | None, outcome: dict[str, Any], **how: Any) -> Turn:
        return Turn(
            tracer=self.tracer,
            simulator=self.simulator,
            loop=loop,
            outcome=outcome,
            memory=self._memory,
            wrap_context=self.wrap_context,
            **how,
        )

    def _choose_context(self, first_turn: str) -> Any:
        """A thread keeps the context of its first turn."""
        users = self._run.options.users
        if users[1:]:
            numbers = range(len(users))
            site, options = cases.user_of(first_turn), st.sampled_from(numbers)
            users = [users[self._run.recording.choose(site, options, numbers.__contains__)]]
        self._context = users[0] if users else snapshot(self.case.start_of(first_turn).context)
        return self._context

    def _run_apart(self, name: str, setup: RunSetup, loop: asyncio.Runner | None) -> dict[str, Any]:
        """One turn in a thread of its own, which no law judges. Returns its outcome."""
        recording = self._begin(name, setup, {})
        outcome: dict[str, Any] = {"limit": self.limit}
        try:
            turn = self._turn(loop, outcome, thread_id=name)
            turn.drive(snapshot(recording.start.input), self._choose_context(name))
        except (Stop, KeyboardInterrupt):
            raise
        except BaseException as error:
            outcome["error"] = error
        self.work += len(recording.trace.calls)
        return outcome

    def _other_thread(self) -> Callable[[], None]:
        """It runs whole while this one waits. A store is meant to be shared, so it has its own."""
        outside_any_node = contextvars.copy_context()

        def take_turn() -> None:
            shared = replace(self._shared, saver=self._saver(False), stores={})
            with contextlib.suppress(BaseException), asyncio.Runner() as loop:
                self._run_apart(OTHER, shared, self.loop and loop)

        def run() -> None:
            mine, setup, context = self._run.recording, self.tracer.setup, self._context
            other = threading.Thread(target=outside_any_node.run, args=[take_turn], daemon=True)
            other.start()
            other.join()
            mine.so_far(InjectedFault)[-1].others = tuple(self._run.recording.events)
            self.tracer.setup, self._context = setup, context
            self.simulator.switch_to(mine)

        return run

    def _note(self, case: Case) -> dict[str, Any]:
        """A real input is named by its number, since nothing can reduce it after the run dies."""
        if self.case.origins:
            return {"origins": self.case.origins}
        return masking.masked(cases.to_json(case, self.tracer.root))

    def _on_decision(self, site: Site, value: Any) -> None:
        if heartbeat.is_connected() and not self.case.origins:
            heartbeat.add("decisions", site, masking.masked(to_json(value, whole=True)))

    def _pulse(self) -> None:
        self._run.process.guard.pulse()
        heartbeat.go_on(self._run.options.last_resort_seconds)
