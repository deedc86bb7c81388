"""What the command and the workers tell each other. Importing this does not import LangGraph."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

CALL, SETUP, RESULT, CHANGED = "(call)", "(before)", "(result)", "(changed)"
"""The keys of the graph around a function. No parameter can have one of these names."""

Kind = Literal["function", "tool", "builder", "graph", "class", "constant"]
"""What a name of the solution is. A builder is a function that returns a graph."""


@dataclass(frozen=True)
class Solution:
    """The solution's file, with the course's `helpers` by name, and how it is to be searched."""

    file: Path
    helpers: Mapping[str, Path]
    seed: int
    timeout: float
    examples: int | None = None


@dataclass(frozen=True)
class Name:
    """One step. `parameters` are as a starter shows them, and `subject` is a pickled Subject."""

    name: str
    kind: Kind
    parameters: str
    is_async: bool
    subject: bytes
