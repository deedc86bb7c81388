"""Replace each finding's history with the smallest that shows it."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from properties.audit.core.case import BEFORE, Case, is_input
from properties.audit.core.history import History
from properties.audit.core.law import Violation
from properties.audit.core.runner import Rerun, Runner
from properties.audit.generate.input_space import InputSpace
from properties.audit.search import shrinking
from properties.audit.search.findings import Evidence
from properties.audit.search.simplify import Simplifier
from properties.compat.hypothesis import OutOfBudget
from properties.compat.langgraph.supersteps import is_endless

_FOR_A_NOTE = 0.2
_RUNS_TO_SIMPLIFY = 120
_CALLS_TO_SIMPLIFY = 1_200
_RUNS_FOR_A_REAL_INPUT = 2_000


def shrink_all(
    causes: Sequence[Evidence],
    runner: Runner,
    space: InputSpace,
    on_progress: Callable[[str], None],
) -> None:
    share = shrinking.share_of_work(sum(e.severity != "note" and bool(e.history) for e in causes))
    for evidence in causes:
        if evidence.history:
            on_progress(f"shrinking a finding of {evidence.law.id}")
            _Shrink(evidence, runner, space, share).run(evidence.history)


@dataclass(eq=False)
class _Shrink:
    evidence: Evidence
    runner: Runner
    space: InputSpace
    share: float

    def run(self, history: History) -> None:
        """A description is not shrunk, and a note on hardening only loses turns."""
        evidence, case = self.evidence, history.case
        is_shown = evidence.law.severity != "note" and not evidence.is_in_package
        is_brief = evidence.is_hardening and evidence.severity == "note"
        effort = _FOR_A_NOTE if evidence.severity == "note" or self.runner.options.is_upgrade else 1
        if is_shown:
            case = shrinking.fewest_turns(case, self.runner, self._fails)
        if is_shown and not is_brief:
            case = shrinking.shrunk(case, self.runner, self._fails, effort, self.share).value
        if case is not history.case:
            self._adopt(case)
        assert evidence.history
        if evidence.history.case.origins or (is_shown and not is_brief):
            self._simplify(evidence.history, min(effort, self.share))
        if named := _with_named_users(evidence.history.case):
            self._adopt(named)

    def _simplify(self, history: History, effort: float) -> None:
        """A real input is shown only once nothing more can be taken out of it."""
        runner, runs = self.runner, 0
        most_calls = runner.node_calls + effort * _CALLS_TO_SIMPLIFY

        def judge(case: Case) -> History | None:
            nonlocal runs
            runs += 1
            is_spent = runs > effort * _RUNS_TO_SIMPLIFY or runner.node_calls > most_calls
            if runs > _RUNS_FOR_A_REAL_INPUT if case.origins else is_spent:
                raise OutOfBudget
            smaller = runner.run(case)
            return smaller if self._fails(smaller) else None

        def is_known(key: str) -> bool:
            return key in self.space.declared or runner.instrumenter.is_written(key)

        simplifier, is_reduced = Simplifier(history, self.space, judge, is_known), False
        with contextlib.suppress(OutOfBudget):
            simplifier.run()
            is_reduced = True
        if simplifier.history is history or self._adopt(simplifier.history.case):
            self.evidence.is_reduced = is_reduced

    def _adopt(self, case: Case) -> bool:
        """If the law, with all its reruns, finds the same in it."""
        if self.evidence.history and is_endless(self.evidence.history.error):
            self.runner.endless.clear()  # the smaller case has to prove it too
        if violation := self._find(history := self.runner.run(case), thorough=True):
            self.evidence.violation, self.evidence.history = violation, history
        return bool(violation)

    def _fails(self, history: History) -> bool:
        return bool(self._find(history, thorough=False))

    def _find(self, history: History, *, thorough: bool) -> Violation | None:
        evidence, law = self.evidence, self.evidence.law
        key = None if thorough else evidence.violation.key
        rerun = Rerun(self.runner, history, thorough=thorough, key=key)
        for found in law.check(history, rerun) if law.applies_to(history) else ():
            again = isinstance(found, Violation) and Evidence(law, found, history)
            if again and (again.id, again.weight) == (evidence.id, evidence.weight):
                return again.violation
        return None


def _with_named_users(case: Case) -> Case | None:
    """A case of several users, with no empty text in their contexts. None if it needs no change.

    The usual fix puts the user's id in a namespace, and a store refuses an empty one.
    """
    if case.origins or not case.earlier_runs:
        return None
    starts = {}
    for site in filter(is_input, case.decisions):
        start, name = case.decisions[site].value, "b" if site.startswith(BEFORE) else "a"
        context = start.context if isinstance(start.context, dict) else {}
        if empty := [key for key, value in context.items() if type(value) is str and not value]:
            starts[site] = replace(start, context=context | dict.fromkeys(empty, name))
    return case.with_values(starts) if starts else None
