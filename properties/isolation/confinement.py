"""Keep this process from changing anything outside its own folders, for the rest of its life."""

import contextlib
import functools
import multiprocessing.process
import os
import pkgutil
import sqlite3
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from properties.isolation import hooks, kernel, native, processes
from properties.isolation.mailbox import Mailbox
from properties.isolation.overlay import Overlay
from properties.isolation.redirection import Redirection

TRUST = "GRAPHLAWS_TRUST"
"""The variable that lists, with commas, the native libraries that a job may load unconfined."""

_DEVICES = [Path("/dev", name) for name in ("null", "zero", "tty", "shm")]
_STARTING_A_PROGRAM = ("subprocess.Popen", "os.exec", "os.posix_spawn", "os.spawn", "os.startfile")
_QUOTED = 40
_refused: list[str] = []
_for_good = contextlib.ExitStack()


def refuse_writes(scratch: Path, other_folders: Sequence[Path]) -> None:
    """Have the kernel refuse every write but to these folders. Temporary files go to `scratch`."""
    tempfile.tempdir = os.environ["TMPDIR"] = str(scratch)
    kernel.refuse_writes(except_in=[scratch, *other_folders, *_DEVICES])


def keep_to(mailbox: Mailbox) -> None:
    """Let a job write only in its working folder. What it changes elsewhere is a copy there."""
    refuse_writes(mailbox.work, [mailbox.folder])
    sys.dont_write_bytecode = True
    redirection = Redirection(
        Overlay(mailbox.work / ".elsewhere", [mailbox.work, mailbox.measured])
    )
    for (owner, name), stand_in in redirection.stand_ins().items():
        if original := getattr(owner, name, None):
            replacement = functools.wraps(original)(functools.partial(stand_in, original))
            # Like the built-in that it stands for, it must not become a method in a class.
            setattr(owner, name, staticmethod(replacement))
            for abilities in (os.supports_fd, os.supports_follow_symlinks):
                if original in abilities:
                    abilities.add(getattr(owner, name))
    sqlite3.dbapi2.connect = sqlite3.connect
    processes.start_through = (f"{__name__}:_call_confined", str(mailbox.folder))
    if "writes" not in kernel.refusing:
        _for_good.enter_context(redirection.refusing_other_writes())
        _refuse_what_python_cannot_see()


def doubt_about(value: object) -> str:
    """The refusal that a job's result quotes, if it was made only for want of the kernel's help."""
    return next((refusal for refusal in _refused if refusal[:_QUOTED] in repr(value)), "")


def _call_confined(folder: str, function: str, *arguments: str) -> None:
    """The start of a job's second process, where that is no fork."""
    call = pkgutil.resolve_name(function)
    keep_to(Mailbox(Path(folder)))
    call(*arguments)


def _refuse_what_python_cannot_see() -> None:
    trusted = os.environ.get(TRUST, "").replace(",", " ").split()

    def on_program(*_: Any) -> None:
        _refused.append("It starts a program, whose writes this system cannot confine.")
        raise PermissionError(_refused[-1])

    def on_import(module: str, file: object, *_: Any) -> None:
        if native.is_extension(file) and native.needs_trust(module, trusted):
            library = native.library_of(module)
            _refused.append(
                f"It loads the native library {library}, whose writes this system cannot confine. "
                f"To let it run, set {TRUST}={library}."
            )
            raise ImportError(_refused[-1])

    def system(command: object) -> int:
        """Scripts call it to clear the screen, so it fails as a shell would, with a code."""
        return 1

    os.system = system
    multiprocessing.process.BaseProcess.start = on_program  # type: ignore[assignment]
    listeners = {"import": on_import, **dict.fromkeys(_STARTING_A_PROGRAM, on_program)}
    _for_good.enter_context(hooks.listening(listeners))
