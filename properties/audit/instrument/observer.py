"""What instrumented code calls: it records a probe's operands, and hands the result back."""

import contextlib
import datetime
import enum
import os
import re
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from properties.audit.core.observations import (
    VARIABLE,
    Condition,
    Observed,
    Operand,
    Operator,
    Probe,
    Read,
    Statement,
)
from properties.audit.generate.watching import note_type_test
from properties.audit.instrument import parsers, tables
from properties.audit.instrument.operands import OPAQUE, Items, Table, is_number, is_scalar, plain
from properties.compat.langgraph.trace import Call, current_call
from properties.sameness import fields

T = TypeVar("T")

_SEARCHES = ("search", "match", "fullmatch", "findall", "finditer")
_PART_OF_TEXT = ("find", "rfind", "count", "split", "rsplit", "partition", "rpartition")
_ENDS: dict[str, Operator] = {"startswith": "starts", "endswith": "ends"}
_KINDS_OF_TEXT = ("isdigit", "isnumeric", "isdecimal", "isalpha", "isalnum", "isupper", "islower")
_OVERLAPS = ("intersection", "isdisjoint", "issubset", "issuperset", "BitAnd")
_ORDERINGS = ("Lt", "LtE", "Gt", "GtE")
WATCHED_CALLS = frozenset(
    {"get", "getenv", "execute", "isinstance", "acquire"}
    | {*_SEARCHES, *_PART_OF_TEXT, *_ENDS, *_KINDS_OF_TEXT, *_OVERLAPS}
)

_MOST_IN_A_CALL = 60
_HOT = 20_000
_RECENT_READS = 12
_MOST_PARTS = 8
_OF_EACH_TYPE: tuple[Any, ...] = ("a", 1, 1.5, True, {}, [])
_ABSENT: Any = object()


