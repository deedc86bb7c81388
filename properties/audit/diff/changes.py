"""Which statements differ between the sources of two versions."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from properties.audit.diff.listing import Line


@dataclass(frozen=True)
class Change:
    """The `old` lines became the `new` ones. `location` is in the new version."""

    old: tuple[Line, ...]
    new: tuple[Line, ...]
    location: str

    @property
    def lines(self) -> tuple[Line, ...]:
        return (*self.new, *self.old)

    @cached_property
    def id(self) -> str:
        """What names the change, however lines move."""
        sides = [[(line.function, line.form) for line in side] for side in (self.old, self.new)]
        return hashlib.sha256(ascii(sides).encode()).hexdigest()[:10]


class Side:
    """One version's lines, each by its index.

    `marks` has the change that a line is part of, or else a number that it shares with the same
    line of the other version. `suspects` also has the lines that use a changed definition.
    `ran` has those that have run in a case that was compared.
    """

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self.marks: dict[int, Change | int] = {}
        self.suspects: dict[int, Change] = {}
        self.ran: set[int] = set()

    def changed(self) -> dict[int, Change]:
        return {index: mark for index, mark in self.marks.items() if isinstance(mark, Change)}

    def changed_words(self) -> set[str]:
        return {word for index in self.changed() for word in self.lines[index].words}

    def groups(self) -> dict[tuple[bool, str], list[int]]:
        found = defaultdict(list)
        for index, line in enumerate(self.lines):
            if line.kind != "data":
                found[line.is_graph_code, line.function].append(index)
        return found

    def data(self) -> dict[str, int]:
        return {line.text: index for index, line in enumerate(self.lines) if line.kind == "data"}

    def aims(self) -> set[int]:
        """The lines of the graph's code on which a change may show."""
        return {index for index in self.suspects if self.lines[index].is_graph_code}

    def is_built_otherwise(self) -> bool:
        """Whether a change reaches the wiring. A module's variable counts where it is used."""
        used = {name for line in self.lines for name in line.names}
        for line in (self.lines[index] for index in self.suspects):
            is_followed = not line.function and not used.isdisjoint(line.binds)
            if (line.names or line.kind == "data") and not (line.is_graph_code or is_followed):
                return True
        return False

    def find_suspects(self) -> None:
        self.suspects = self.changed()
        pending = [index for index in self.suspects if not self.lines[index].function]
        # A value is likelier to matter than the heading of a function.
        pending.sort(key=lambda index: self.lines[index].kind != "assignment")
        users = defaultdict(list)
        for index, line in enumerate(self.lines):
            for name in line.names:
                users[name].append(index)
        for index in pending:
            for user in [user for name in self.lines[index].binds for user in users.pop(name, ())]:
                if user not in self.suspects:
                    self.suspects[user] = self.suspects[index]
                    if not self.lines[user].function:
                        pending.append(user)

    def not_run(self) -> Iterator[tuple[Line, Change]]:
        """The changed lines that no run came to. A value counts where it is used."""
        for index, change in sorted(self.changed().items()):
            line = self.lines[index]
            if line.is_graph_code:
                is_missed = index not in self.ran
            else:
                uses = {n for n, used in self.suspects.items() if used is change}
                uses = {n for n in uses if self.lines[n].is_graph_code}
                is_missed = line.kind == "assignment" and bool(uses) and uses.isdisjoint(self.ran)
            if is_missed:
                yield line, change


class Changes:
    """Functions are paired by name, and those that are left by their statements."""

    def __init__(self, old: Sequence[Line], new: Sequence[Line]) -> None:
        self.old, self.new = Side(old), Side(new)
        self.all: list[Change] = []
        olds, news = self.old.groups(), self.new.groups()
        self._pair_data(self.old.data(), self.new.data())
        for name in [name for name in news if name in olds]:
            self._align(olds.pop(name), news.pop(name))
        self._align(*([n for group in left.values() for n in group] for left in (olds, news)))
        self.old.find_suspects()
        self.new.find_suspects()

    def not_run(self) -> Iterator[tuple[Line, Change, bool]]:
        """A line of each change that no run came to, and whether it is of the new version.

        An `except` has been tried if it has caught something in either version.
        """
        sides = self.new, self.old
        tried = {side.marks[index] for side in sides for index in side.ran}
        told = set()
        for side in sides:
            for line, change in side.not_run():
                if change not in told and not (line.kind == "handler" and change in tried):
                    told.add(change)
                    yield line, change, side is self.new

    def _pair_data(self, old: dict[str, int], new: dict[str, int]) -> None:
        """A file that only one version has, such as a `.env` outside git, is no change."""
        for name in sorted(old.keys() & new.keys()):
            self._align([old[name]], [new[name]])

    def _align(self, old: list[int], new: list[int]) -> None:
        old_forms = [self.old.lines[index].form for index in old]
        new_forms = [self.new.lines[index].form for index in new]
        matcher = SequenceMatcher(None, old_forms, new_forms, autojunk=False)
        for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            before, after = old[old_start:old_end], new[new_start:new_end]
            if kind == "equal":
                self.old.marks.update(zip(before, after, strict=True))
                self.new.marks.update(zip(after, after, strict=True))
            elif len(before) == len(after):
                for one, other in zip(before, after, strict=True):
                    self._add([one], [other], [other])
            else:
                self._add(before, after, new[new_start:] or new[-1:])

    def _add(self, old: list[int], new: list[int], following: list[int]) -> None:
        """Lines that were removed are shown at the line `following` them."""
        shown = self.new.lines[following[0]] if following else self.old.lines[old[0]]
        change = Change(
            tuple(self.old.lines[index] for index in old),
            tuple(self.new.lines[index] for index in new),
            shown.location,
        )
        self.all.append(change)
        self.old.marks.update(dict.fromkeys(old, change))
        self.new.marks.update(dict.fromkeys(new, change))
