"""The data that decides every reply of one example.

A reply is a series of named decisions, each among options that are ordered simplest first. The
name picks a cell of the script and the cell picks the option, so a script needs no knowledge of
the graph, and lowering a cell simplifies one decision and leaves the others alone.
"""

import hashlib
from collections.abc import Sequence
from typing import Protocol, TypeAlias, TypeVar

from hypothesis import strategies as st

T = TypeVar("T")

Script: TypeAlias = Sequence[int]
"""A mode, a lead, then cells from 0 to 255. Whatever is left out counts as 0."""

_CELLS = 48
_BY_PROMPT = 2
_LONGEST_LEAD = 2


class Choose(Protocol):
    """Makes a named decision. An option that is listed twice is twice as likely."""

    def __call__(self, name: str, options: Sequence[T], /) -> T: ...


def scripts() -> st.SearchStrategy[Script]:
    """Scripts for any graph."""
    cells = st.binary(min_size=1 + _CELLS, max_size=1 + _CELLS)
    return st.builds(_joined, st.integers(0, _BY_PROMPT), cells)


def _joined(mode: int, cells: bytes) -> Script:
    return tuple(bytes([mode, *cells]).rstrip(b"\0"))


def digest(*parts: object) -> int:
    """A hash that is the same in every process."""
    return int.from_bytes(hashlib.blake2b(ascii(parts).encode(), digest_size=8).digest())


def scripted(script: Script, site: str, prompt: int, turn: int = 0) -> Choose:
    """The script's decisions for the calls at one `site`, in one `turn` of a loop.

    Names map to cells in two layouts. Modes 0 and 1 keep to one of them, so the input can shrink
    without changing a reply. The last mode lets the prompt pick, so that branches differ.
    """
    mode, lead, *cells = (*script, 0, 0)
    # Lowering the lead drops a loop's first turns, so that a late failure can come first.
    turn -= min(lead, _LONGEST_LEAD)
    layout = prompt % 2 if mode >= _BY_PROMPT else mode

    def choose(name: str, options: Sequence[T]) -> T:
        cell = digest(layout, site, turn, name) % _CELLS
        return options[(cells[cell] % 256 if cell < len(cells) else 0) * len(options) // 256]

    return choose


def sweeping(turn: int) -> Choose:
    """Decisions that go through every option as turns pass, so that a loop meets its exit.

    Exits tend to be first or last, so the sweep works inwards from both ends.
    """

    def choose(name: str, options: Sequence[T]) -> T:
        distinct = list({repr(option): option for option in options}.values())
        count = len(distinct)
        # Later laps shift decisions against each other, to vary their combinations.
        shift = digest(name, turn // count) if turn >= max(count, 4) else 0
        place = (turn + shift) % count
        return distinct[-1 - place // 2 if place % 2 else place // 2]

    return choose
