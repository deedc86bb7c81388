"""Strategies for values that are put together from parts, each of which shrinks on its own."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from hypothesis import strategies as st

from properties.compat.hypothesis import Indexed, Sample, StartingAt

T = TypeVar("T")

_KEPT = StartingAt(1)


class Pick(Protocol):
    """Picks a named part among options, the simplest first. One listed twice is twice as likely."""

    def __call__(self, name: str, options: Sequence[T], /) -> T: ...


def picked(build: Callable[[Pick], T]) -> st.SearchStrategy[T]:
    """What `build` makes of picks that Hypothesis draws. One name always gets one pick."""

    def built(index_below: Callable[[int], int]) -> T:
        places: dict[str, int] = {}

        def pick(name: str, options: Sequence[Any]) -> Any:
            if name not in places:
                places[name] = index_below(len(options))
            return options[places[name] % len(options)]

        return build(pick)

    return Indexed(built)


def one_of(options: Sequence[T]) -> st.SearchStrategy[T]:
    """Like `sampled_from`, and quicker to draw by itself."""
    return Indexed(lambda index_below: options[index_below(len(options))])


def sweeping(turn: int) -> Pick:
    """Picks that go through every option as turns pass, so that a loop meets its exit.

    Exits tend to be first or last, so the sweep works inwards from both ends.
    """

    def pick(name: str, options: Sequence[T]) -> T:
        distinct = list({repr(option): option for option in options}.values())
        count = len(distinct)
        # Later laps shift picks against each other, to vary their combinations.
        shift = digest(name, turn // count) if turn >= max(count, 4) else 0
        place = (turn + shift) % count
        return distinct[-1 - place // 2 if place % 2 else place // 2]

    return pick


def first(name: str, options: Sequence[T], /) -> T:
    return options[0]


def within(prefix: str, pick: Pick) -> Pick:
    return lambda name, options: pick(f"{prefix}{name}", options)


def digest(*parts: object) -> int:
    """A hash that is the same in every process."""
    return int.from_bytes(hashlib.blake2b(ascii(parts).encode(), digest_size=8).digest())


def all_of(parts: Sequence[st.SearchStrategy[T]]) -> st.SearchStrategy[list[T]]:
    """A value of every part. Shrinking may leave any out, and tries whole halves first."""
    return _all_of(*parts)


@functools.lru_cache(maxsize=256)  # the halves of a long list are alike
def _all_of(*parts: st.SearchStrategy[T]) -> st.SearchStrategy[list[T]]:
    half = len(parts) // 2
    inner: Any = (_all_of(*parts[:half]), _all_of(*parts[half:])) if half else parts

    def joined(drawn: tuple[Any, ...]) -> list[T]:
        kept, *values = drawn
        return [] if not kept else values[0] + values[1] if half else values

    return st.tuples(_KEPT, *inner).map(joined)


def choices_of_all(samples: Sequence[Sample]) -> list[Any]:
    """The choices with which `all_of` these samples' strategies gives their values."""
    if half := len(samples) // 2:
        return [1, *choices_of_all(samples[:half]), *choices_of_all(samples[half:])]
    return [1, *(choice for each in samples for choice in each.choices)]


def key_in(path: str) -> str:
    """The last key of a value's path. The items of a list go by the key of the list."""
    return path.rstrip("/0123456789").rpartition("/")[2]
