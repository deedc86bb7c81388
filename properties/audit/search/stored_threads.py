"""With `--checkpoints`, the search begins by replaying stored threads from their first input."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hypothesis import strategies as st

from properties.audit.core.case import USER, Case, input_of, turn_name
from properties.audit.core.history import History
from properties.audit.core.results import AuditResult, RealThread, Skip
from properties.audit.core.runner import Runner
from properties.audit.generate.input_space import InputSpace, Start
from properties.audit.generate.json_form import context_from_json, input_from_json, to_json
from properties.audit.search.multi_turn import MOST_TURNS
from properties.audit.search.recorded import Recorded
from properties.compat.hypothesis import Sample, sample
from properties.compat.langgraph import storage
from properties.compat.langgraph.stored_threads import StoredThread
from properties.compat.langgraph.stored_turns import StoredTurn, turns_of
from properties.compat.langgraph.tracer import RunSetup
from properties.errors import UsageError
from properties.isolation import heartbeat

_TURNS_IN_ALL = 2_000
_SUBJECT = "stored threads"
_FOREIGN = "The nodes and keys are another graph's."


class _Unusable(Exception):
    """A thread gives no case. The text says why, and quotes nothing of it."""


class StoredThreads:
    """A phase of the search, which has made so many `runs`."""

    name = _SUBJECT
    share = 0.4

    def __init__(self, runner: Runner, space: InputSpace) -> None:
        self._runner, self._space = runner, space
        self._options = options = runner.options
        self._copy = None if options.is_upgrade else options.stored_threads
        self._cases = self._all()
        self._judged: list[RealThread] = []
        self._shortened = Counter[str]()
        self.runs = self._finished = self._turns = self._planned = 0

    def next_case(self) -> Case | None:
        return next(self._cases, None)

    def take(self, history: History, work: int, *, is_new: bool) -> None:
        self.runs += 1
        self._finished += history.finished
        self._turns += len(history.turns)
        if len(history.turns) < self._planned:
            self._shortened["A turn did not get to its end."] += 1
        self._judged.append(RealThread(str(history.case.start.origin), (), "replayed"))

    def added_to(self, result: AuditResult) -> AuditResult:
        """With each thread's outcome, and with how many were left out and why."""
        if self._copy is None:
            return result
        unchecked = Counter(thread.reason for thread in self._judged if thread.reason)
        told = [f"{count:,} unchecked. {why}" for why, count in unchecked.items()]
        told += [
            f"{count:,} replayed only in part. {why}" for why, count in self._shortened.items()
        ]
        if not self._copy.total:
            told.append(f"{self._options.checkpoints} holds none.")
        elif len(self._judged) < self._copy.total:
            told.append(f"Only the latest {len(self._judged):,} of {self._copy.total:,} were read.")
        has_missed_all = not self.runs and bool(unchecked.keys() - {_FOREIGN})
        return replace(
            result,
            phases_not_run=result.phases_not_run + (_SUBJECT,) * has_missed_all,
            examples=result.examples + self.runs,
            completed=result.completed + self._finished,
            skipped=(*result.skipped, *(Skip(_SUBJECT, words) for words in told)),
            real_threads=tuple(self._judged),
        )

    def _all(self) -> Iterator[Case]:
        for thread in self._copy.threads() if self._copy else ():
            if self._turns >= _TURNS_IN_ALL:
                return
            heartbeat.restart_clock()
            try:
                turns, why_not_all = self._turns_of(thread)
                case = self._case(thread.id, turns)
            except _Unusable as why:
                self._judged.append(RealThread(thread.id, (), "unchecked", reason=str(why)))
                continue
            self._shortened.update([why_not_all] if why_not_all else [])
            self._planned = len(turns)
            yield Recorded(self._runner, turns).added_to(case)

    def _turns_of(self, thread: StoredThread) -> tuple[list[StoredTurn], str]:
        """Those that can be replayed, and why the later ones cannot."""
        graph, most = self._runner.graph, self._options.turns or MOST_TURNS
        try:
            saver = thread.saver(storage.serializer(graph.graph))
            self._runner.tracer.setup = RunSetup(saver=saver)
            turns = list(itertools.islice(turns_of(graph, saver, thread.id), most + 1))
        except Exception as error:  # its words may quote the thread
            raise _Unusable(f"The graph's serializer fails with {type(error).__name__}.") from None
        if not turns:
            raise _Unusable("The checkpoint with the first input is not stored.")
        if self._is_foreign(turns):
            raise _Unusable(_FOREIGN)
        why = f"A thread is given at most {most} turns (--turns)."
        if not storage.has_checkpointer(graph.graph):
            most, why = 1, "The graph has no checkpointer for later turns. Try --served."
        for count, turn in enumerate(turns[:most], start=1):
            if turn.was_edited:
                return turns[:count], "A caller edited the state, which is not replayed."
        return turns[:most], why if turns[most:] else ""

    def _is_foreign(self, turns: list[StoredTurn]) -> bool:
        """A database may serve several graphs. Nodes that were only renamed write the same keys."""
        tasks = [task for turn in turns for task in turn.tasks]
        keys = {
            channel
            for task in tasks
            for channel, _ in task.writes
            # Any other channel only leads to the next node.
            if ":" not in channel and not channel.startswith("__")
        }
        own = {key for _, shape in self._runner.graph.walk() for key in shape.keys}
        return not (any(task.path for task in tasks) or keys <= own)

    def _case(self, id: str, turns: list[StoredTurn]) -> Case:
        context, decisions = self._context(turns[0].settings), {}
        for number, turn in enumerate(turns):
            try:
                given = input_from_json(self._runner.graph, to_json(turn.input, whole=True), "It")
            except UsageError:
                raise _Unusable("The graph does not take a stored input.") from None
            decisions[input_of(turn_name(number))] = Sample(Start(given, context, id))
        if self._options.contexts:
            decisions[USER] = Sample(self._likest_user(turns[0].settings))
        return Case(decisions, real=True)

    def _context(self, settings: dict[str, Any]) -> Any:
        """The stored settings that the graph declares or names, and the rest made up."""
        graph, is_written = self._runner.graph, self._runner.instrumenter.is_written
        if self._options.users:
            return None
        schema = graph.settings_schema
        declared = graph.keys_of(schema) if schema else ()
        known = {
            key: to_json(value, whole=True)
            for key, value in settings.items()
            if key in declared or (not graph.context_schema and is_written(key))
        }
        made_up = sample(self._space.around(st.none())).value.context
        return (made_up or {}) | context_from_json(graph, known) if known else made_up

    def _likest_user(self, settings: dict[str, Any]) -> int:
        """The number of the given context that agrees most with the stored settings."""
        users = [to_json(context, whole=True) for context in self._options.contexts]
        scores = [
            sum(key in user and user[key] == value for key, value in settings.items())
            for user in (user if isinstance(user, dict) else {} for user in users)
        ]
        return scores.index(max(scores))