class Observer:
    """Records into the `Observed` of the turn that is running.

    `on_hot` is told of probes that run so often that they would slow the user's code down.
    `on_statement` is for a debugger.
    """

    def __init__(self, on_hot: Callable[[list[Probe]], None]) -> None:
        self._on_hot = on_hot
        self._call: Call | None = None
        self._counts: dict[Probe, int] = {}
        self._recent = deque[tuple[str, Any]](maxlen=_RECENT_READS)
        self._is_outside = False
        self.on_statement: Callable[[Statement], None] | None = None
        self.switch_to(Observed())

    def switch_to(self, observed: Observed) -> None:
        self._observed = observed
        self._recent.clear()  # or it would keep the user's objects alive, such as a connection
        self.ran = self._ran_and_told if self.on_statement else observed.statements.add

    def close(self) -> None:
        """Let go of all that it refers to."""
        self._on_hot, self.on_statement, self._call, self._counts = lambda _: None, None, None, {}
        self.switch_to(Observed())

    @contextlib.contextmanager
    def outside_the_graph(self) -> Iterator[Observed]:
        """Record code that runs within no node, such as a rule, apart from the turn."""
        before, self._is_outside, self._counts = self._observed, True, {}
        self.switch_to(observed := Observed())
        try:
            yield observed
        finally:
            self._is_outside = False
            self.switch_to(before)

    def _ran_and_told(self, statement: Statement) -> None:
        self._observed.statements.add(statement)
        if self.on_statement:
            self.on_statement(statement)

    def compared(self, probe: Probe, result: T, left: Any, right: Any) -> T:
        if self._admits(probe):
            self._record_comparison(probe, result, *self._operands(probe, left, right))
        return result

    def tested(self, probe: Probe, value: T) -> T:
        if self._admits(probe):
            [operand] = self._operands(probe, value)
            holds = operand.value is OPAQUE or bool(operand.value)
            self._record(probe, "is true", operand, Operand(None), holds)
        return value

    def read(self, probe: Probe, value: T) -> T:
        if self._admits(probe):
            self._note_read(probe, probe.name, value)
        return value

    def entered(self, probe: Probe, manager: T) -> T:
        if self._admits(probe) and hasattr(type(manager), "acquire"):
            self._observed.locks[id(manager)] = manager
        return manager

    def indexed(self, probe: Probe, container: Any, key: Any) -> Any:
        if not self._admits(probe):
            return key
        if issubclass(type(container), enum.EnumType):
            container = container._member_map_
        if issubclass(type(container), dict) or container is os.environ:
            self._record_lookup(probe, container, key, None, is_fixed=probe.literals[0])
        elif type(container) is list and type(key) is int:
            is_cut = probe.name != "slice"
            if key < 0 if is_cut else not probe.literals[0]:
                index = Operand(abs(key), self._key_of(key), probe.literals[0])
                self._record_order(probe, index, Operand(len(container), self._key_of(container)))
        return key

    def converted(self, probe: Probe, kind: Any, value: Any) -> Any:
        """`kind(value)` looks a member of an enum up by its value."""
        if not isinstance(kind, enum.EnumType) or probe.literals[0]:
            return value
        return self.indexed(probe, kind._value2member_map_, value)

    def parsing(self, probe: Probe, *arguments: Any) -> Any:
        """A parser is about to get these arguments. The last one is handed back."""
        if all(issubclass(type(given), str) for given in arguments) and self._admits(probe):
            wanted = parsers.texts_wanted(probe.name, *map(plain, arguments))
            text = self._operand(arguments[0])
            self._record(probe, "parses", text, Operand(wanted, None, True), not wanted)
        return arguments[-1]

    def matched(self, probe: Probe, subject: T, *examples: Any) -> T:
        if self._admits(probe):
            for example in examples:
                if pairs := list(_aligned(subject, example)):
                    had, wanted = zip(*pairs, strict=True) if pairs[1:] else pairs[0]
                    left, right = self._operand(had), Operand(plain(wanted), is_literal=True)
                    self._record(probe, "==", left, right, left.value == right.value)
        return subject

    def called(self, probe: Probe, result: T, owner: Any, *arguments: Any) -> T:
        if not self._admits(probe):
            return result
        name, (first, second, *_) = probe.name, (*arguments, None, None)
        if name == "getenv" or (name == "get" and owner is os.environ):
            self._note_read(probe, f"{VARIABLE}{first}", result)
        elif name == "get" and issubclass(type(owner), dict):
            self._record_lookup(probe, owner, first, result, is_fixed=all(probe.literals[1:2]))
        elif name == "acquire":
            self.entered(probe, owner)
        elif name == "isinstance":
            self._record_type_test(probe, first, second)
        elif name == "execute" and isinstance(owner, sqlite3.Connection | sqlite3.Cursor):
            connection = owner.connection if isinstance(owner, sqlite3.Cursor) else owner
            for asked, rows in tables.lookups(connection, first, second):
                wanted = self._operand(asked)
                self._record(probe, "in", wanted, Operand(rows, None, True), wanted.value in rows)
        elif name in _SEARCHES and owner is re:
            self._record_search(probe, re.compile(first), second)
        elif name in _SEARCHES and isinstance(owner, re.Pattern):
            self._record_search(probe, owner, first)
        elif name in _OVERLAPS and arguments:
            self._record_comparison(probe, result, *self._operands(probe, owner, first))
        elif isinstance(owner, str):
            self._record_text_test(probe, result, *self._operands(probe, owner, *arguments[:1]))
        return result

    def _admits(self, probe: Probe) -> bool:
        """Whether to record this evaluation. In a long loop only the first ones are."""
        if (call := current_call.get()) is not self._call:
            self._call, self._counts = call, {}
            self._recent.clear()
        count = self._counts[probe] = self._counts.get(probe, 0) + 1
        if count == _HOT and call:
            self._on_hot([probe for probe, times in self._counts.items() if times > _HOT // 10])
        return count <= _MOST_IN_A_CALL and (call is not None or self._is_outside)

    def _operands(self, probe: Probe, *values: Any) -> list[Operand]:
        pairs = zip(values, probe.literals, strict=False)
        return [
            Operand(plain(v), None, True) if is_literal else self._operand(v)
            for v, is_literal in pairs
        ]

    def _operand(self, value: Any) -> Operand:
        keys = self._keys_of(value[:_MOST_PARTS]) if type(value) is tuple else ()
        return Operand(plain(value), self._key_of(value), keys=keys)

    def _keys_of(self, parts: tuple[Any, ...]) -> tuple[str | None, ...]:
        """Two parts may be one object, such as "", so the order of the latest reads comes first."""
        latest = list(self._recent)[-len(parts) :]
        if [id(read) for _, read in latest] == [id(part) for part in parts]:
            return tuple(key for key, _ in latest)
        return tuple(map(self._key_of, parts))

    def _key_of(self, value: Any) -> str | None:
        """The latest key whose value this is, or is made from by a change of case, or by `len`."""
        recent = list(reversed(self._recent))
        same = (key for key, read in recent if read is value)
        return next(same, None) or next((k for k, read in recent if _is_from(value, read)), None)

    def _note_read(self, probe: Probe, key: str, value: Any, lacking: Any = None) -> None:
        self._recent.append((key, value))
        if self._counts.get(probe) == 1:
            self._observed.reads.append(Read(probe, self._call, key, lacking))

    def _record(
        self, probe: Probe, operator: Operator, left: Operand, right: Operand, outcome: int
    ) -> None:
        condition = Condition(probe, self._call, operator, left, right, int(outcome))
        self._observed.conditions.append(condition)

    def _record_comparison(self, probe: Probe, result: Any, left: Operand, right: Operand) -> None:
        name, holds = probe.name, (result is True) != ("Not" in probe.name)
        if name in ("In", "NotIn") and isinstance(right.value, str):
            self._record(probe, "has", right, left, holds)
        elif name in ("In", "NotIn"):
            self._record(probe, "in", left, right, holds)
        elif isinstance(left.value, Items) and isinstance(right.value, Items | tuple):
            shared = any(item in right.value for item in left.value)
            self._record(probe, "overlaps", left, right, shared)
        elif isinstance(left.value, Items) and type(result) is not bool:  # a data frame's column
            self._record(probe, "in", right, left, right.value in left.value)
        elif name in _ORDERINGS:
            self._record_order(probe, left, right)
        elif name not in _OVERLAPS:
            self._record(probe, "==", left, right, holds)

    def _record_order(self, probe: Probe, left: Operand, right: Operand) -> None:
        first, second = left.value, right.value
        is_alike = type(first) is type(second) and is_scalar(first)
        if isinstance(first, datetime.datetime):
            is_alike = is_alike and bool(first.tzinfo) == bool(second.tzinfo)
        if is_alike or (is_number(first) and is_number(second)):
            self._record(probe, "<", left, right, (first > second) - (first < second))

    def _record_lookup(
        self, probe: Probe, holder: Any, key: Any, default: Any, *, is_fixed: bool
    ) -> None:
        wanted = plain(key, 1)
        if holder is os.environ:
            self._note_read(probe, f"{VARIABLE}{wanted}", os.environ.get(str(wanted)))
        elif is_fixed and isinstance(wanted, str):
            if (value := dict.get(holder, wanted, _ABSENT)) is _ABSENT:
                self._note_read(probe, wanted, default, plain(holder))
            else:
                self._note_read(probe, wanted, value)
        elif not is_fixed and (is_scalar(wanted) or type(wanted) is tuple):
            table: Table = plain(holder)
            found = OPAQUE if type(wanted) is tuple and Items in map(type, wanted) else wanted
            holds = found in table
            self._record(probe, "in", self._operand(key), Operand(table), holds)
            if holds and isinstance(wanted, str):
                self._recent.append((wanted, table[wanted]))

    def _record_type_test(self, probe: Probe, value: Any, wanted: Any) -> None:
        """A message's content is text or a list of blocks, and a made-up value has yet to learn.

        In a node that was resumed, the value may be a person's answer, which can be of any type.
        """
        note_type_test(value, wanted)
        if type(value) in (str, list) and self._key_of(value) == "content":
            is_blocks = type(value) is list
            self._record(probe, "is blocks", self._operand(value), Operand(None), is_blocks)
        elif self._call and self._call.resumes and type(value) in map(type, _OF_EACH_TYPE):
            holds = isinstance(value, wanted)
            others = [other for other in _OF_EACH_TYPE if isinstance(other, wanted) != holds]
            self._record(probe, "is a", self._operand(value), Operand(others, None, True), holds)

    def _record_search(self, probe: Probe, pattern: re.Pattern[Any], text: Any) -> None:
        if isinstance(pattern.pattern, str) and isinstance(text, str):
            method = probe.name if probe.name in ("match", "fullmatch") else "search"
            subject = self._operand(text)
            holds = getattr(pattern, method)(subject.value) is not None
            self._record(probe, "matches", subject, Operand(pattern, None, True), holds)

    def _record_text_test(self, probe: Probe, result: Any, text: Operand, *parts: Operand) -> None:
        if probe.name in _KINDS_OF_TEXT:
            self._record(probe, "looks like", text, Operand(probe.name, None, True), result is True)
        for part in parts:
            options = part.value if type(part.value) is tuple else (part.value,)
            for option in (option for option in options if isinstance(option, str)):
                operator = _ENDS.get(probe.name, "has")
                test = getattr(text.value, probe.name if probe.name in _ENDS else "__contains__")
                other = Operand(option, part.key, part.is_literal)
                self._record(probe, operator, text, other, test(option))


def _is_from(value: Any, read: Any) -> bool:
    if type(value) is str:
        given = "" if read is None else read
        return type(given) is str and value.strip().casefold() == given.strip().casefold()
    if type(value) is int and type(read) in (str, list, dict, tuple, set):
        return len(read) == value
    return is_number(value) and is_number(read) and value == read


def _aligned(subject: Any, example: Any) -> Iterator[tuple[Any, Any]]:
    """Each fixed part of a pattern's example, with the part of the subject in its place."""
    if type(example) is dict:
        parts = fields(subject) or {}
        for key, wanted in example.items():
            if key in parts:
                yield from _aligned(parts[key], wanted)
    elif type(example) is list and type(subject) in (list, tuple):
        is_words = type(subject) is list and all(type(word) is str for word in subject)
        if is_words and len(subject) != len(example):  # it may be a text that was split
            yield " ".join(subject), " ".join("a" if w is ... else str(w) for w in example)
        else:
            for part, wanted in zip(subject, example, strict=False):
                yield from _aligned(part, wanted)
    elif is_scalar(plain(example)):
        yield subject, example
