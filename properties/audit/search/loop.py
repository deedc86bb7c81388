"""One audit's search: take a case, run it, put it to the laws, and keep it if it was new."""

import contextlib
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

from hypothesis.errors import Unsatisfiable

from properties.audit.core.budget import Budget
from properties.audit.core.case import INPUT, Case
from properties.audit.core.events import Answer
from properties.audit.core.history import History
from properties.audit.core.law import Seen, Unchecked
from properties.audit.core.results import AuditResult
from properties.audit.core.runner import Rerun, Runner
from properties.audit.generate import offering
from properties.audit.generate.calibration import calibrate, is_telling, learn
from properties.audit.generate.json_form import to_json
from properties.audit.generate.open_dicts import learn_uses
from properties.audit.laws.completion import completes
from properties.audit.laws.wording import listed
from properties.audit.search.cache import CorpusCache
from properties.audit.search.corpus import Corpus
from properties.audit.search.fault_injection import FaultInjection
from properties.audit.search.findings import Evidence, Findings
from properties.audit.search.first_turns import FirstTurns
from properties.audit.search.later_turns import LaterTurns
from properties.audit.search.leads import Leads
from properties.audit.search.obstacles import Obstacles
from properties.audit.search.shrink_all import shrink_all
from properties.audit.search.stored_threads import StoredThreads
from properties.audit.search.within_tools import WithinTools
from properties.compat.hypothesis import sample
from properties.errors import UsageError
from properties.isolation.guard import Hang

_FIRST_HISTORIES = 30


class Phase(Protocol):
    """A source of cases. With a time limit, `share` is its part of the time to search."""

    name: str
    share: float

    def next_case(self) -> Case | None:
        """None if it has none now. It may have one again once another phase has run."""

    def take(self, history: History, work: int, *, is_new: bool) -> None:
        """Its case has run, which took so many calls of nodes."""


