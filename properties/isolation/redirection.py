"""Lead Python's functions for files through an overlay, so that each change goes to a copy."""

import builtins
import contextlib
import errno
import io
import os
import shutil
import sqlite3
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit
from urllib.request import url2pathname

from properties.isolation import hooks, kernel
from properties.isolation.hooks import direct
from properties.isolation.overlay import Overlay

StandIn = Callable[..., Any]
"""Gets the original, and then the arguments of the call."""

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_READERS = ("stat", "access", "chdir", "listxattr", "getxattr", "statvfs")
_CHANGERS = ("chmod", "chown", "utime", "chflags", "setxattr", "removexattr")
_EVENTS_OF_ONE_PATH = (*_CHANGERS, "truncate", "mkdir", "remove", "rmdir")

# The paths by which descriptors were last opened for reading.
_opened_as: dict[int, str] = {}


class Redirection:
    """The stand-ins that use `overlay`. A subclass can tell where to read, and note each change."""

    def __init__(self, overlay: Overlay) -> None:
        self.overlay, self._os_open = overlay, os.open
        self.before_reading: Callable[[str], None] = lambda place: None
        self.before_changing: Callable[[str], None] = lambda path: None

    def stand_ins(self) -> dict[tuple[Any, str], StandIn]:
        on_a_path: dict[tuple[Any, str], StandIn] = {
            **{(os, name): self._read for name in _READERS},
            **{(os, name): self._read_link for name in ("lstat", "readlink")},
            **{(os, name): self._change for name in _CHANGERS},
            **{(os, name): self._make for name in ("mkdir", "mkfifo")},
            **{(os, name): self._remove for name in ("remove", "unlink", "rmdir")},
            **{(os, name): self._move for name in ("rename", "replace")},
            **{(os, name): self._link for name in ("link", "symlink")},
            (shutil, "rmtree"): self._remove,
            (os, "open"): self._open_descriptor,
            (os, "truncate"): self._truncate,
            (os, "listdir"): self._list,
            (os, "scandir"): self._scan,
        }
        return {
            **{place: _given_a_path(stand_in) for place, stand_in in on_a_path.items()},
            (builtins, "open"): self._open,
            (io, "open"): self._open,
            (sqlite3, "connect"): self.connect,
        }

    def to_read(self, path: str, *, follow: bool) -> str:
        return self.overlay.reading(path, follow=follow)

    def changed(self, how: str, path: str) -> None:
        """Called after each change to a file's content or name."""

    def connect(self, original: Any, database: Any, *args: Any, **options: Any) -> Any:
        """Open the copy of a SQLite database."""
        with direct():
            if path := database_file(database):
                copy, name = self.copy_of_database(path), os.fsdecode(database)
                address = f"{Path(copy).absolute().as_uri()}?{urlsplit(name).query}"
                database = address if name.startswith("file:") else copy
            connection = original(database, *args, **options)
        connection.set_authorizer(self.authorize)
        return connection

    def copy_of_database(self, path: str) -> str:
        """With the logs that belong to the real file, for as long as the copy is that file's."""
        copy = self.overlay.writing(path)
        if self.overlay.mirrors_the_real_file(Path(copy)):
            for log in (f"{path}-wal", f"{path}-journal"):
                if Path(self.overlay.reading(log)).exists():
                    self.overlay.writing(log)
        return copy

    def authorize(self, action: int, name: str | None, *_: object) -> int:
        """A database that a statement attaches cannot be led to a copy."""
        if action != sqlite3.SQLITE_ATTACH or "writes" in kernel.refusing:
            return sqlite3.SQLITE_OK
        with direct():
            is_real = name is None or self.overlay.covers(database_file(name))
        return sqlite3.SQLITE_DENY if is_real else sqlite3.SQLITE_OK

    def refusing_other_writes(
        self, applies: Callable[[], bool] = lambda: True
    ) -> contextlib.AbstractContextManager[None]:
        """In place of the kernel, refuse the writes that pass no stand-in, as `io.FileIO`'s do."""

        def refuse(*paths: object) -> None:
            for path in paths:
                if isinstance(path, str | bytes | os.PathLike) and applies():
                    with direct():
                        is_real = self.overlay.covers(os.fsdecode(path), follow=True)
                    if is_real:
                        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)

        def on_open(path: object, mode: object, flags: int) -> None:
            # The frames are this one, the hook's, and the caller's.
            if flags & _WRITING and sys._getframe(2).f_code is not Redirection._open.__code__:
                refuse(path)

        listeners: dict[str, hooks.Listener] = {
            **{f"os.{name}": lambda path, *_: refuse(path) for name in _EVENTS_OF_ONE_PATH},
            "os.rename": lambda source, target, *_: refuse(source, target),
            "os.link": lambda source, target, *_: refuse(source, target),
            "os.symlink": lambda source, target, *_: refuse(target),
            "sqlite3.connect": lambda database: refuse(database_file(database)),
            "open": on_open,
        }
        return hooks.listening(listeners)

    def _open(self, original: Any, file: Any, *args: Any, **options: Any) -> Any:
        """With an opener, the file keeps the name that it was given."""
        if not direct.on and not options.get("opener") and len(args) < 7:
            options["opener"] = lambda path, flags: _given_a_path(self._open_descriptor)(
                self._os_open, path, flags, 0o666
            )
        return original(file, *args, **options)

    def _open_descriptor(self, original: Any, path: str, flags: int, *args: Any, **how: Any) -> Any:
        follow = not flags & (os.O_EXCL | getattr(os, "O_NOFOLLOW", 0))
        if not flags & _WRITING:
            self.before_reading(place := self.to_read(path, follow=follow))
            opened = original(place, flags, *args, **how)
            _opened_as[opened] = os.path.abspath(path)  # noqa: PTH100 (called for every read)
            return opened
        self.before_changing(path)
        copy = self.overlay.writing(path, follow=follow, keep=not flags & os.O_TRUNC)
        opened = original(copy, flags, *args, **how)
        self.changed("open() for writing", path)
        return opened

    def _read(self, original: Any, path: str, *args: Any, **how: Any) -> Any:
        place = self.to_read(path, follow=how.get("follow_symlinks", True))
        return original(place, *args, **how)

    def _read_link(self, original: Any, path: str) -> Any:
        return original(self.overlay.reading(path, follow=False))

    def _change(self, original: Any, path: str, *args: Any, **how: Any) -> Any:
        place = self.overlay.writing(path, follow=how.get("follow_symlinks", True))
        return original(place, *args, **how)

    def _truncate(self, original: Any, path: str, length: int) -> None:
        """Through a descriptor, since an older kernel can only refuse truncate() everywhere."""
        with Path(self.overlay.writing(path)).open("r+b") as file:
            file.truncate(length)

    def _make(self, original: Any, path: str, *args: Any, **how: Any) -> Any:
        there = os.path.lexists(place := self.overlay.reading(path, follow=False))
        return original(place if there else self.overlay.writing(path, follow=False), *args, **how)

    def _remove(self, original: Any, path: str, *args: Any, **how: Any) -> Any:
        if not self.overlay.covers(path):
            return original(path, *args, **how)
        self.before_changing(path)
        name, lenient = original.__name__, how.get("ignore_errors", any(args[:1]))
        with contextlib.suppress(*[OSError] * lenient):
            self.overlay.remove(path, folder=name.startswith("rm"), contents=name == "rmtree")
            self.changed(f"{name}()", path)
        return None

    def _move(self, original: Any, path: str, dst: Any, **how: Any) -> None:
        target = _within(os.fsdecode(dst), how.get("dst_dir_fd"))
        source = _within(path, how.get("src_dir_fd"))
        self.before_changing(source)
        self.before_changing(target)
        self.overlay.move(source, target)
        self.changed(f"{original.__name__}()", target)

    def _link(self, original: Any, path: str, dst: Any, *_: Any, **how: Any) -> None:
        """A hard link would let a write through to the real file, so it is a copy."""
        named = _within(os.fsdecode(dst), how.get("dst_dir_fd"))
        target = self.overlay.writing(named, follow=False)
        if original.__name__ == "symlink" or os.path.lexists(target):
            Path(target).symlink_to(path)
        else:
            shutil.copy2(self.overlay.reading(path), target)

    def _list(self, original: Any, path: str) -> Any:
        listed = self.overlay.listing(path)
        return original(path) if listed is None else list(listed)

    def _scan(self, original: Any, path: str) -> Any:
        if (listed := self.overlay.listing(path)) is None:
            return original(path)
        return _Scan(_Entry(os.path.join(path, name), name) for name in listed)  # noqa: PTH118


