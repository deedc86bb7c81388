"""Take first turns that finished on to later turns, and then to bad days."""

from collections import Counter
from collections.abc import Callable, Sequence

from properties.audit.core.bad_days import BadDays
from properties.audit.core.budget import Budget
from properties.audit.core.case import Case
from properties.audit.core.events import ModelCall
from properties.audit.core.history import History
from properties.audit.core.long_threads import Threads, has_threads, was_trimmed
from properties.audit.core.runner import Runner
from properties.audit.generate.conversation import conversation_key

_BAD_DAYS, _WORK = "bad days", "work of bad days"
_THOROUGH = 30
_CALLS_FOR_AN_EXAMPLE = 20
_EXAMPLES_FOR_A_THREAD = 16
_LONG_THREADS = 5
_CALLS_FOR_LONG_THREADS = 1_500
_MESSAGES_LIKE_A_CALL = 8


class Lives:
    """The work is in step with the number of `examples`.

    `judge` is given each new turn, and `reached` has the nodes that it has seen.
    """

    def __init__(
        self,
        runner: Runner,
        budget: Budget,
        tally: Counter[object],
        judge: Callable[[History], None],
        examples: int,
    ) -> None:
        self.threads = 0
        self._runner, self._budget, self._tally = runner, budget, tally
        self._judge, self._examples = judge, examples
        self._queue = BadDays(runner.environment.words, tally)

    @property
    def bad_days(self) -> int:
        return self._tally[_BAD_DAYS]

    def go_on(self, first_turns: Sequence[History]) -> None:
        runner, pool = self._runner, sorted(first_turns, key=lambda history: history.case.size)
        for history in pool:
            self._queue.plan(history)
        if pool and not self.threads and runner.options.turns != 1 and has_threads(runner.graph):
            self._run_threads(Threads(pool, runner.home, runner.environment.words))
        if runner.options.is_upgrade:
            return
        for case in self._queue:
            if self._left() < 0 or not self._budget.may_search():
                break
            self._run_bad_day(case)

    def _left(self) -> int:
        return _CALLS_FOR_AN_EXAMPLE * max(self._examples, _THOROUGH) - self._tally[_WORK]

    def _run_bad_day(self, case: Case) -> None:
        runner, tally = self._runner, self._tally
        if self._queue.is_needless(case):
            return
        tally[_BAD_DAYS] += 1
        before, history = runner.node_calls, runner.run(case)
        for turn in history.turns:
            if turn.mishaps:
                self._queue.learn(turn)
                self._judge(turn)
        tally[_WORK] += runner.node_calls - before + _weight_of_prompts(history)

    def _run_threads(self, threads: Threads) -> None:
        for case in threads.short(max(2, self._examples // _EXAMPLES_FOR_A_THREAD)):
            self._run_thread(case)
        chats = self._examples >= _THOROUGH and conversation_key(self._runner.graph)
        most = self._runner.node_calls + _CALLS_FOR_LONG_THREADS
        for make in (threads.long, threads.wordy) if chats or self._runner.options.turns else ():
            # Whether a cut falls badly is a matter of chance, so it gets several.
            for _ in range(_LONG_THREADS):
                if not self._run_thread(make()) or self._runner.node_calls > most:
                    break

    def _run_thread(self, case: Case | None) -> bool:
        """Returns whether its conversation was trimmed."""
        if case is None or not self._budget.may_search():
            return False
        self.threads += 1
        history = self._runner.run(case)
        for turn in history.turns[1:]:
            self._judge(turn)
            if turn.finished:
                self._queue.plan(turn)
        return was_trimmed(history)


def _weight_of_prompts(history: History) -> int:
    """A node takes longer as its conversation grows."""
    calls = (call for turn in history.turns for call in turn.of(ModelCall))
    return sum(len(call.request.messages) for call in calls) // _MESSAGES_LIKE_A_CALL
