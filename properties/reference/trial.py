"""Try one submission on the solution's cases and on those that its own branches ask for."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from properties.audit.core.case import Case, is_reply, series_of
from properties.audit.core.history import History
from properties.audit.core.slots import CaseEditor
from properties.audit.diff.behaviour import Behaviour
from properties.audit.diff.differences import Difference
from properties.audit.diff.script import Script
from properties.audit.search import shrinking
from properties.audit.search.leads import Leads, Rank
from properties.audit.search.simplify import Simplifier
from properties.audit.upgrade.successor import Successor
from properties.compat.hypothesis import OutOfBudget
from properties.grading.step_job import Tally
from properties.reference.comparison import Comparison
from properties.reference.jobs import CALL
from properties.reference.recording import Example, Variant
from properties.reference.side import Side

_LEADS = 60
_RUNS_TO_SHRINK = 150
_CALLS_TO_SHRINK = 2_000


@dataclass(frozen=True)
class Mismatch:
    """A run of the learner's, and how it differs from the solution's on the same case."""

    history: History
    difference: Difference
    example: Example


class Trial:
    """`on_mismatch` gets the first mismatch and then the smallest, each right after its run.

    `solution` is the process that runs it, and `number` says which variant this is. A run
    that differs is passed over if `sets_aside` says so.
    """

    def __init__(
        self, learner: Side, variant: Variant, number: int, solution: Successor, tally: Tally
    ) -> None:
        self.on_mismatch: Callable[[Mismatch], None] = lambda _: None
        self.sets_aside: Callable[[], bool] = lambda: False
        self._failed: Mismatch | None = None
        self.comparison = Comparison(variant, learner)
        self._learner, self._variant, self._number = learner, variant, number
        self._solution, self._tally = solution, tally
        self._leads = Leads(learner.seen.space, with_inputs=True)
        self._paths = set[object]()
        self._runs_left = self._last_call = 0

    def run(self, *, shrunk: bool) -> None:
        self._try_recorded()
        if not self._failed:
            self._follow_leads()
        if self._failed and shrunk:
            self._shrink(self._failed.history)

    def _try_recorded(self) -> None:
        for script, expected in self._variant.examples:
            history = self._learner.version.run(script)
            self._is_new(history)
            if self._differs(history, script, expected):
                return

    def _follow_leads(self) -> None:
        """Only a run that goes a new way through the learner's code needs the solution."""
        tried = set[str]()

        def is_untried(case: Case) -> bool:
            count = len(tried)
            tried.add(repr([decision.value for decision in case.decisions.values()]))
            return len(tried) > count

        while len(tried) < _LEADS and (case := self._leads.pop(Rank.GUESS, is_untried)):
            history = self._learner.runner.run(case)
            if self._is_new(history) and self._fails(history):
                return

    def _is_new(self, history: History) -> bool:
        self._tally.examples += 1
        self._tally.graph_runs += self._learner.subject.is_graph
        is_new = False
        for turn in history.turns if not history.faults else ():
            has_new_path = turn.statements not in self._paths
            self._paths.add(turn.statements)
            is_new |= self._leads.note(turn, has_new_path=has_new_path) or has_new_path
        return is_new

    def _fails(self, history: History, *, with_repeats: bool = True) -> bool:
        script = self._learner.version.script(history)
        expected = self._expected(script)
        return expected is not None and self._differs(history, script, expected, with_repeats)

    def _differs(
        self, history: History, script: Script, expected: Behaviour, with_repeats: bool = True
    ) -> bool:
        def again(repeat: int) -> Behaviour | None:
            is_ready = repeat > 1 or self._expected(script)
            return self._expected(script, repeat) if is_ready else None

        actual = self._learner.behaviour(history)
        found = self.comparison.first_difference(expected, actual, again if with_repeats else None)
        if found and self.sets_aside():
            return False
        if found and with_repeats:
            self._failed = Mismatch(history, found, Example(script, expected))
            self.on_mismatch(self._failed)
        # Without repeats, another kind of difference may be mere chance.
        return bool(found and self._failed and found.topic.law == self._failed.difference.topic.law)

    def _expected(self, script: Script, repeat: int = 0) -> Behaviour | None:
        behaviour: Behaviour | None = self._solution.call("behaviour", self._number, script, repeat)
        return behaviour

    def _shrink(self, history: History) -> None:
        """Candidates are judged on one run each, so the smallest is then judged in full."""
        runner = self._learner.runner
        self._runs_left, self._last_call = _RUNS_TO_SHRINK, runner.node_calls + _CALLS_TO_SHRINK
        best = [history]

        def still_fails(candidate: History) -> bool:
            self._runs_left -= 1
            if self._runs_left < 0 or runner.node_calls > self._last_call:
                raise OutOfBudget
            is_alike = bool(candidate.error) == bool(history.error) and not candidate.unfit
            if found := is_alike and self._fails(candidate, with_repeats=False):
                best.append(candidate)
            return found

        def judge(case: Case) -> History | None:
            return candidate if still_fails(candidate := runner.run(case)) else None

        def editor() -> CaseEditor:
            return CaseEditor(best[-1], self._learner.seen.space)

        with contextlib.suppress(OutOfBudget):
            shrinking.fewest_turns(history.case, runner, still_fails)
            for run in reversed(best[-1].case.earlier_runs):
                judge(_without_run(best[-1].case, run))
            for site in reversed(list(best[-1].case.decisions)):
                if is_reply(site) and site in best[-1].case.decisions:
                    any(map(judge, _with_a_smaller_reply(best[-1].case, site)))
            for text, plain in zip(_repeated_texts(editor()), "abc", strict=False):
                slots = [slot for slot in editor().slots() if slot.value == text]
                if simpler := editor().edited(dict.fromkeys(slots, plain)):
                    judge(simpler)
            Simplifier(best[-1], self._learner.seen.space, judge, self._is_known).run()
        if best[1:]:
            self._fails(runner.run(best[-1].case))

    def _is_known(self, key: str) -> bool:
        instrumenter = self._learner.runner.instrumenter
        return key in self._learner.seen.space.declared or instrumenter.is_written(key)


def _repeated_texts(editor: CaseEditor) -> list[str]:
    """A user's name, say, which can only be simplified everywhere at once."""
    slots = (slot for slot in editor.slots() if slot.name not in (CALL, "content"))
    counts = Counter(slot.value for slot in slots if isinstance(slot.value, str))
    return [text for text, count in counts.items() if count > 1 and len(text) > 1]


def _without_run(case: Case, unwanted: str) -> Case:
    kept = (run for run in case.earlier_runs if run != unwanted)
    return case.after([Case(case.of_turn(run, unwanted)) for run in kept], unwanted)


def _with_a_smaller_reply(case: Case, site: str) -> list[Case]:
    """Without that round of a loop, with a text in place of its tool calls, or with fewer calls."""
    rounds = [other for other in case.decisions if series_of(other) == series_of(site)]
    rounds = rounds[rounds.index(site) :]
    moved_up = {own: case.decisions[later].value for own, later in itertools.pairwise(rounds)}
    calls = case.decisions[site].value.get("tool_calls", [])
    fewer = [
        some for size in (1, 2) if calls[size:] for some in itertools.combinations(calls, size)
    ]
    replies = [*[{"content": "ok"}] * bool(calls), *({"tool_calls": list(some)} for some in fewer)]
    shorter = [case.without(rounds[-1]).with_values(moved_up)] * bool(moved_up)
    return [*shorter, *(case.with_values({site: reply}) for reply in replies)]
