"""The search's second phase: threads of several turns, and runs that follow another's."""

import math
from collections import Counter
from collections.abc import Iterator

from properties.audit.core.case import Case
from properties.audit.core.events import ModelCall
from properties.audit.core.history import History
from properties.audit.core.runner import Runner
from properties.audit.core.sequels import followed_by
from properties.audit.generate.conversation import conversation_key, has_threads, messages_in
from properties.audit.generate.input_space import InputSpace
from properties.audit.search import wishes
from properties.audit.search.corpus import Corpus
from properties.audit.search.multi_turn import (
    MOST_TURNS,
    Threads,
    was_trimmed,
)
from properties.audit.search.trimming import Size, size_when_cut
from properties.audit.search.users import OtherUsers

THOROUGH = 30
"""From so many examples on, an audit also does what takes long."""

_EXAMPLES_FOR_A_THREAD = 16
_RUNS_OF_MANY_TURNS = 5
_CALLS_FOR_MANY_TURNS = 1_500
_EXAMPLES_FOR_A_REPEAT = 4
_EXAMPLES_FOR_A_SEQUEL = 8
_REPEATS_OF_A_PATH = 3
_MANY_RUNS = 5
_DEEPEST = 6
_USUAL_SIZE = Size(turns=3, letters=0)


class LaterTurns:
    """`threads` counts its runs. Its work is in step with the number of `examples`."""

    name = "later turns"
    share = 0.2

    def __init__(self, runner: Runner, space: InputSpace, corpus: Corpus, examples: int) -> None:
        self.threads = 0
        self._users = OtherUsers(runner, space)
        self._runner, self._corpus, self._examples = runner, corpus, examples
        self._cases: Iterator[Case] | None = None
        self._latest: History | None = None
        self._work = 0
        self._continued = set[object]()

    def has_work(self) -> bool:
        """Whether its first case may be waiting. Unlike `next_case`, this never runs the graph."""
        runner = self._runner
        finished = [turn for turn in self._corpus.first_turns() if turn.finished]
        if runner.options.turns != 1 and has_threads(runner.graph):
            return bool(finished)
        return not runner.options.is_upgrade and bool(self._users.writers(finished))

    def next_case(self) -> Case | None:
        if self._cases is None:
            if not (finished := [turn for turn in self._corpus.first_turns() if turn.finished]):
                return None
            self._cases = self._all(sorted(finished, key=lambda history: history.case.size))
        return next(self._cases, None) or self._one_turn_more()

    def take(self, history: History, work: int, *, is_new: bool) -> None:
        self.threads += bool(history.earlier)
        self._latest = history
        self._work += work

    def _one_turn_more(self) -> Case | None:
        """A turn that did something new may leave the state that a further one needs."""
        runner, most = self._runner, self._examples // _EXAMPLES_FOR_A_SEQUEL
        if len(self._continued) >= most or not has_threads(runner.graph):
            return None
        if not (self._corpus.has_gaps() or self._corpus.unreached()):
            return None
        for history in reversed(self._corpus.novel):
            has_room = len(history.turns) < (runner.options.turns or _DEEPEST)
            is_promising = history.earlier or self._corpus.unreached()
            course = history.statements
            if history.finished and has_room and is_promising and course not in self._continued:
                self._continued.add(course)
                return followed_by(history.case, history, history.trace.turn)
        return None

    def _all(self, pool: list[History]) -> Iterator[Case]:
        runner = self._runner
        if runner.options.turns != 1 and has_threads(runner.graph):
            yield from self._threads(pool)
        if not runner.options.is_upgrade:
            yield from self._after_other_runs([turn for turn in pool if turn.changed_memory])
            yield from self._users.cases(pool)

    def _threads(self, pool: list[History]) -> Iterator[Case]:
        threads = Threads(pool, self._runner.learnt.words)
        for case in threads.short(max(2, self._examples // _EXAMPLES_FOR_A_THREAD)):
            yield case
            if self._latest and (longer := self._up_to_a_limit(self._latest)):
                yield longer
        size = self._size_to_outgrow(pool)
        most = self._work + _CALLS_FOR_MANY_TURNS
        # Whether a cut falls badly is a matter of chance, so it gets several.
        for _ in range(_RUNS_OF_MANY_TURNS):
            if size is None or self._work > most:
                break
            yield threads.long(size)
            if not (self._latest and was_trimmed(self._latest)):
                break

    def _size_to_outgrow(self, pool: list[History]) -> Size | None:
        """Where a caller cannot pass a conversation, only a thread can show whether it is cut."""
        runner, size = self._runner, None
        if self._examples >= THOROUGH and conversation_key(runner.graph):
            asking = [turn for turn in pool if turn.of(ModelCall)] or pool
            turn = max(asking, key=lambda turn: len(turn.nodes))
            if not messages_in(runner.graph, turn.start.input):
                return _USUAL_SIZE
            size = size_when_cut(runner, turn)
        return size or (_USUAL_SIZE if runner.options.turns else None)

    def _up_to_a_limit(self, history: History) -> Case | None:
        """The thread with its last turn repeated, until what it counts passes its limit."""
        if not (history.earlier and history.earlier.earlier and history.finished):
            return None
        before = {test.probe: wishes.distance(test) for test in history.earlier.conditions}
        now = {test.probe: wishes.distance(test) for test in history.conditions}
        needed = [
            math.floor(far / (was - far)) + 1
            for probe, far in now.items()
            if far is not None and (was := before.get(probe)) and 0 <= far / was < 1
        ]
        room = (self._runner.options.turns or MOST_TURNS) - len(history.turns)
        case = history.case
        for _ in range(max((more for more in needed if more <= room), default=0)):
            case = followed_by(case, history, history.trace.turn)
        return None if case is history.case else case

    def _after_other_runs(self, pool: list[History]) -> Iterator[Case]:
        """Code that remembers a run may treat the next one differently, be it the same or not."""
        of_path, varied = Counter[object](), []
        for history in reversed(pool):
            outcomes = frozenset((test.probe, test.outcome) for test in history.conditions)
            of_path[history.statements, outcomes] += 1
            if of_path[history.statements, outcomes] <= _REPEATS_OF_A_PATH:
                varied.append(history)
        pool = varied[: max(2, self._examples // _EXAMPLES_FOR_A_REPEAT)][::-1]
        for place, history in enumerate(pool):
            yield history.case.after([history.case])
            if place:
                yield history.case.after([pool[place - 1].case])
        for history in pool[-1:]:
            yield history.case.after([history.case] * _MANY_RUNS)
