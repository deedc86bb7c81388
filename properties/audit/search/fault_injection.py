"""The search's third phase: runs that passed, each with one fault injected."""

from collections import deque

from properties.audit.core.case import Case
from properties.audit.core.events import ModelCall
from properties.audit.core.history import History
from properties.audit.core.runner import Runner
from properties.audit.search.fault_queue import FaultQueue
from properties.audit.search.later_turns import THOROUGH

_CALLS_FOR_AN_EXAMPLE = 20
_MESSAGES_LIKE_A_CALL = 8


class FaultInjection:
    """`runs` counts its runs. `candidates` are the turns into which it has yet to inject."""

    name = "injected faults"
    share = 0.3

    def __init__(self, runner: Runner, examples: int) -> None:
        self.runs = 0
        self.candidates: list[History] = []
        self._runner = runner
        self._queue = FaultQueue(runner)
        self._ready = deque[Case]()
        self._work_left = _CALLS_FOR_AN_EXAMPLE * max(examples, THOROUGH)

    def has_work(self) -> bool:
        """Unlike `next_case`, this never runs the graph."""
        if self._runner.options.is_upgrade or self._work_left < 0:
            return False
        for history in sorted(self.candidates, key=lambda history: history.case.size):
            self._queue.plan(history)
        self.candidates.clear()
        return bool(self._ready or self._queue)

    def next_case(self) -> Case | None:
        while self.has_work():
            if not self._ready:
                self._ready += self._queue.pop()
            elif not self._queue.is_needless(case := self._ready.popleft()):
                return case
        return None

    def take(self, history: History, work: int, *, is_new: bool) -> None:
        self.runs += 1
        for turn in history.turns:
            self._queue.learn(turn)
        # A node takes longer as its conversation grows.
        messages = sum(len(call.request.messages) for call in history.in_thread(ModelCall))
        self._work_left -= work + messages // _MESSAGES_LIKE_A_CALL
