"""Run a case as often as it takes to get a history that the laws can judge."""

import asyncio
import contextlib
import copy
import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from properties.audit import source
from properties.audit.core import cycles, lessons
from properties.audit.core.case import INPUT, Case
from properties.audit.core.events import Answer, InjectedFault, ModelCall, StoreUse
from properties.audit.core.faults import INSISTING
from properties.audit.core.history import History
from properties.audit.core.recording import Recording
from properties.audit.core.simulator import Simulator
from properties.audit.core.thread import MOST_DETAILED_STEPS, Thread
from properties.audit.generate.menus import Menus
from properties.audit.stand_ins import variables
from properties.compat.langgraph import error_texts
from properties.compat.langgraph.supersteps import Exploding, is_endless
from properties.compat.langgraph.trace import Call, current_call
from properties.compat.langgraph.tracer import Tracer
from properties.isolation.guard import Hang
from properties.sameness import snapshot

_MAX_RESTARTS = 20
_MAX_TRIALS = 10


class Runner:
    """Runs cases on one graph. `endless` holds the loops that have been followed far enough once.

    `home` is the user's line for a finding that has no other. `node_calls` measures work.
    `judge` is as a `Thread` takes it.
    """

    def __init__(
        self,
        tracer: Tracer,
        simulator: Simulator,
        loop: asyncio.Runner | None = None,
        home: str = "",
    ) -> None:
        self.tracer, self.simulator, self.home = tracer, simulator, home
        self.graph, self.options = tracer.root, simulator.run.options
        self.learnt, self.instrumenter = simulator.run.learnt, simulator.instrumenter
        self.guard = simulator.run.process.guard
        self.loop = loop or asyncio.Runner()
        self.endless: set[frozenset[str]] = set()
        self.node_calls = 0
        self.judge: Callable[[History], History] = lambda history: history
        tracer.on_store_use = lambda *use: self.recording.record(
            StoreUse(current_call.get(), *snapshot(use))
        )
        self._watched: set[object] = set()
        self._variables = variables.Trial(self.learnt.variables)
        self._pauses, self._async = False, self.options.served  # a server never runs one sync
        self._thread: Thread | None = None

    @property
    def recording(self) -> Recording:
        return self.simulator.run.recording

    def run(self, case: Case) -> History:
        """The run that the laws judge. A loop is followed far enough to tell whether it ends."""
        history = self.informed(case)
        if not is_endless(history.error) or history.of(InjectedFault):
            return history
        own_limit = history.limit == self.graph.recursion_limit
        if self.recording.kept_looping or (own_limit and history.of(ModelCall)):
            return replace(history, undecided="no generated reply of the model ended a loop")
        if any(each.node in history.looping_nodes for each in history.service_calls):
            return replace(history, undecided="no made-up answer of a service ended a loop")
        if isinstance(history.error, Exploding):
            return replace(history, undecided="the state multiplied at each turn of a loop")
        if not own_limit and (loop := frozenset(history.looping_nodes)) not in self.endless:
            limit = cycles.steps_to_follow(history)
            long = self.attempt(case, limit=limit, detailed=False)
            if not is_endless(long.error):
                brief = len(long.trace.calls) <= MOST_DETAILED_STEPS
                return self.attempt(case, limit=limit) if brief else long
            if len(long.turns) > len(history.turns):  # this turn does end, and a later one not
                return long
            if cycles.has_large_input(history):
                why = f"a large number kept a loop going for {limit} supersteps"
                return replace(history, undecided=why)
            self.endless.add(loop)
        return history

    def informed(self, case: Case) -> History:
        """One run. On a new path, trial runs first learn how its made-up values are used."""
        history = self.attempt(case)
        for _ in range(_MAX_TRIALS):
            if self._learn_from(history):
                history = self.attempt(case)
                continue
            if not history.guesses or _path(history) <= self._watched:
                break
            known = [repr(self.learnt.uses)]
            while len(known) < _MAX_TRIALS and known[-1] not in known[:-1]:
                trial = self.attempt(case, watched=True, detailed=False)
                if repr(self.learnt.uses) == known[-1]:
                    self._learn_from_crash(case, trial)
                known.append(repr(self.learnt.uses))
            if known[-1] == known[0]:
                self._watched |= _path(history)
            else:  # with the new values, the trials may have gone another way
                self._watched |= _path(history) & _path(trial)
                history = self.attempt(case)
        return history

    def _learn_from_crash(self, case: Case, trial: History) -> None:
        """A crash that has taught nothing is not tried again."""
        crash = trial.location, type(trial.error)
        if not trial.error or trial.faults or crash in self._watched:
            return
        again = functools.partial(self.attempt, case, watched=True, detailed=False)
        if not lessons.learn(trial, self.recording.watch, again):
            self._watched.add(crash)

    @contextlib.contextmanager
    def forgetting(self) -> Iterator[None]:
        """What is learnt meanwhile has no say in later runs."""
        learnt = self.learnt
        before = learnt.vocabulary, learnt.menus, learnt.uses, self._watched, self.endless
        learnt.vocabulary, learnt.uses = learnt.vocabulary.copy(), copy.deepcopy(learnt.uses)
        learnt.menus, self._watched, self.endless = Menus(learnt.is_written), set(), set()
        try:
            yield
        finally:
            learnt.vocabulary, learnt.menus, learnt.uses, self._watched, self.endless = before

    def _learn_from(self, history: History) -> bool:
        """Returns whether the run would now go better: its loop's exit may be a word just seen."""
        conditions = [condition for turn in history.turns for condition in turn.conditions]
        replies = {str(asked.reply.content): asked.node for asked in history.of(ModelCall)}
        has_new_words = self.learnt.vocabulary.learn(conditions, replies)
        has_new_variables = self._variables.supply(conditions, history.statements)
        is_looping = history.stuck or history.undecided or is_endless(history.error)
        menus = [
            self.learnt.menus.learn(answer, turn.conditions)
            for turn in history.turns
            for answer in turn.of(Answer)
        ]
        return bool(has_new_variables or any(menus) or (has_new_words and is_looping))

    def attempt(self, case: Case, **how: Any) -> History:
        """One run, begun again if the graph proves asynchronous or pauses, or a stand-in asks."""
        for _ in range(_MAX_RESTARTS):
            history = self._attempt(case, **how)
            if not self._async and error_texts.wants_async(history.error):
                self._async = True
            elif history.paused and self.tracer.setup.saver is None and not self._pauses:
                self._pauses = True
            elif not self.simulator.run.must_restart:
                break
        return history

    def cut_short(self, hang: Hang) -> History | None:
        """The history of the run that hung, unless none had begun or a law had tampered with it."""
        begun = INPUT in self.recording.decisions
        fair = self._thread and begun and not self.tracer.setup.prepare
        return self._thread.history(hang=hang) if self._thread and fair else None

    def told(self, hang: Hang) -> str:
        """What the graph did and where, as the end of a sentence."""
        return f"{hang.what}, at {source.innermost(hang.stack) or self.home}"

    def _attempt(self, case: Case, *, limit: int | None = None, **how: Any) -> History:
        thread = self._thread = Thread(
            tracer=self.tracer,
            simulator=self.simulator,
            loop=self.loop if self._async else None,
            case=case,
            limit=limit or self._limit(case),
            pauses=self._pauses,
            judge=self.judge,
            **how,
        )
        history = thread.run()
        self.node_calls += thread.work
        return history

    def _limit(self, case: Case) -> int:
        if (own := self.graph.recursion_limit) and own <= MOST_DETAILED_STEPS:
            return own
        nodes = max(len(shape.nodes) for _, shape in self.graph.walk())
        # A few rounds show that a loop goes on. Its law follows it further if it tests a count.
        return (60 if INSISTING.isdisjoint(case.faults.values()) else 16) + 2 * nodes


