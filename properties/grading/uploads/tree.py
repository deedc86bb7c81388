"""Folders and zips as one tree of names. Nothing in a zip is unpacked to build it."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from zipfile import ZipInfo

from properties.grading.results import Learner
from properties.grading.uploads import limits
from properties.language import tr

_JUNK = re.compile(
    r"\..*|~\$.*|__macosx|__pycache__|node_modules|(site|dist)-packages|venv"
    r"|.*\.(egg-info|dist-info|pyc|pyo)|thumbs\.db|desktop\.ini|.*:zone\.identifier"
    r"|.*-checkpoint\.\w+|checkpoints?\.(sqlite3?|db)(-\w+)?",
    re.IGNORECASE | re.DOTALL,
)
_VENV_PARTS = frozenset(
    {"bin", "etc", "include", "lib", "lib64", "scripts", "share", "pyvenv.cfg", "cachedir.tag"}
)


NAME = "{file}"
"""Stands for a file's name in its problem, since the file may yet be renamed."""


@dataclass(frozen=True, slots=True)
class Cells:
    """The cell and line behind each line of a file. A `whole` one has all the notebook's code."""

    notebook: Path
    places: tuple[tuple[int, int], ...]
    whole: bool


@dataclass(frozen=True, slots=True)
class File:
    """A file on disk, or an `entry` of the zip at `source`."""

    name: str
    size: int
    source: Path
    entry: ZipInfo | None = None
    problem: str | None = None
    """Why it cannot be used, as a sentence with NAME in place of its name."""
    original: str | None = None
    """The name that it was handed in under, where `name` has lost an owner or a version."""
    cells: Cells | None = None

    @property
    def label(self) -> str:
        return self.original or self.name

    @property
    def is_notebook(self) -> bool:
        """Whether it is all of a notebook's code, and not a file that one writes."""
        return self.cells is not None and self.cells.whole


@dataclass(eq=False, slots=True)
class Folder:
    """A folder, a zip, or one learner's share of a flat export."""

    name: str
    files: list[File] = field(default_factory=list)
    folders: dict[str, "Folder"] = field(default_factory=dict)
    kind: Literal["folder", "zip", "share"] = "folder"
    problem: str | None = None
    """Why it could not be opened, as a sentence."""
    learner: Learner | None = None

    def add(self, folder: "Folder") -> "Folder":
        """Add a subfolder, numbering it if another one reads the same."""
        name, number = folder.name, 1
        while folder.name in self.folders:
            number += 1
            folder.name = f"{name} ({number})"
        self.folders[folder.name] = folder
        return folder

    def reach(self, parts: Sequence[str]) -> "Folder":
        """The folder at `parts` below this one, made where it is missing."""
        folder = self
        for part in parts:
            folder = folder.folders.get(part) or folder.add(Folder(part))
        return folder

    def walk(self) -> Iterator["Folder"]:
        yield self
        for folder in self.folders.values():
            yield from folder.walk()


def split_name(name: str) -> list[str]:
    """The parts of a name, in NFC, less those that would lead out of its folder."""
    name = re.sub(r"^[A-Za-z]:", "", unicodedata.normalize("NFC", name))
    return [part for part in re.split(r"[/\\]", name) if part not in ("", ".", "..")]


def is_junk(name: str) -> bool:
    return _JUNK.fullmatch(name) is not None


def installed(folder: str, names: Collection[str]) -> set[str]:
    """Those of a folder's `names` that an installer put there. If all, the folder is junk too.

    LangGraph and this checker both have a `state.py` of their own.
    """
    if "conda-meta" in names or (folder == "properties" and "py.typed" in names):
        return set(names)
    if "pyvenv.cfg" in names:
        return {name for name in names if name.lower() in _VENV_PARTS or is_junk(name)}
    return set()


def too_deep(name: str) -> str:
    return tr(
        "{name} is nested deeper than the limit of {limit} folders.",
        name=name,
        limit=limits.FOLDER_DEPTH,
    )
