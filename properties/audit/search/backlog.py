"""Keep a law whose reruns are slow from using up the time to search. Its checks wait instead."""

import time
from collections import defaultdict, deque

from properties.audit.core.history import History
from properties.audit.core.law import Law, Seen
from properties.audit.core.runner import Runner
from properties.audit.laws import LAWS
from properties.audit.laws.completion import completes
from properties.audit.search.findings import Findings

_SHARE_OF_A_LAW = 0.05


class Backlog:
    """With no time limit, nothing waits. Nor do crashes, rules, or comparisons of two versions."""

    def __init__(self, found: Findings, seen: Seen, runner: Runner, seconds: float) -> None:
        self._found, self._seen, self._runner = found, seen, runner
        self._allowed = _SHARE_OF_A_LAW * seconds
        self._spent = defaultdict[str, float](float)
        self._waiting = deque[tuple[Law, History, bool]]()

    def check(self, history: History) -> None:
        for law in self._found.laws:
            if self._spent[law.id] > self._allowed and law in LAWS and law is not completes:
                self._waiting.append((law, history, self._seen.novel))
                continue
            started, work = time.monotonic(), self._runner.node_calls
            self._found.check_one(law, history, self._seen)
            if self._runner.node_calls > work:
                self._spent[law.id] += time.monotonic() - started

    def catch_up(self) -> None:
        """Make the check that has waited longest."""
        law, history, self._seen.novel = self._waiting.popleft()
        self._found.check_one(law, history, self._seen)

    def __len__(self) -> int:
        return len(self._waiting)
