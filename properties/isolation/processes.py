"""Start and end processes, by fork where there is one."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Protocol

import psutil

from properties.isolation import hooks

start_through: tuple[str, ...] = ()
"""A function and its first arguments, by which a process that is no fork begins."""

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_PACKAGE_PARENT = str(Path(__file__).resolve().parents[2])
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else lambda *_: None


class Child(Protocol):
    pid: int

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...


class _Fork:
    def __init__(self, function: Callable[..., None], arguments: tuple[str, ...]) -> None:
        self._code: int | None = None
        self.peak_memory = 0
        self.pid = os.fork()
        if self.pid == 0:
            try:
                function(*arguments)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)

    def poll(self) -> int | None:
        return self._reap(os.WNOHANG)

    def wait(self) -> int:
        return self._reap(0) or 0

    def _reap(self, options: int) -> int | None:
        if self._code is None:
            pid, status, used = os.wait4(self.pid, options)
            self.peak_memory = used.ru_maxrss * 1024
            self._code = os.waitstatus_to_exitcode(status) if pid else None
        return self._code


def can_fork() -> bool:
    """On macOS, the system's libraries may crash in a fork, as when a client asks for proxies."""
    is_safe = hasattr(os, "fork") and sys.platform != "darwin"
    return is_safe and not os.environ.get("GRAPHLAWS_NO_FORK")


def start(function: Callable[..., None], *arguments: str) -> Child:
    """Call a module-level function in a new process."""
    if can_fork():
        return _Fork(function, arguments)
    name = f"{function.__module__}:{function.__name__}"
    with hooks.direct():
        return subprocess.Popen(command(*start_through, name, *arguments))


def peak_memory(child: Child) -> int:
    """The most bytes that a child held, once it has ended. Zero where that is not known."""
    return child.peak_memory if isinstance(child, _Fork) else 0


def bytes_written(process: psutil.Process) -> int:
    """All that a running process has written, to any file or pipe. Zero where that is not known."""
    try:
        counters = process.io_counters()
    except (AttributeError, OSError, RuntimeError, ValueError, psutil.Error):
        return 0
    return int(getattr(counters, "write_chars", counters.write_bytes))


def ended_by(code: int, *signals: str) -> bool:
    """Whether an exit code tells of one of these signals, which this system may not have."""
    return any(-code == getattr(signal, name, None) for name in signals)


def command(function: str, *arguments: str) -> list[str]:
    """The command line on which a new interpreter calls "module:name", from this very package."""
    call = (
        "import pkgutil, sys; sys.argv[1] in sys.path or sys.path.insert(0, sys.argv[1]); "
        "pkgutil.resolve_name(sys.argv[2])(*sys.argv[3:])"
    )
    # -P: a random.py in the current folder must not stand in for the library's.
    return [sys.executable, "-P", "-c", call, _PACKAGE_PARENT, function, *arguments]


def adopt_orphans() -> None:
    """Become the parent of any descendant that loses its own, so that none can slip away."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def lead_own_group() -> None:
    """Leave the terminal, so that one signal ends this process and all that it starts."""
    if sys.platform != "win32":
        os.setsid()
        _prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)


def kill_group(child: Child) -> None:
    """End a process that called `lead_own_group`, and what it has started."""
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    if child.poll() is None:
        _kill_tree(psutil.Process(child.pid))
        child.wait()


def kill_children(*, spare: Collection[int] = ()) -> bool:
    """End this process's children and their descendants. True if there were any."""
    strays = [child for child in psutil.Process().children() if child.pid not in spare]
    for stray in strays:
        _kill_tree(stray)
    psutil.wait_procs(strays, timeout=1)
    return bool(strays)


def has_running_child() -> bool:
    """A test that is cheap enough to make after every input. Always false on Windows."""
    with contextlib.suppress(ChildProcessError):
        while sys.platform != "win32":
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                return True
    return False


def _kill_tree(root: psutil.Process) -> None:
    with contextlib.suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                process.kill()
