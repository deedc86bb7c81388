"""Import a learner's module from a private copy of their files."""

import ast
import contextlib
import importlib
import importlib.util
import io
import os
import re
import shutil
import sys
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from types import ModuleType

from properties.authoring import course_paths
from properties.authoring.corrections import CorrectedNames, Corrections

IMPORT_SECONDS = 8.0
"""The CPU time for an import, which may bring in large libraries or run a demo."""

# The UTF-8 of Hangul's conjoining letters, into which macOS decomposes each syllable.
_DECOMPOSED_HANGUL = re.compile(rb"(?:\xe1[\x84-\x87][\x80-\xbf]){2,}")


@dataclass(frozen=True)
class HandIn:
    """One lab's files by their proper names, and the text of its documents or why there is none.

    `written` has the documents that the latest import wrote, as `read` reads them, or its error.
    """

    module: str
    files: Mapping[str, Path]
    documents: Mapping[str, str]
    unreadable: Mapping[str, str]
    course_folder: str = ""
    read: Callable[[Path], str] = field(default=Path.read_text)
    is_notebook: bool = False
    written: dict[str, str | ValueError] = field(default_factory=dict)
    corrections: Corrections | None = None


def load(hand_in: HandIn, folder: Path) -> ModuleType:
    """Import afresh: nothing that an earlier import left in `folder` or its modules remains."""
    try:
        return _import(hand_in, folder, hand_in.documents)
    except UnicodeError:
        # The module reads one of its documents in the encoding that it was saved in.
        return _import(hand_in, folder, {})


def _import(hand_in: HandIn, folder: Path, clean_texts: Mapping[str, str]) -> ModuleType:
    move_in(hand_in, folder, clean_texts)
    return imported(hand_in, folder)


def move_in(hand_in: HandIn, folder: Path, clean_texts: Mapping[str, str]) -> None:
    """Put a fresh copy of the files in `folder`, and make that the working folder."""
    if folder.exists():
        _forget(folder)
    _copy(hand_in.files, folder, clean_texts)
    os.chdir(folder)


def imported(hand_in: HandIn, folder: Path) -> ModuleType:
    """Run the copy in `folder`."""
    if hand_in.course_folder:
        course_paths.redirect(hand_in.course_folder, folder)
    before = _documents(hand_in, folder)
    path = folder / f"{hand_in.module}.py"
    sys.argv = [path.name]
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    spec = importlib.util.spec_from_file_location(hand_in.module, path)
    assert spec is not None
    known = len(sys.modules)
    module = sys.modules[hand_in.module] = importlib.util.module_from_spec(spec)
    _run(path, module, hand_in)
    newest = islice(reversed(sys.modules.values()), max(0, len(sys.modules) - known))
    _flush_open_files([module, *newest])
    hand_in.written.clear()
    for name, text in _documents(hand_in, folder).items():
        if str(text) != str(before.get(name)):
            hand_in.written[name] = text
    return module


def _run(path: Path, module: ModuleType, hand_in: HandIn) -> None:
    """Unlike a module, a notebook may await at its top level."""
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT if hand_in.is_notebook else 0
    code = compile(path.read_bytes(), path, "exec", flags)
    names = CorrectedNames(module, hand_in.corrections) if hand_in.corrections else vars(module)
    if (waiting := eval(code, vars(module), names)) is not None:
        import asyncio

        asyncio.run(waiting)


def _documents(hand_in: HandIn, folder: Path) -> dict[str, str | ValueError]:
    found: dict[str, str | ValueError] = {}
    for name in (*hand_in.documents, *hand_in.unreadable):
        try:
            if (folder / name).exists():
                found[name] = hand_in.read(folder / name)
        except ValueError as error:
            found[name] = error
    return found


def _flush_open_files(modules: Iterable[ModuleType]) -> None:
    """A script need not close its report, since Python does that on the way out."""
    for module in modules:
        for value in list(getattr(module, "__dict__", {}).values()):
            if type(value) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
                with contextlib.suppress(ValueError, OSError):
                    value.flush()


def _forget(folder: Path) -> None:
    prefix = f"{folder}{os.sep}"
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(prefix):
            del sys.modules[name]
    os.chdir(folder.parent)
    shutil.rmtree(folder, ignore_errors=True)
    sys.path_importer_cache.pop(str(folder), None)


def _copy(files: Mapping[str, Path], folder: Path, clean_texts: Mapping[str, str]) -> None:
    for name, source in files.items():
        target = folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if name in clean_texts:
            target.write_bytes(clean_texts[name].encode())
        elif name.endswith(".py"):
            target.write_bytes(_DECOMPOSED_HANGUL.sub(_compose, _original(source)))
        else:
            target.write_bytes(_original(source))


def _original(source: Path) -> bytes:
    # Unlike open, FileIO is not redirected, and the original may lie in the course's folder.
    with io.FileIO(source) as file:
        return file.readall()


def _compose(letters: re.Match[bytes]) -> bytes:
    return unicodedata.normalize("NFC", letters[0].decode()).encode()
