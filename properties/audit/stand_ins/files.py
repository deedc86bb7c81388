"""Stand in for the file system: changes go to an overlay, which is rewound for each run."""

import contextlib
import errno
import functools
import os
import sqlite3
import sys
import tempfile
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from properties.audit import source
from properties.audit.core.run import Hooks, Run
from properties.audit.generate import example_files
from properties.audit.stand_ins.databases import Databases
from properties.audit.stand_ins.patching import functions_replaced
from properties.compat.hypothesis import cache_folder
from properties.isolation import kernel
from properties.isolation.overlay import Overlay
from properties.isolation.redirection import Redirection

_REFUSED = "a write that cannot be led to a copy was refused. Use --stub, or --allow-writes"


@contextlib.contextmanager
def installed(run: Run) -> Iterator[Hooks]:
    (temporary := run.process.scratch / "temporary").mkdir()
    overlay = Overlay(run.process.scratch, [cache_folder(), *run.process.own_folders])
    files = _Files(run, overlay)
    databases = Databases(run, files)
    files.before_reading = databases.before_reading
    files.before_changing = databases.before_changing
    stand_ins = files.stand_ins()
    stand_ins[sqlite3, "connect"] = databases.connect
    stand_ins[tempfile, "_gettempdir"] = lambda original: str(temporary)
    with contextlib.ExitStack() as stack:
        stack.callback(databases.close)
        stack.enter_context(mock.patch.object(sys, "dont_write_bytecode", True))
        stack.enter_context(functions_replaced(run.process, stand_ins))
        stack.enter_context(mock.patch.multiple(os, **_abilities()))
        if "writes" not in kernel.refusing:
            stack.enter_context(files.refusing_other_writes(run.process.is_ours))
        excuse = functools.partial(_excuse_refusal, run)
        yield Hooks(after_import=databases.mark, before_run=databases.rewind, after_error=excuse)


def _excuse_refusal(run: Run, error: BaseException) -> None:
    """A run that ends because the audit refused a write says nothing about the graph.

    Native libraries have errors of their own, which quote the system's words.
    """
    is_refusal = os.strerror(errno.EACCES) in f"{error} {error.__cause__}"
    is_refusal |= getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_AUTH
    if is_refusal and not _is_raised_by_the_graph(error):
        run.recording.gave_up = _REFUSED


def _is_raised_by_the_graph(error: BaseException) -> bool:
    """Whether it comes from a `raise` in the user's own code, and not from a call."""
    while error.__cause__:
        error = error.__cause__
    if not source.is_raised_here(error):
        return False
    return source.instruction_at(source.entries(error)[-1]) == "RAISE_VARARGS"


def _abilities() -> dict[str, Any]:
    """`shutil` looks a function up in these sets before it passes such an argument."""
    known = {name: getattr(os, name) for name in ("supports_follow_symlinks", "supports_fd")}
    return {name: old | {getattr(os, f.__name__) for f in old} for name, old in known.items()}


class _Files(Redirection):
    """Also supplies the files that generated inputs name, and records changes as effects."""

    def __init__(self, run: Run, overlay: Overlay) -> None:
        super().__init__(overlay)
        self._run = run

    def to_read(self, path: str, *, follow: bool) -> str:
        """A file that a generated input names is there, unless the graph has written its own."""
        place, name = self.overlay.reading(path, follow=follow), os.path.split(path)[1]
        if name not in example_files.CONTENTS or os.path.lexists(place):
            return place
        if not (example := self._run.process.scratch / name).exists():
            example.write_bytes(example_files.CONTENTS[name])
        return str(example)

    def changed(self, how: str, path: str) -> None:
        """A log and a library's cache are not what a graph does to the world."""
        frames = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
        incidental = ".cache" in Path(path).parts or "logging" in frames
        if self.overlay.covers(path) and not incidental and not source.library_is_loading():
            self._run.recording.record_effect(how, [path])
