"""Notice a library that connects from a thread or task of its own, while the user's call waits.

No line of the user's leads to such a connection. The call that needs it is the one that then waits
within the same package, or that gets an error from it.
"""

import contextlib
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

from properties.audit import source

_START_OF_A_THREAD = threading.Thread.start.__code__


class BackgroundConnections:
    """`on_futile_wait` is called within a wait for a connection that has been refused."""

    def __init__(self, on_futile_wait: Callable[[], None]) -> None:
        self._on_futile_wait = on_futile_wait
        self._packages: set[str] = set()
        self._awaited: list[threading.Condition] = []

    def note_refusal(self, frames: Iterable[FrameType]) -> None:
        self._packages |= packages_of(frames)
        for condition in self._awaited.copy():
            if condition.acquire(timeout=1):
                condition.notify_all()
                condition.release()

    def was_refused(self, frames: Iterable[FrameType]) -> bool:
        return not self._packages.isdisjoint(packages_of(frames))

    def select(self, original: Any, *args: Any, **how: Any) -> Any:
        """Stands in for a selector's `select`, in which a library's own event loop waits."""
        if self._packages and self.was_refused(_calling_library()) and source.own_frames():
            self._on_futile_wait()
        return original(*args, **how)

    def wait(self, original: Any, condition: threading.Condition, *args: Any, **how: Any) -> Any:
        """Stands in for `Condition.wait`, on which events, queues and futures are built."""
        caller = _calling_library()
        if not (caller and source.own_frames()):
            return original(condition, *args, **how)
        with contextlib.ExitStack() as undo:
            self._awaited.append(condition)
            undo.callback(self._awaited.remove, condition)
            if self.was_refused(caller):
                self._on_futile_wait()
            result = original(condition, *args, **how)
        if self.was_refused(caller):
            self._on_futile_wait()
        return result


def packages_of(frames: Iterable[FrameType]) -> set[str]:
    """The installed packages among some frames, other than the frameworks."""
    files = (frame.f_code.co_filename for frame in frames)
    return {source.package_of(f) for f in files if source.is_users(f) and source.is_installed(f)}


def _calling_library() -> list[FrameType]:
    """The frame that asked Python to wait, if it is a library's. A thread's start waits too."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_code is _START_OF_A_THREAD:
            break
        if not source.is_pythons_or_ours(frame):
            return [frame] if packages_of([frame]) else []
    return []
