"""What a law is, what it is given, and what it yields."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Concatenate, ParamSpec, TypeVar

from properties.audit.core.events import Connection
from properties.audit.core.faults import ORDINARY
from properties.audit.core.history import History
from properties.audit.core.observations import Statement
from properties.audit.core.options import Options
from properties.audit.core.results import Severity
from properties.audit.core.runner import Rerun
from properties.audit.generate.input_space import InputSpace
from properties.compat.langgraph.shape import Shape

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Cause:
    """Picks out the violations of `law`, at `node` and `key` where those are given."""

    law: str
    node: str | None = None
    key: str | None = None


@dataclass(frozen=True, kw_only=True)
class Violation:
    """A law's violations with one `about` are one finding, so it holds no line number.

    One that `follows` another is part of it, and one that is `demoted` is only a note. One that
    is `tentative` needs its law's `confirm`, and then stands for all else with the same `about`.
    Unless it says whether it is `hardening`, it is if its history is unlikely. It has a `story`
    if its history tells only a part. One that `is_habit` is one cause with its like on the same
    key, in whichever node.
    """

    about: tuple[object, ...]
    message: str
    location: str
    node: str | None = None
    key: str | None = None
    hint: str = ""
    demoted: bool = False
    tentative: bool = False
    is_habit: bool = False
    hardening: bool | None = None
    follows: tuple[Cause, ...] = ()
    story: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True)
class Unchecked:
    """Why a law could not be checked on a history. It is `routine` if nothing called for it."""

    reason: str
    routine: bool = False


@dataclass(kw_only=True, eq=False)
class Seen:
    """What the audit has met so far. `shapes` has every graph, and `tally` counts plain data.

    `histories` has the first few and one of each path. The latest is `novel` if its path was new.
    `found` has the findings' ids, and `settled` those that no other history could make graver.
    `passed` has the statements that have run without ending a run in an error.
    `import_error` ended the target's import after the graph was made.
    """

    options: Options
    laws: Sequence["Law"]
    shapes: list[Shape]
    space: InputSpace
    blocked_at_import: list[Connection]
    import_error: BaseException | None = None
    histories: list[History] = field(default_factory=list)
    novel: bool = True
    tally: Counter[object] = field(default_factory=Counter)
    found: set[str] = field(default_factory=set)
    settled: set[str] = field(default_factory=set)
    passed: set[Statement] = field(default_factory=set)

    def note_statements(self, history: History) -> None:
        self.passed |= history.passed_statements

    def is_due(self, suspects: Iterable[object], times: float) -> bool:
        """Count these as met once more. Returns whether one has been met at most so many times."""
        distinct = set(suspects)
        self.tally.update(distinct)
        return any(self.tally[suspect] <= times for suspect in distinct)

    def is_routine(self, history: History) -> bool:
        """Whether a later turn or an injected fault took a known path, and so needs no rerun."""
        return not (self.novel or history.is_plain)


HistoryCheck = Callable[[History, Rerun], Iterable[Violation | Unchecked]]


@dataclass(frozen=True, eq=False)
class Law:
    """`check` reads one history, and `check_graph` what needs no run, or all of them.

    `worth_checking` spares a costly check. `skip_reason` is why the whole audit did not test it:
    a text if that is routine. A law is shown only the threads whose faults are all among its own.
    """

    id: str
    severity: Severity
    hint: str
    check: HistoryCheck = lambda history, rerun: ()
    check_graph: Callable[[Seen], Iterable[Violation]] = lambda seen: ()
    worth_checking: Callable[[History, Seen], bool] = lambda history, seen: True
    confirm: Callable[[Violation, History, Rerun, Seen], bool] = lambda *_: True
    skip_reason: Callable[[Seen], str | Unchecked | None] = lambda seen: None
    faults: frozenset[str] = ORDINARY

    def applies_to(self, history: History) -> bool:
        return all(each.name in self.faults for each in history.faults)


def law(id: str, severity: Severity, hint: str, **more: Any) -> Callable[[HistoryCheck], Law]:
    """Make a law of its check."""
    return lambda check: Law(id, severity, hint, check, **more)


def shared(analysis: Callable[Concatenate[History, P], T]) -> Callable[Concatenate[History, P], T]:
    """For work that is needed twice, as by two laws: do it once for a history."""
    latest: list[Any] = [None, None]

    @functools.wraps(analysis)
    def once(history: History, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if latest[0] is not history:
            latest[:] = history, analysis(history, *args, **kwargs)
        result: T = latest[1]
        return result

    return once
