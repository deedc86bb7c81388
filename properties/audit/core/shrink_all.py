"""Replace each finding's history with the smallest that shows it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from properties.audit.core import shrinking
from properties.audit.core.case import Case
from properties.audit.core.findings import Evidence
from properties.audit.core.history import History
from properties.audit.core.law import Violation
from properties.audit.core.runner import Rerun, Runner
from properties.compat.hypothesis import Sample
from properties.compat.langgraph.supersteps import is_endless

_FOR_A_NOTE = 0.2


def shrink_all(
    causes: Sequence[Evidence], runner: Runner, on_progress: Callable[[str], None]
) -> None:
    share = shrinking.share_of_work(sum(e.severity != "note" and bool(e.history) for e in causes))
    shrinks = [
        _Shrink(each, each.history.case, runner, share)
        for each in causes
        if each.history and each.law.severity != "note" and not each.is_in_package
    ]
    for each in shrinks:
        on_progress(f"shrinking a finding of {each.evidence.law.id}")
        each.finish()


@dataclass(eq=False)
class _Shrink:
    evidence: Evidence
    case: Case
    runner: Runner
    share: float

    @property
    def only_turns(self) -> bool:
        return self.evidence.is_hardening and self.evidence.severity == "note"

    def drop_turns(self) -> None:
        self.case = shrinking.fewest_turns(self.case, self.runner, self._fails)

    def finish(self) -> None:
        before = self.case
        self.drop_turns()
        if not self.only_turns:
            self.adopt(self._shrunk().value)
        elif self.case is not before:
            self.adopt(self.case)

    def adopt(self, case: Case) -> bool:
        """If the law, with all its reruns, finds the same in it."""
        if self.evidence.history and is_endless(self.evidence.history.error):
            self.runner.endless.clear()  # the smaller case has to prove it too
        if violation := self._find(history := self.runner.run(case), thorough=True):
            self.evidence.violation, self.evidence.history = violation, history
        return bool(violation)

    def _shrunk(self) -> Sample:
        is_minor = self.evidence.severity == "note" or self.runner.options.is_upgrade
        effort = _FOR_A_NOTE if is_minor else 1
        return shrinking.shrunk(self.case, self.runner, self._fails, effort, self.share)

    def _fails(self, history: History) -> bool:
        return bool(self._find(history, thorough=False))

    def _find(self, history: History, *, thorough: bool) -> Violation | None:
        evidence, law = self.evidence, self.evidence.law
        key = None if thorough else evidence.violation.key
        rerun = Rerun(self.runner, history, thorough=thorough, key=key)
        for each in law.check(history, rerun) if law.applies_to(history) else ():
            again = isinstance(each, Violation) and Evidence(law, each, history)
            if again and (again.id, again.weight) == (evidence.id, evidence.weight):
                return again.violation
        return None
