"""In a worker: find the steps of the solution's lab."""

import inspect
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

from properties.audit.core.case import INPUT, Case
from properties.audit.core.events import StoreUse, ToolCall
from properties.authoring import blame
from properties.compat.hypothesis import Sample
from properties.drawing import draw
from properties.errors import UsageError
from properties.reference import reading, side
from properties.reference.jobs import Name, Solution
from properties.reference.side import NotLoaded, Side
from properties.reference.subject import Subject, Supply

_PROBES = 8
_WITH_A_STORE: tuple[Supply, ...] = ("store", "runtime", "tool runtime")
_LIVE: tuple[Supply, ...] = ("model", "checkpointer", "graph", "tools")


@dataclass
class _Habits:
    """What a few calls of a function were seen to do."""

    runs_graphs: bool = False
    uses_store: bool = False
    writes_store: bool = False
    changes_memory: bool = False
    reaches_out: bool = False


def outline(solution: Solution) -> list[Name] | UsageError:
    home, subjects, starters = Path.cwd(), list[Subject](), dict[str, tuple[str, bool]]()

    def read(module: ModuleType) -> Subject:
        if not subjects:  # the audit may load it more than once
            subjects.extend(reading.subjects(module))
        starters.update({s.name: _signature(getattr(module, s.name)) for s in subjects})
        return Subject("__name__", "constant")

    try:
        with opened(solution, home, read):
            functions = [subject for subject in subjects if subject.kind in ("function", "tool")]
        habits = {function.name: _habits(solution, home, function) for function in functions}
    except UsageError as error:
        return UsageError(str(error))
    functions = [replace(f, runs_graphs=habits[f.name].runs_graphs) for f in functions]
    with_setup = {f.name: replace(f, setup=_setup(f, functions, habits)) for f in functions}
    settled = {
        name: replace(function, is_self_contained=_is_self_contained(function, habits))
        for name, function in with_setup.items()
    }
    return [
        Name(s.name, s.kind, *starters[s.name], pickle.dumps(settled.get(s.name, s)))
        for s in subjects
    ]


@contextmanager
def opened(
    solution: Solution, home: Path, choose: Callable[[ModuleType], Subject], variant: int = 0
) -> Iterator[Side]:
    """The solution's side. What goes wrong is a UsageError, for the teacher alone to read."""
    try:
        with side.opened(side.hand_in_of(solution), home, solution, choose, variant) as loaded:
            yield loaded
    except NotLoaded as failure:
        if isinstance(failure.error, UsageError):
            raise failure.error from None
        broken = blame.explain(failure.error, failure.folder, {})
        place = f", at {broken.blame}" if broken.blame else ""
        raise UsageError(f"It raises {broken.message}{place}.") from None


def _signature(value: object) -> tuple[str, bool]:
    """A function's parameters without their annotations, and whether it is asynchronous."""
    if (function := reading.function_of(value)) is None:
        return "", False
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        is_plain = isinstance(parameter.default, str | int | float | None)
        default = parameter.default if is_plain or parameter.default is parameter.empty else None
        parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(parameters)), inspect.iscoroutinefunction(function)


def _habits(solution: Solution, home: Path, function: Subject) -> _Habits:
    habits = _Habits(uses_store=function.takes("store"), runs_graphs=function.takes("graph"))
    with opened(solution, home, lambda _: function) as loaded:

        def probe() -> None:
            for start in draw(loaded.seen.space.strategy(), solution.seed, _PROBES):
                history = loaded.runner.attempt(Case({INPUT: Sample(start)}))
                habits.uses_store |= bool(history.of(StoreUse))
                habits.writes_store |= bool(loaded.stored())
                habits.changes_memory |= history.changed_memory
                own = StoreUse, ToolCall
                habits.reaches_out |= not all(isinstance(event, own) for event in history.events)

        loaded.guard.run(probe)  # the search meets a hang again, and tells of it
        habits.runs_graphs |= len(loaded.runner.tracer.shapes) > 1
    return habits


def _is_self_contained(function: Subject, habits: dict[str, _Habits]) -> bool:
    own = habits[function.name]
    if own.uses_store and not any(map(function.takes, _WITH_A_STORE)):
        return False
    shares_memory = any(habits[other.name].changes_memory for other in function.setup)
    is_live = own.reaches_out or own.runs_graphs or any(map(function.takes, _LIVE))
    return not (shares_memory or is_live)


def _setup(
    function: Subject, functions: list[Subject], habits: dict[str, _Habits]
) -> tuple[Subject, ...]:
    """The functions whose calls may leave something for this one to find.

    Those of later steps count only if no earlier one writes, so that a step needs no later one.
    """
    own = habits[function.name]

    def is_writer(other: Subject) -> bool:
        theirs = habits[other.name]
        return theirs.changes_memory or (own.uses_store and theirs.writes_store)

    def shares(other: Subject) -> bool:
        given = any(function.takes(s) and other.takes(s) for s in ("graph", "checkpointer"))
        return given or is_writer(other) or (own.uses_store and habits[other.name].uses_store)

    earlier = list(filter(shares, functions[: functions.index(function) + 1]))
    if own.uses_store and not any(map(is_writer, earlier)):
        earlier += filter(is_writer, functions)
    return tuple(earlier)
