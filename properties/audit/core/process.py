"""The process in which an audit runs: its folders, its watchdog, and which threads are its own."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from properties.compat.langgraph.trace import current_call
from properties.isolation.guard import Guard


@dataclass(eq=False)
class Process:
    """It `is_owned` if it has no other work. Its `own_folders` are written to for real."""

    guard: Guard
    scratch: Path
    is_owned: bool = False
    own_folders: Sequence[Path] = ()
    _thread: int | None = field(default_factory=threading.get_ident)

    def is_ours(self) -> bool:
        """Whether this thread works for the audit, and not for the program that has called it."""
        return self._thread is not None and (
            self.is_owned
            or threading.get_ident() == self._thread
            or self.guard.has_started_this_thread()
            # Last, since Hypothesis reads the clock during a garbage collection, and to read a
            # context variable while it is being reset leaves Python's cache of it stale.
            or current_call.get() is not None
        )

    def release(self) -> None:
        """The audit is over, so a stand-in that some code has kept acts as the original."""
        self._thread = None
