"""All that touches Hypothesis's internals: to draw one value at a time, and to shrink from it."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, TypeVar

from hypothesis import configuration, settings
from hypothesis.control import BuildContext
from hypothesis.errors import StopTest, Unsatisfiable, UnsatisfiedAssumption
from hypothesis.internal.conjecture import providers
from hypothesis.internal.conjecture.choice import choice_from_index, choice_permitted
from hypothesis.internal.conjecture.data import ConjectureData
from hypothesis.internal.conjecture.engine import ConjectureRunner
from hypothesis.internal.conjecture.shrinker import StopShrinking
from hypothesis.internal.constants_ast import Constants
from hypothesis.strategies import SearchStrategy

T = TypeVar("T")

_HOME = "__hypothesis_home_directory"
_ATTEMPTS = 50
_KINDS = {bool: "boolean", int: "integer", float: "float", str: "string", bytes: "bytes"}


@dataclass(frozen=True)
class Sample:
    """A value, with the strategy and the choices that gave it. Without those it cannot shrink."""

    value: Any
    strategy: SearchStrategy[Any] | None = None
    choices: tuple[Any, ...] = ()


class OutOfBudget(BaseException):
    """Ends a shrink. Not an Exception, so that Hypothesis lets it through."""


class _Unchecked(SearchStrategy[T]):
    """One is made for every reply, and Hypothesis's checks of it cost more than its draw."""

    cached_is_empty = False

    def validate(self) -> None:
        pass


class Sampled(_Unchecked[Sample]):
    """A strategy's values as samples."""

    def __init__(self, strategy: SearchStrategy[Any]) -> None:
        super().__init__()
        self._strategy = strategy

    def do_draw(self, data: ConjectureData) -> Sample:
        first = len(data.nodes)
        value = data.draw(self._strategy)
        return Sample(value, self._strategy, tuple(node.value for node in data.nodes[first:]))


class StartingAt(SearchStrategy[int]):
    """Always draws `start`, and shrinks from there toward 0."""

    def __init__(self, start: int) -> None:
        super().__init__()
        self._start = start

    def do_draw(self, data: ConjectureData) -> int:
        forced = None if getattr(data, "shrinking", False) else self._start
        return data.draw_integer(min(self._start, 0), max(self._start, 0), forced=forced)


class Indexed(_Unchecked[T]):
    """What `build` makes of indexes below the counts that it asks for."""

    def __init__(self, build: Callable[[Callable[[int], int]], T]) -> None:
        super().__init__()
        self._build = build

    def do_draw(self, data: ConjectureData) -> T:
        return self._build(lambda count: data.draw_integer(0, count - 1))

    def sample(self, seed: int | None) -> Sample:
        """Without the engine, whose bookkeeping would take longer than a model's reply."""
        chance, choices = Random(seed or 0), list[int]()

        def index_below(count: int) -> int:
            choices.append(0 if seed is None else chance.randrange(count))
            return choices[-1]

        return Sample(self._build(index_below), self, tuple(choices))


class _Scripted(ConjectureData):
    """Makes the given choices where they fit, then random ones or, with no seed, the simplest."""

    def __init__(self, seed: int | None, choices: Sequence[Any]) -> None:
        super().__init__(random=Random(seed or 0))
        self._script, self._simplest = iter(choices), seed is None

    def _draw(self, kind: Any, constraints: Any, *, observe: bool, forced: Any) -> Any:
        given = next(self._script, None) if observe else None
        if forced is None and observe:
            if _KINDS.get(type(given)) == kind and choice_permitted(given, constraints):  # type: ignore[arg-type]
                forced = given
            elif self._simplest:
                forced = choice_from_index(0, kind, constraints)
        return super()._draw(kind, constraints, observe=observe, forced=forced)


def sample(
    strategy: SearchStrategy[Any], seed: int | None = None, choices: Sequence[Any] = ()
) -> Sample:
    """One value, in any thread. It begins with `choices`, and is the simplest if it has no seed."""
    if isinstance(strategy, Indexed) and not choices:
        return strategy.sample(seed)
    for attempt in range(_ATTEMPTS):
        data = _Scripted((seed or 0) + attempt if attempt else seed, choices)
        with contextlib.suppress(StopTest, UnsatisfiedAssumption):
            return _drawn(data, Sampled(strategy))
    raise Unsatisfiable


def shrink_from(
    strategy: SearchStrategy[T], choices: Sequence[Any], fails: Callable[[T], bool], tries: int
) -> Sample | None:
    """The smallest failing value that is reached from `choices`, or None if theirs does not fail.

    It stops after `tries` values, or when `fails` raises OutOfBudget.
    """
    failing: dict[tuple[Any, ...], T] = {}

    def test(data: Any) -> None:
        if runner.call_count > tries:
            raise OutOfBudget
        data.shrinking = True
        try:
            value = _drawn(data, strategy)
        except Exception:
            data.mark_invalid()
        if fails(value):
            failing[data.choices] = value

    quiet = settings(settings.get_profile("default"), database=None, deadline=None)
    runner = ConjectureRunner(test, settings=quiet, random=Random(0), ignore_limits=True)
    first: Any = runner.cached_test_function(tuple(choices))
    if not failing:
        return None
    shrinker = runner.new_shrinker(first, lambda data: getattr(data, "choices", None) in failing)
    with contextlib.suppress(OutOfBudget, StopShrinking):
        shrinker.greedy_shrink()  # `shrink` opens with random tries, which seldom pay on a budget
        shrinker.shrink()
    smallest = shrinker.shrink_target.choices
    return Sample(failing[smallest], strategy, smallest)


def _drawn(data: ConjectureData, strategy: SearchStrategy[T]) -> T:
    with BuildContext(data, wrapped_test=_drawn):
        return data.draw(strategy)


def cache_folder() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(cache, "graphlaws")


@contextlib.contextmanager
def isolated_generation() -> Iterator[None]:
    """Hypothesis mixes the literals of every loaded local module into what it draws: stop that.

    Its tables of Unicode go to the user's cache, not to a `.hypothesis` in the current folder.
    """
    collect, home = providers._get_local_constants, getattr(configuration, _HOME)
    none = Constants()
    providers._get_local_constants = lambda: none
    providers.CONSTANTS_CACHE.cache.clear()
    configuration.set_hypothesis_home_dir(cache_folder())
    try:
        yield
    finally:
        providers._get_local_constants = collect
        providers.CONSTANTS_CACHE.cache.clear()
        configuration.set_hypothesis_home_dir(home)
