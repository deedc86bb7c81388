"""One side of a diff: a version of the graph that runs its own cases and the other side's."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from hypothesis.errors import Unsatisfiable

from properties.audit import source
from properties.audit.core import faults
from properties.audit.core.budget import Budget
from properties.audit.core.case import Case
from properties.audit.core.events import Effect
from properties.audit.core.history import History
from properties.audit.core.law import Law, Seen
from properties.audit.core.runner import Runner
from properties.audit.diff.aims import Aims
from properties.audit.diff.behaviour import Behaviour, Describer, Step
from properties.audit.diff.listening import Listener
from properties.audit.diff.listing import Line, Listing
from properties.audit.diff.script import Asked, Prompter, Script
from properties.audit.diff.variations import OtherWay
from properties.audit.generate.calibration import calibrate
from properties.audit.generate.input_space import InputSpace
from properties.audit.instrument.operands import is_scalar
from properties.audit.search import wishes
from properties.audit.search.cache import CorpusCache
from properties.audit.search.loop import Search
from properties.compat.langgraph.shape import Shape
from properties.errors import UsageError

COMPARABLE = faults.ORDINARY | {
    faults.NEVER_STOPS,
    faults.UNOFFERED_ANSWER,
    faults.NEW_MESSAGE,
    faults.OTHER_FIRST,
}
"""The faults that mean the same to both versions. The others strike between two named nodes."""

_LONGEST_FILE = 100_000


@dataclass(frozen=True)
class Parts:
    """What a version is made of. `file` is the target's.

    Of the `inputs` that it declares, callers give those that are `passed`. `has_own_outputs` says
    that its result is less than its whole state, and `read` has the keys that its nodes look up.
    """

    file: str
    lines: list[Line]
    nodes: frozenset[str]
    inputs: frozenset[str]
    passed: frozenset[str]
    required: frozenset[str]
    outputs: frozenset[str]
    has_own_outputs: bool
    read: frozenset[str]


class GivenCases(CorpusCache):
    """Takes the place of an audit's cache, which has the cases that a search tries first."""

    def __init__(self, given: Iterator[Case]) -> None:
        self._given = given

    def cases(self, graph: Shape, space: InputSpace) -> Iterator[tuple[Case, bool]]:
        return ((case, False) for case in self._given)

    def keep(self, *_: object, **__: object) -> None:
        pass


class _ListeningRunner(Runner):
    """Notes what each turn's run `asked`, and for a thread's last turn the `files` that it left."""

    def __init__(self, runner: Runner, listener: Listener) -> None:
        super().__init__(runner.tracer, runner.simulator, runner.loop, runner.home)
        self.asked = WeakKeyDictionary[object, list[Asked]]()
        self.files = WeakKeyDictionary[object, dict[str, str | None]]()
        self._listener = listener

    def attempt(self, case: Case, **how: Any) -> History:
        history = super().attempt(case, **how)
        asked = list(self._listener.asked.values())
        self.asked.update({turn.trace: asked for turn in history.turns})
        self.files[history.trace] = dict(_written_files(history))
        return history