def _given_a_path(stand_in: StandIn) -> StandIn:
    """Call it with the path as text, and with direct access. Its errors name that path."""

    def call(original: Any, *args: Any, **how: Any) -> Any:
        named = next((key for key in ("path", "src") if key in how), None)
        first, *rest = args or [how.get(named or "", ".")]
        if direct.on or not isinstance(first, str | bytes | os.PathLike):
            return original(*args, **how)
        how.pop(named or "", None)
        path, folder = os.fsdecode(first), how.pop("dir_fd", None)
        with direct():
            if original.__name__ == "symlink":
                how["dst_dir_fd"], folder = folder, None
            try:
                result = stand_in(original, _within(path, folder), *rest, **how)
            except OSError as error:
                error.filename = os.fspath(first)
                raise
        encoded = isinstance(first, bytes) and isinstance(result, list)
        return [os.fsencode(name) for name in result] if encoded else result

    return call


def _within(path: str, descriptor: int | None) -> str:
    """`path`, as it starts from the folder that `descriptor` has open."""
    if descriptor is None:
        return path
    with contextlib.suppress(KeyError, OSError):
        if os.path.samestat(Path(_opened_as[descriptor]).stat(), os.fstat(descriptor)):
            return str(Path(_opened_as[descriptor], path))
    with contextlib.chdir("."):  # the one portable way to ask for a descriptor's folder
        os.fchdir(descriptor)
        _opened_as[descriptor] = str(Path.cwd())
    return str(Path(_opened_as[descriptor], path))


def database_file(database: Any) -> str:
    """The file that an argument of `sqlite3.connect` names. Empty for a database in memory."""
    name = os.fsdecode(database)
    path = url2pathname(urlsplit(name).path) if name.startswith("file:") else name
    return "" if path == ":memory:" or "mode=memory" in name else path


class _Entry:
    """An `os.DirEntry` of the overlay, which cannot be made from Python."""

    def __init__(self, path: str, name: str) -> None:
        self.path, self.name = path, name

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return Path(self).is_dir() and (follow_symlinks or not self.is_symlink())

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return Path(self).is_file() and (follow_symlinks or not self.is_symlink())

    def is_symlink(self) -> bool:
        return Path(self).is_symlink()

    def is_junction(self) -> bool:
        return False

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return Path(self).stat(follow_symlinks=follow_symlinks)


class _Scan(contextlib.nullcontext[Any]):
    def __init__(self, entries: Iterator[_Entry]) -> None:
        super().__init__(self)
        self._entries = entries
        self.close: Callable[[], None] = lambda: None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> _Entry:
        return next(self._entries)
