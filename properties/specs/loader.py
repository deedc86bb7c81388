"""Import a learner's module from a private copy of their files."""

import importlib
import importlib.util
import os
import re
import shutil
import sys
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

IMPORT_SECONDS = 8.0
"""The CPU time for an import, which may bring in large libraries or run a demo."""

# The UTF-8 of Hangul's conjoining letters, into which macOS decomposes each syllable.
_DECOMPOSED_HANGUL = re.compile(rb"(?:\xe1[\x84-\x87][\x80-\xbf]){2,}")


@dataclass(frozen=True)
class HandIn:
    """One lab's files by their proper names, and the text of its documents or why there is none."""

    module: str
    files: Mapping[str, Path]
    documents: Mapping[str, str]
    unreadable: Mapping[str, str]


def load(hand_in: HandIn, folder: Path) -> ModuleType:
    """Import afresh: nothing that an earlier import left in `folder` or its modules remains."""
    try:
        return _import(hand_in, folder, hand_in.documents)
    except UnicodeError:
        # The module reads one of its documents in the encoding that it was saved in.
        return _import(hand_in, folder, {})


def _import(hand_in: HandIn, folder: Path, clean_texts: Mapping[str, str]) -> ModuleType:
    if folder.exists():
        _forget(folder)
    _copy(hand_in.files, folder, clean_texts)
    os.chdir(folder)
    path = folder / f"{hand_in.module}.py"
    sys.argv = [path.name]
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    spec = importlib.util.spec_from_file_location(hand_in.module, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[hand_in.module] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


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
            target.write_bytes(_DECOMPOSED_HANGUL.sub(_compose, source.read_bytes()))
        else:
            shutil.copyfile(source, target)


def _compose(letters: re.Match[bytes]) -> bytes:
    return unicodedata.normalize("NFC", letters[0].decode()).encode()