class Search:
    """`on_progress` gets a few words after each run. `last_phases` come after its own."""

    def __init__(
        self,
        runner: Runner,
        seen: Seen,
        budget: Budget,
        on_progress: Callable[[str], None],
        cache: CorpusCache,
        last_phases: Sequence[Phase] = (),
    ) -> None:
        self._runner, self._seen, self._space = runner, seen, seen.space
        self._budget, self._on_progress, self._cache = budget, on_progress, cache
        self._options = options = runner.options
        self._found = Findings([law for law in seen.laws if law.id not in options.ignore], runner)
        self._obstacles, self._corpus = Obstacles(), Corpus(runner)
        self._leads = Leads(seen.space, with_inputs=options.strategy is None)
        self._first = FirstTurns(runner, seen.space, self._corpus, self._leads)
        self._later = LaterTurns(runner, seen.space, self._corpus, self._first.wanted)
        self._faults = FaultInjection(runner, self._first.wanted)
        self._stored = StoredThreads(runner, seen.space)
        tools = WithinTools(runner, seen.space, self._corpus, budget)
        self._phases: list[Phase] = [self._stored, self._first, tools, self._later, self._faults]
        self._phases += last_phases
        self._news = ""
        self._has_run_all = False
        self._seconds = defaultdict[str, float](float)

    def work(self) -> None:
        self._check_graph(describing=False)  # now too, since a hang would end the audit
        self._first.read_real_inputs()
        if self._options.strategy is None and self._first.wanted:
            with contextlib.suppress(Unsatisfiable, UsageError):  # the full draw reports it
                run, has_time = self._runner.informed, self._budget.may_prepare
                calibrate(self._space, run, self._check_if_telling, has_time)
        self._first.learn_from_real_inputs(self._budget.may_prepare)
        cached, found_in_cache = self._try_cached()
        self._run_phases()
        # Only now do they join the corpus, so that up to here the seed alone decides.
        if any([self._note(history) for history in cached]):  # noqa: C419 - note each
            self._run_phases()
        self._found.adopt(found_in_cache)
        if obstacle := self._first.obstacle:
            self._found.add(completes, [Unchecked(f"Only the real inputs were run. {obstacle}")])
        if unused := offering.unused(self._options.values, self._decided()):
            why = f"No key, field or argument was named {listed(unused)}, as in --values."
            self._found.add(completes, [Unchecked(why)])
        self._check_graph(describing=True)
        self._found.confirm(self._confirmed)
        shrink_all(self._found.causes(), self._runner, self._space, self._on_progress)

    def result(self, name: str, hang: Hang | None) -> AuditResult:
        found, seen, corpus = self._found, self._seen, self._corpus
        if hang:
            self._report(hang)
        for law in found.laws:
            if why := law.skip_reason(seen):
                found.add(law, [Unchecked(why, routine=True) if isinstance(why, str) else why])
        example = self._example()
        failing = [e.history.case for e in found.causes() if e.history and e.severity != "note"]
        self._cache.keep(failing, [turn.case for turn in corpus.novel], self._runner.graph)
        result = AuditResult(
            graph=name,
            seed=self._options.seed,
            examples=self._first.examples,
            completed=self._first.finished,
            findings=tuple(found.finding(evidence, example) for evidence in found.causes()),
            skipped=found.skips(),
            ignored=tuple(self._options.ignore),
            nodes_reached=tuple(n for n in self._runner.graph.paths() if n in corpus.returned),
            nodes_not_reached=tuple(corpus.unreached()),
            tools=corpus.tools(),
            tools_not_returned=tuple(corpus.tools_not_returned()),
            phases_not_run=tuple(self._phases_not_run(has_stopped=bool(hang))),
            coverage=corpus.coverage(),
            laws={law.id: law.severity for law in seen.laws},
            options=to_json(self._options.recorded(), whole=True),
            min_reach=self._options.min_reach,
            accepted_unreached=tuple(self._options.accepted_unreached),
            interrupted=self._budget.ran_out,
            threads=self._later.threads,
            bad_days=self._faults.runs,
        )
        result = self._stored.added_to(result)
        if result.saw_enough:
            return result
        return replace(result, obstacles=self._obstacles.told(result, corpus.entered))

    def _decided(self) -> Iterator[Any]:
        for history in self._seen.histories:
            yield from (decision.value for decision in history.case.decisions.values())

    def _try_cached(self) -> tuple[list[History], Findings]:
        """Run the cases that the last audit kept, and say at once if one of them fails."""
        histories, found = [], Findings(self._found.laws, self._runner)
        seen = replace(self._seen, histories=[], tally=Counter(), found=set(), settled=set())
        known = {entry.id for entry in self._options.known}
        with self._runner.forgetting():
            for case, seen.novel in self._cache.cases(self._runner.graph, self._space):
                if not self._budget.may_search():
                    break
                histories.append(history := self._runner.run(case))
                if history.missed_key not in self._space.withheld:
                    found.check(history, seen)
                new = (e for e in found.causes() if e.severity != "note" and e.id not in known)
                if not self._news and (first := next(new, None)):
                    self._news = f", found {first.law.id} at {first.violation.location}"
                    self._tell_progress()
        return histories, found

    def _run_phases(self) -> None:
        self._has_run_all = False
        while not self._has_run_all and self._budget.may_search():
            self._has_run_all = not self._step()

    def _step(self) -> bool:
        """Run a case of the first phase that has one. One that has had its share of time waits."""
        phases = sorted(self._phases, key=self._has_had_its_share)
        for phase in phases:
            started = time.monotonic()
            if case := phase.next_case():
                self._run(phase, case)
                self._seconds[phase.name] += time.monotonic() - started
                return True
        return False

    def _has_had_its_share(self, phase: Phase) -> bool:
        whole = sum(self._seconds.values()) + self._budget.seconds_left_to_search()
        return self._seconds.get(phase.name, 0) > phase.share * whole

    def _run(self, phase: Phase, case: Case) -> None:
        before, history = self._runner.node_calls, self._runner.run(case)
        if phase is self._first and self._teaches(case, history):
            return
        if phase is self._faults:
            turns = [turn for turn in history.turns if turn.faults]
        elif phase is self._stored:
            turns = history.turns
            self._obstacles.note(history)
        else:
            turns = history.turns[1:] if phase is self._later and history.earlier else [history]
        is_new = any([self._examine(turn) for turn in turns])  # noqa: C419 - examine each
        if phase is self._first:
            self._obstacles.note(history)
            self._answer_otherwise(history)
        elif phase is self._later and is_new:
            self._first.renew_patience()
        phase.take(history, self._runner.node_calls - before, is_new=is_new)
        self._tell_progress()

    def _tell_progress(self) -> None:
        nodes = len(self._runner.graph.paths(handlers=False))
        reached = nodes - len(self._corpus.unreached())
        runs = self._stored.runs + self._first.examples
        self._on_progress(f"{runs} runs, {reached} of {nodes} nodes{self._news}")

    def _teaches(self, case: Case, history: History) -> bool:
        """Whether the run failed for want of a key or a format, which is passed from now on."""
        if self._options.strategy is not None or history.case.real or history.earlier:
            return False
        if learn(self._space, history):
            is_drawn = case.decisions[INPUT].strategy is not None
            self._first.try_again(None if is_drawn else case)
            self._check_if_telling(history)
            return True
        if has_learnt := learn_uses(self._space, history, self._runner.informed):
            self._first.try_again(history.case)
        return has_learnt

    def _examine(self, history: History) -> bool:
        is_new = self._note(history)
        self._found.check(history, self._seen)
        return is_new

    def _note(self, history: History) -> bool:
        """Keep a turn for the search to build on, if it showed anything new. Returns whether."""
        seen = self._seen
        seen.novel = self._corpus.note(history)
        seen.note_statements(history)
        is_new = seen.novel
        if not history.faults:
            is_new |= self._leads.note(history, has_new_path=seen.novel)
            is_early = history.is_plain and len(seen.histories) < _FIRST_HISTORIES
            if is_new or is_early:
                seen.histories.append(history)
                self._corpus.histories.append(history)
            if is_new:
                self._corpus.novel.append(history)
            if history.finished and (is_new or is_early or history.earlier):
                self._faults.candidates.append(history)
        return is_new

    def _answer_otherwise(self, history: History) -> None:
        """A rule is often about a rare input and one answer at once, which chance seldom joins."""
        if self._options.has_rules:
            for answer in history.of(Answer)[:1]:
                for value in answer.others()[:1]:
                    self._examine(self._runner.run(history.case.with_values({answer.site: value})))

    def _check_if_telling(self, history: History) -> None:
        if is_telling(self._space, history):
            self._found.check(history, self._seen)

    def _report(self, hang: Hang) -> None:
        reason = f"The audit stopped early, because the graph {hang.what}."
        self._found.add(completes, [Unchecked(reason)])
        # Where the audit holds a run up, a wait may be its own doing.
        if (history := self._runner.cut_short(hang)) and completes.applies_to(history):
            self._corpus.note(history)
            self._obstacles.note(history)
            self._first.take(history, 0, is_new=False)
            self._seen.histories.append(history)
            rerun = Rerun(self._runner, history)
            self._found.add(completes, completes.check(history, rerun), history)

    def _example(self) -> Case | None:
        """A case to show with a finding that needs no run. It holds nothing of a real input."""
        for history in self._seen.histories:
            if not history.case.origins:
                return history.case
        with contextlib.suppress(Unsatisfiable, UsageError):
            return Case({INPUT: sample(self._space.strategy())})
        return None

    def _phases_not_run(self, *, has_stopped: bool) -> list[str]:
        """Those that had a case waiting, and never got to run one."""
        if has_stopped and not self._budget.ran_out:  # a hang has ended the search
            return ["the runs after one that hung"]
        idle = (phase for phase in (self._later, self._faults) if phase.name not in self._seconds)
        return [] if self._has_run_all else [phase.name for phase in idle if phase.has_work()]

    def _check_graph(self, *, describing: bool) -> None:
        self._seen.shapes = self._runner.tracer.shapes
        for law in self._found.laws:
            if describing or law.severity != "note":
                self._found.add(law, law.check_graph(self._seen))

    def _confirmed(self, evidence: Evidence) -> bool:
        history = evidence.history
        return not history or evidence.law.confirm(
            evidence.violation, history, Rerun(self._runner, history), self._seen
        )
