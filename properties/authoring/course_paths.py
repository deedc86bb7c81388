"""Make a path through the course's folder, such as /course/agstate/x, mean the worker's copy.

Learners build these paths in every way, so they are caught where they are used: in the standard
library's functions that take one. This is a convenience and no sandbox. A child process, or
native code that opens files by itself, sees the real disk.
"""

import builtins
import dbm
import functools
import importlib.util
import io
import os
import pkgutil
import re
import sqlite3
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

# The rest of pathlib, shutil, glob and tempfile is built on these.
_FUNCTIONS = (
    (builtins, "open"),
    (io, "open open_code"),
    (os, "open stat lstat access listdir scandir chdir mkdir makedirs rmdir remove unlink"),
    (os, "rename replace link symlink readlink truncate chmod chown utime statvfs"),
    (os, "listxattr getxattr setxattr chflags"),
    (os.path, "realpath exists lexists isdir isfile islink"),
    (Path, "glob rglob"),
    (importlib.util, "spec_from_file_location"),
    (sqlite3, "connect"),
    (sqlite3.dbapi2, "connect"),
    (dbm, "open"),
)
_PATH_PLACES = {
    **dict.fromkeys(("rename", "replace", "link", "symlink"), (0, 1)),
    "spec_from_file_location": (1,),
}
_PATH_KEYWORDS = {"file", "path", "name", "src", "dst", "database", "filename", "location"}
_CAPABILITIES = os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks
# These start an absolute path elsewhere, but a relative one here.
_FOREIGN_ROOT = re.compile(r"[A-Za-z]:|~.*")

Parts = tuple[str, ...]


class _Redirection:
    def __init__(self, name: str, copy: Path) -> None:
        self.name = name
        self._copy = copy
        self._copy_parts = _parts(str(copy))
        # The temporary folder and the libraries may lie below a folder of the course's name.
        needed = (str(copy), __file__, sys.prefix, sys.executable, *_library_folders())
        self._spared = {self._branch(_parts(path)) for path in needed if name in path}

    def target(self, path: str) -> Path | None:
        """Where in the copy a path leads, if it goes through the course's folder."""
        parts = _parts(path)
        if self.name not in parts:
            return None
        depth = len(self._copy_parts)
        if parts[:depth] == self._copy_parts:
            inside = parts[depth:]
            if not (self.name in inside and _FOREIGN_ROOT.fullmatch(inside[0])):
                return None
        elif (branch := self._branch(parts)) and branch in self._spared:
            return None
        return self._copy.joinpath(*parts[self._end(parts) :])

    def _end(self, parts: Parts) -> int:
        """The last folder of that name is the course's: any before it belong to the prefix."""
        return max((at for at, part in enumerate(parts, 1) if part == self.name), default=0)

    def _branch(self, parts: Parts) -> Parts:
        """A path as far as one name below the course's folder, if it goes that far."""
        end = self._end(parts)
        return parts[: end + 1] if 0 < end < len(parts) else ()


_active: _Redirection | None = None


def redirect(name: str, copy: Path) -> None:
    """From now on, in this process, any folder called `name` is `copy`."""
    global _active
    install()
    _active = _Redirection(name, copy)
    for entry in list(sys.path_importer_cache):
        if _moved(entry) is not entry:
            del sys.path_importer_cache[entry]


@functools.cache
def install() -> None:
    """Wrap the functions, for good. Call it before anything notes what the libraries hold."""
    _library_folders()
    for owner, names in _FUNCTIONS:
        for name in names.split():
            if original := getattr(owner, name, None):
                wrapper = _wrap(original, _PATH_PLACES.get(name, (0,)))
                # Like the built-in that it stands for, it must not become a method in a class.
                setattr(owner, name, wrapper if owner is Path else staticmethod(wrapper))
                for functions in _CAPABILITIES:
                    if original in functions:
                        functions.add(getattr(owner, name))
    sys.path_hooks.insert(0, _finder)


@functools.cache
def _library_folders() -> tuple[str, ...]:
    """The import path as it was before a learner's code added to it."""
    return tuple(map(str, sys.path))


def _wrap(function: Callable[..., Any], places: tuple[int, ...]) -> Callable[..., Any]:
    @functools.wraps(function)
    def redirected(*args: Any, **keywords: Any) -> Any:
        # With a dir_fd, a name is not relative to the working folder.
        if not any(key.endswith("dir_fd") and fd is not None for key, fd in keywords.items()):
            args = tuple(_moved(arg) if at in places else arg for at, arg in enumerate(args))
            for key in _PATH_KEYWORDS.intersection(keywords):
                keywords[key] = _moved(keywords[key])
        return function(*args, **keywords)

    return redirected


def _finder(entry: str) -> Any:
    """The import system does not go through the wrapped functions."""
    if (moved := _moved(entry)) is entry:
        raise ImportError
    sys.path_importer_cache.pop(moved, None)
    return pkgutil.get_importer(moved)


def _moved(path: Any) -> Any:
    """The same argument, or its place in the copy."""
    if _active is None or not isinstance(path, str | bytes | os.PathLike):
        return path
    text = os.fsdecode(path)
    if _active.name not in text:
        return path
    scheme = "file:" if text.startswith("file:") else ""  # SQLite takes a URI too
    if (target := _active.target(text.removeprefix(scheme))) is None:
        return path
    if isinstance(path, Path):
        return target
    return os.fsencode(target) if isinstance(path, bytes) else f"{scheme}{target}"


def _parts(path: str) -> Parts:
    # Not resolve(), which would look at the disk, through the wrapped functions.
    return tuple(os.path.abspath(path.replace("\\", "/")).split(os.sep))  # noqa: PTH100, PTH206
