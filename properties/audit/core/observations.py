"""What the probes in the user's own code saw: statements, conditions and reads."""

from dataclasses import dataclass, field
from typing import Any, Literal

from properties.compat.langgraph.trace import Call

VARIABLE = "$"
"""Starts the key of a value that was read from the environment."""

Gate = Literal["start", "true", "false", "case", "loop", "handler", "after"]
"""How a statement is reached: as a function starts, when a test is true or false, when a `case`
matches, in a loop's body, in an `except`, or after the statement before it."""

Operator = Literal[
    "==",
    "<",
    "in",
    "has",
    "starts",
    "ends",
    "matches",
    "overlaps",
    "looks like",
    "parses",
    "is true",
    "is blocks",
    "is a",
]
"""Every ordering is "<". "in" is for collections and lookups, and "has" for part of a text.
"is blocks" is a test of the type of a message's content. The right operand of "parses" has texts
that a parser would take in place of the left one. That of "is a", any other test of a type, has
values for which the test goes the other way."""


@dataclass(frozen=True, eq=False)
class Statement:
    """One statement in a function of the user's. `function` is that function's first line.

    It is reached from the statement `before`, through the `gate` that stands on `gate_line`.
    One that `refuses` is a `raise` or an `assert`.
    """

    file: str
    line: int
    function: int
    before: "Statement | None" = None
    gate: Gate = "start"
    gate_line: int = 0
    refuses: bool = False


@dataclass(frozen=True, eq=False)
class Probe:
    """One comparison, lookup or test in the user's code.

    `name` is the operator, method or attribute. `literals` says for each operand whether it is
    written out in the code, so that no input can change it.
    """

    file: str
    line: int
    name: str = ""
    literals: tuple[bool, ...] = (False, False)


@dataclass(frozen=True)
class Operand:
    """A value that a condition looked at, as plain data.

    `key` is the key or attribute from which it had just been read, if any. An environment
    variable's is its name after a `$`. A tuple has `keys`, one for each of its parts.
    """

    value: Any
    key: str | None = None
    is_literal: bool = False
    keys: tuple[str | None, ...] = ()


@dataclass(frozen=True, eq=False)
class Condition:
    """One evaluation of a probe, within `call`.

    The `outcome` is whether it held. For an ordering it is -1, 0 or 1, as the left operand was
    less than the right one, equal to it or greater.
    """

    probe: Probe
    call: Call | None
    operator: Operator
    left: Operand
    right: Operand
    outcome: int


@dataclass(frozen=True, eq=False)
class Read:
    """A lookup of a fixed key or attribute. `lacking` is the dict that did not have it."""

    probe: Probe
    call: Call | None
    key: str
    lacking: dict[Any, Any] | None = None


@dataclass(eq=False)
class Observed:
    """All that the probes saw in one turn. `locks` has those that were taken, by their id."""

    statements: set[Statement] = field(default_factory=set)
    conditions: list[Condition] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    locks: dict[int, Any] = field(default_factory=dict)