def _path(history: History) -> set[object]:
    ending = history.location, history.missed_key
    return {*history.nodes, *history.guesses, *history.statements, ending}


class Rerun:
    """Runs a history's case again, varied in some way. `random` differs, so that chance shows.

    While a case is being shrunk a rerun is not `thorough`, and a law may settle for fewer. It
    may also pass over what is not about the finding's `key`. In the search, `tally` counts what
    the laws have checked so far.
    """

    def __init__(
        self,
        runner: Runner,
        history: History,
        *,
        thorough: bool = True,
        key: str | None = None,
        tally: Counter[object] | None = None,
    ) -> None:
        self.thorough, self.key, self._tally = thorough, key, tally
        self.other_case, self.home = runner.run, runner.home
        self.memory = runner.simulator.memory
        self.is_written = runner.instrumenter.is_written
        self.own_functions = runner.instrumenter.functions
        self._runner, self._history = runner, history
        self._repeats = itertools.count(1)

    def is_due(self, suspect: object, times: int) -> bool:
        """Whether a costly check is to be made. The search makes it so many times for a suspect."""
        if self._tally is None:
            return True
        self._tally[suspect] += 1
        return self._tally[suspect] <= times

    def __call__(
        self,
        *,
        case: Case | None = None,
        prepare: Callable[[Call, Any], Any] | None = None,
        pause_depth: int = 0,
        limit: int | None = None,
        wrap_context: Callable[[Any], Any] | None = None,
        **how: bool,
    ) -> History:
        """`prepare` replaces the state that a call of the last turn is about to get.

        `pause_depth` is how many levels of graphs stop before every node of that turn. `how` has
        a `Thread`'s switches. A run that is not `detailed` records no state.
        """
        return self._runner.attempt(
            case or self._history.case,
            repeat=next(self._repeats),
            limit=limit or self._history.limit,
            last_turn={"prepare": prepare, "pause_depth": pause_depth},
            wrap_context=wrap_context,
            **how,
        )
