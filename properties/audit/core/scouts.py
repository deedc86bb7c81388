"""Try cases on other cores first, and run here only those that showed something new.

So every finding comes from a run in the audit's own process, and none from what a fork lacks.
"""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from properties.audit.core import forking
from properties.audit.core.budget import Budget
from properties.audit.core.case import Case
from properties.audit.core.findings import Findings
from properties.audit.core.runner import Runner

Step = Callable[[Case], None]
"""Runs a case, and judges it."""

_CALLS_FOR_A_SCOUT = 250


class _Report(NamedTuple):
    """What a step added: to what is known, to the tally, and to the calls of nodes."""

    news: set[object]
    tally: Counter[object]
    calls: int


class Scouts:
    """What steps count in the `tally` adds up, wherever they run."""

    def __init__(
        self, runner: Runner, budget: Budget, found: Findings, tally: Counter[object]
    ) -> None:
        self.tally = tally
        self._runner, self._budget, self._found = runner, budget, found
        self._learned: Callable[[], set[object]] = set
        self._reports: list[tuple[Case, int, _Report]] = []
        self._steps = self._calls = 0

    def would_pay(self, cases: int) -> bool:
        return (
            self._scouts_for(cases) > 1
            and self._budget.may_search()
            and forking.can_fork(self._runner)
        )

    def send(
        self,
        cases: Sequence[Case],
        step: Step,
        learned: Callable[[], set[object]],
        most_calls: float,
    ) -> None:
        """`learned` is what steps have taught so far, beside findings, as plain data.

        Call it only where it `would_pay`.
        """

        def is_enough(done: list[list[_Report]]) -> bool:
            calls = sum(each.calls for reports in done for each in reports)
            return calls > most_calls or not self._budget.may_search()

        self._learned, self._reports = learned, []
        if self._scouts_for(len(cases)) < 2:  # the supply had fewer than were asked for
            return
        shares = self._shares(cases)
        pieces = [functools.partial(self._scout, share, step) for share in shares]
        for scout, reports in enumerate(forking.in_forks(self._runner, pieces, is_enough)):
            self._reports += zip(shares[scout], itertools.repeat(scout), reports)

    def take(self, case: Case, step: Step) -> None:
        """Take the step, or only count it if a scout has met nothing new there.

        Once the time to search is over, only what the scouts have done is still taken.
        """
        before = self._runner.node_calls
        scout, report = next((each[1:] for each in self._reports if each[0] is case), (0, None))
        if report is None:
            if self._budget.may_search():
                step(case)
        elif report.news and not report.news <= self._known():
            with self._found.expecting(report.news):
                step(case)
            if not report.news <= self._known():  # its fork differs, so the rest may be wrong too
                self._reports = [each for each in self._reports if each[1] != scout]
        else:
            self.tally.update(report.tally)
            self._runner.node_calls += report.calls
        self._steps += 1
        self._calls += self._runner.node_calls - before

    def _scouts_for(self, turns: int) -> int:
        """An even number, since cores come in pairs."""
        calls = turns * self._calls / max(self._steps, 1)
        return min(turns, 2 * round(calls / _CALLS_FOR_A_SCOUT / 2))

    def _shares(self, cases: Sequence[Case]) -> list[list[Case]]:
        """In order, and with about as many turns in each."""
        *before, turns = itertools.accumulate((len(each.turns) for each in cases), initial=0)
        scouts, shares = self._scouts_for(turns), defaultdict(list)
        for case, place in zip(cases, before, strict=True):
            shares[place * scouts // turns].append(case)
        return list(shares.values())

    def _known(self) -> set[object]:
        return self._found.known() | self._learned()

    def _scout(self, cases: Sequence[Case], step: Step) -> list[_Report]:
        reports, known = [], self._known()
        for case in itertools.takewhile(lambda _: self._budget.may_search(), cases):
            tally, calls = self.tally.copy(), self._runner.node_calls
            step(case)
            news = self._known() - known
            known |= news
            reports.append(_Report(news, self.tally - tally, self._runner.node_calls - calls))
        return reports
