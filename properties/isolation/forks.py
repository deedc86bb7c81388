"""Do pieces of work in forks of this process, several at a time."""

import faulthandler
import gc
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Collection, Generator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import psutil

from properties.isolation import heartbeat, processes, threads, worker
from properties.isolation.jobs import MEGABYTE
from properties.isolation.mailbox import Mailbox

T = TypeVar("T")

_POLL = 0.005
_MEMORY = 512 * MEGABYTE


def would_be_whole(own_files: Collection[str]) -> bool:
    """Whether a fork could work alone: it shares open files, and has none of the other threads.

    It can do without the main thread and asyncio's, and can share `own_files`.
    """
    gc.collect()  # a file that nothing refers to must not count
    others = set(threading.enumerate()) - {threading.current_thread(), threading.main_thread()}
    return (
        all(each.name.startswith("asyncio_") for each in others)
        # Rust's runtime, as in Chroma, would wait for its workers. Most C pools start afresh.
        and not any(name.startswith("tokio") for name in threads.names())
        and all(file in own_files for file in open_files())
        and signal.getsignal(signal.SIGCHLD) == signal.SIG_DFL  # or its end would go unseen
    )


def are_possible() -> bool:
    return sys.platform == "linux" and processes.can_fork()


def open_files() -> set[str]:
    """Those in which two processes would get in each other's way. A log is none."""
    files = (each for each in psutil.Process().open_files() if not each.flags & os.O_APPEND)
    return {each.path for each in files if not each.path.startswith("/proc/")}


def results(
    pieces: Sequence[Callable[[Path], T]], within: Path, jobs: int, on_wait: Callable[[], None]
) -> Generator[T | None]:
    """Each piece's result, in order, or None if its fork failed. It gets a folder of its own.

    A fork is made only while a result is wanted, and closing the generator ends the rest.
    """
    waiting, begun, pause = deque(pieces), deque[_Fork](), threading.Event()
    try:
        while waiting or begun:
            if begun and begun[0].has_ended():
                yield begun[0].result()
                begun.popleft().remove()
            elif waiting and sum(not each.has_ended() for each in begun) < jobs:
                begun.append(_Fork(waiting.popleft(), within))
            else:
                on_wait()
                pause.wait(_POLL)
    except OSError:  # the machine refuses one more process or folder
        yield None
    finally:
        for each in begun:
            each.remove()


def end_unless_called_again(seconds: float) -> None:
    """Within a fork, against a loop in C that no other thread can interrupt."""
    signal.setitimer(signal.ITIMER_REAL, seconds)


class _Fork:
    def __init__(self, piece: Callable[[Path], Any], within: Path) -> None:
        self._mailbox = Mailbox(Path(tempfile.mkdtemp(prefix="fork-", dir=within)))
        self._child = processes.start(lambda: self._work(piece))

    def has_ended(self) -> bool:
        return self._child.poll() is not None

    def result(self) -> Any:
        return self._mailbox.get("outcome") if self._mailbox.has("outcome") else None

    def remove(self) -> None:
        processes.kill_group(self._child)
        shutil.rmtree(self._mailbox.folder, ignore_errors=True)

    def _work(self, piece: Callable[[Path], Any]) -> None:
        """Nothing that happens here may be taken for the worker's doing."""
        processes.lead_own_group()
        heartbeat.disconnect()
        faulthandler.disable()
        worker.redirect_output(os.devnull)
        worker.limit_memory(_MEMORY)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        self._mailbox.work.mkdir()
        self._mailbox.put("outcome", piece(self._mailbox.work))