class Version:
    """`latest` is the run that it last described."""

    def __init__(self, runner: Runner, seen: Seen, listener: Listener) -> None:
        self._listener = listener
        self.runner = _ListeningRunner(runner, self._listener)
        self.space, self._seen = seen.space, seen
        self._listing = Listing(runner)
        self._describer = Describer([])
        self.latest: History

    def parts(self) -> Parts:
        """After a few runs, which show what callers pass and what the nodes import."""
        runner, space, graph = self.runner, self._seen.space, self.runner.graph
        with contextlib.suppress(Unsatisfiable, UsageError):  # the search reports it
            calibrate(space, runner.informed)
        self._listing = Listing(runner)
        facts = space.code.facts_of.values()
        return Parts(
            file=str(Path(source.file_at(runner.home)).absolute()),
            lines=self._listing.lines,
            nodes=frozenset(graph.paths()),
            inputs=frozenset(space.fields),
            passed=frozenset(space.fields.keys() - space.withheld),
            required=frozenset(key for key, field in space.fields.items() if field.required),
            outputs=frozenset(graph.outputs),
            has_own_outputs=set(graph.outputs) != set(graph.keys),
            read=frozenset(key for f in facts for key in (*f.looked_up, *f.attributes)),
        )

    def leave_out(self, folders: list[str]) -> None:
        """The two versions live in these folders, which is no difference between them."""
        self._describer = Describer([*folders, str(self.runner.simulator.run.process.scratch)])

    def explore(self, aims: set[int], seconds: float) -> list[Script]:
        """Search this version alone, until the lines `aims` have run and gone every way.

        Gives the cases that first came to one of them, or took a condition there another way.
        """
        progress = Aims(aims, self._listing)
        scripts: list[Script] = []

        def note(history: History, _: Seen) -> bool:
            if progress.note(history):
                scripts.append(self.script(history))
            return False

        collector = Law("aims", "note", "", worth_checking=note, faults=COMPARABLE)
        seen, budget = replace(self._seen, laws=[collector]), Budget(seconds, progress.are_met)
        with contextlib.suppress(UsageError):  # only real inputs will do
            Search(self.runner, seen, budget, lambda _: None, GivenCases(iter(()))).work()
        return scripts

    def is_whole(self, history: History) -> bool:
        """Whether this turn is the last of its thread."""
        return history.trace in self.runner.files

    def script(self, history: History | None = None) -> Script:
        history = history or self.latest
        return Script.of(history, self.runner.asked[history.trace])

    def run(self, script: Script, own: Case | None = None) -> History:
        prompter = self._listener.prompter = Prompter(script, self.runner.graph, own)
        try:
            return self.runner.run(prompter.case)
        finally:
            self._listener.prompter = None

    def follow(self, script: Script, own: Case | None = None) -> Behaviour:
        """Run the other version's case."""
        return self.describe(self.run(script, own))

    def describe(self, history: History) -> Behaviour:
        self.latest = history
        ran = self._listing.indexes(line for turn in history.turns for line in turn.statements)
        return replace(self._behaviour(history), ran=frozenset(ran))

    def again(self, repeat: int) -> Behaviour:
        """Run the latest case once more, with other luck."""
        latest = self.latest
        return self._behaviour(self.runner.attempt(latest.case, repeat=repeat, limit=latest.limit))

    def other_ways(self, aims: set[int]) -> list[OtherWay]:
        """How each condition of the latest run could go otherwise, on or around these lines."""
        found: dict[wishes.Goal, OtherWay] = {}
        aim_of = self._guards_of(aims) | {line: line for line in aims}
        for condition in self.latest.conditions:
            lines = self._listing.indexes([condition.probe])
            for line in (aim_of[line] for line in lines if line in aim_of):
                for goal, wished in wishes.ways(condition):
                    # Only plain data can cross to the other process.
                    if wished and all(is_scalar(w.had) and is_scalar(w.wanted) for w in wished):
                        found.setdefault(goal, OtherWay(line, repr(goal), tuple(wished)))
        return list(found.values())

    def steps(self) -> list[Step]:
        calls, ran = self.latest.calls_in_thread, self._listener.statements
        lines = {call: self._listing.indexes(ran.get(call, ())) for call in calls}
        return self._describer.steps(self.latest, lines)

    def _guards_of(self, aims: set[int]) -> dict[int, int]:
        """The line of each `if` or `match` that has one of these lines within it, with that one."""
        guards = {}
        for statement in self.runner.instrumenter.statements():
            for line in aims.intersection(self._listing.indexes([statement])):
                inner = statement
                while outer := inner.before:
                    if inner.gate in ("true", "false", "case"):
                        guards.update(dict.fromkeys(self._listing.indexes([outer]), line))
                    inner = outer
        return guards

    def _behaviour(self, history: History) -> Behaviour:
        return self._describer.behaviour(history, self.runner.files[history.trace])


@contextlib.contextmanager
def observed(runner: Runner, seen: Seen) -> Iterator[Version]:
    """A loaded graph as one side of a diff."""
    listener = Listener(runner)
    with listener.installed():
        yield Version(runner, seen, listener)


def _written_files(history: History) -> Iterator[tuple[str, str | None]]:
    """Each file that the thread changed, with the text that it was left with."""
    for effect in history.in_thread(Effect):
        match effect.arguments:
            case [str(path)] if "()" in effect.name:  # named after open() and its like
                try:
                    with Path(path).open(encoding="utf-8", errors="backslashreplace") as file:
                        yield path, file.read(_LONGEST_FILE)
                except OSError:  # it is gone again, or is a folder
                    yield path, None
