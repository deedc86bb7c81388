"""Stand in for the file system: changes go to an overlay, which is rewound for each run."""

import builtins
import contextlib
import io
import os
import shutil
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self
from unittest import mock

from properties.audit import source
from properties.audit.core.recording import Environment
from properties.audit.generate import example_files
from properties.audit.stand_ins.databases import Databases
from properties.audit.stand_ins.patching import StandIn, functions_replaced
from properties.compat.hypothesis import cache_folder
from properties.isolation.overlay import Overlay

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_TEMPORARY = "temporary"
_READERS = ("stat", "access", "chdir", "listxattr", "getxattr", "statvfs")
_CHANGERS = ("chmod", "chown", "utime", "truncate", "setxattr", "removexattr")


class _Direct(threading.local):
    """While it is on, this thread's calls reach the real file system."""

    on = False

    @contextlib.contextmanager
    def __call__(self, on: bool = True) -> Iterator[None]:
        before, self.on = self.on, on
        try:
            yield
        finally:
            self.on = before


_direct = _Direct()


@contextlib.contextmanager
def installed(environment: Environment) -> Iterator[None]:
    if environment.options.allow_writes:
        yield
        return
    (temporary := environment.scratch / _TEMPORARY).mkdir()
    overlay = Overlay(environment.scratch, [cache_folder(), *environment.own_folders])
    databases = Databases(environment, overlay, _direct)
    environment.before_run.append(databases.rewind)
    environment.after_load.append(databases.mark)

    def temporary_folder(_: object) -> str:
        return str(environment.scratch / _TEMPORARY)

    def branch() -> None:
        with _direct():
            shutil.copytree(temporary, environment.scratch / _TEMPORARY, symlinks=True)
            overlay.branch(environment.scratch.resolve())

    environment.after_fork.append(branch)
    stand_ins = _Files(environment, overlay).stand_ins() | databases.stand_ins()
    stand_ins[tempfile, "_gettempdir"] = temporary_folder
    with (
        contextlib.closing(databases),
        mock.patch.object(sys, "dont_write_bytecode", True),
        functions_replaced(environment, stand_ins),
        mock.patch.multiple(os, **_abilities()),
    ):
        yield


def _abilities() -> dict[str, Any]:
    """`shutil` looks a function up in these sets before it passes such an argument."""
    known = {name: getattr(os, name) for name in ("supports_follow_symlinks", "supports_fd")}
    return {name: old | {getattr(os, f.__name__) for f in old} for name, old in known.items()}


class _Files:
    def __init__(self, environment: Environment, overlay: Overlay) -> None:
        self._environment, self._overlay, self._os_open = environment, overlay, os.open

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
            (os, "listdir"): self._list,
            (os, "scandir"): self._scan,
        }
        opening = {(builtins, "open"): self._open, (io, "open"): self._open}
        return {at: _given_a_path(each) for at, each in on_a_path.items()} | opening

    def _open(self, original: Any, file: Any, *args: Any, **options: Any) -> Any:
        """With an opener, the file keeps the name that it was given."""
        if not _direct.on and not options.get("opener") and len(args) < 7:
            options["opener"] = lambda path, flags: _given_a_path(self._open_descriptor)(
                self._os_open, path, flags, 0o666
            )
        return original(file, *args, **options)

    def _open_descriptor(self, original: Any, path: str, flags: int, *args: Any, **how: Any) -> Any:
        follow = not flags & (os.O_EXCL | getattr(os, "O_NOFOLLOW", 0))
        if not flags & _WRITING:
            return original(self._to_read(path, follow=follow), flags, *args, **how)
        copy = self._overlay.writing(path, follow=follow, keep=not flags & os.O_TRUNC)
        opened = original(copy, flags, *args, **how)
        self._record("open() for writing", path)
        return opened

    def _read(self, original: Any, path: str, *args: Any, **how: Any) -> Any:
        place = self._to_read(path, follow=how.get("follow_symlinks", True))
        return original(place, *args, **how)

    def _to_read(self, path: str, *, follow: bool) -> str:
        """A file that a generated input names is there, unless the graph has written its own."""
        place, name = self._overlay.reading(path, follow=follow), os.path.split(path)[1]
        if name not in example_files.CONTENTS or os.path.lexists(place):
            return place
        if not (example := self._environment.scratch / name).exists():
            example.write_bytes(example_files.CONTENTS[name])
        return str(example)

    def _read_link(self, original: Any, path: str) -> Any:
        return original(self._overlay.reading(path, follow=False))

    def _change(self, original: Any, path: str, *args: Any, **how: Any) -> Any:
        place = self._overlay.writing(path, follow=how.get("follow_symlinks", True))
        return original(place, *args, **how)

    def _make(self, original: Any, path: str, *args: Any, **how: Any) -> Any:
        there = os.path.lexists(place := self._overlay.reading(path, follow=False))
        return original(place if there else self._overlay.writing(path, follow=False), *args, **how)

    def _remove(self, original: Any, path: str, *args: Any, **how: Any) -> Any:
        if not self._overlay.covers(path):
            return original(path, *args, **how)
        name, lenient = original.__name__, how.get("ignore_errors", any(args[:1]))
        with contextlib.suppress(*[OSError] * lenient):
            self._overlay.remove(path, folder=name.startswith("rm"), contents=name == "rmtree")
            self._record(f"{name}()", path)
        return None

    def _move(self, original: Any, path: str, dst: Any, **how: Any) -> None:
        target = _within(os.fsdecode(dst), how.get("dst_dir_fd"))
        self._overlay.move(_within(path, how.get("src_dir_fd")), target)
        self._record(f"{original.__name__}()", target)

    def _link(self, original: Any, path: str, dst: Any, *_: Any, **how: Any) -> None:
        """A hard link would let a write through to the real file, so it is a copy."""
        named = _within(os.fsdecode(dst), how.get("dst_dir_fd"))
        target = self._overlay.writing(named, follow=False)
        if original.__name__ == "symlink" or os.path.lexists(target):
            Path(target).symlink_to(path)
        else:
            shutil.copy2(self._overlay.reading(path), target)

    def _list(self, original: Any, path: str) -> Any:
        listed = self._overlay.listing(path)
        return original(path) if listed is None else list(listed)

    def _scan(self, original: Any, path: str) -> Any:
        if (listed := self._overlay.listing(path)) is None:
            return original(path)
        return _Scan(_Entry(os.path.join(path, name), name) for name in listed)  # noqa: PTH118

    def _record(self, name: str, path: str) -> None:
        """A log and a library's cache are not what a graph does to the world."""
        frames = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
        incidental = ".cache" in Path(path).parts or any(each == "logging" for each in frames)
        if self._overlay.covers(path) and not incidental and not source.library_is_loading():
            self._environment.recording.record_effect(name, [path])


def _given_a_path(stand_in: StandIn) -> StandIn:
    """Call it with the path as text, and with direct access. Its errors name that path."""

    def call(original: Any, *args: Any, **how: Any) -> Any:
        named = next((key for key in ("path", "src") if key in how), None)
        first, *rest = args or [how.get(named or "", ".")]
        if _direct.on or not isinstance(first, str | bytes | os.PathLike):
            return original(*args, **how)
        how.pop(named or "", None)
        path, folder = os.fsdecode(first), how.pop("dir_fd", None)
        with _direct():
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
    """Only Linux tells which folder a descriptor stands for. Elsewhere the call fails."""
    if descriptor is None:
        return path
    return str(Path(f"/proc/self/fd/{descriptor}").readlink() / path)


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
