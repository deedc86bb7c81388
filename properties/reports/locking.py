"""Let one process at a time read and rewrite a file."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

_POLL_SECONDS = 0.02
# A rewrite takes milliseconds, so a lock that stays this long was left by a process that died.
_STALE_SECONDS = 10.0


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """The lock is a folder beside the file, since every system makes one in a single step."""
    target = Path(os.path.realpath(path))
    lock = target.with_name(f".{target.name}.lock")
    holder, since = None, time.monotonic()
    while not _taken(lock):
        with contextlib.suppress(FileNotFoundError):
            made = lock.stat().st_mtime_ns
            if made != holder:
                holder, since = made, time.monotonic()
            elif time.monotonic() - since > _STALE_SECONDS:
                lock.rmdir()
        time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            lock.rmdir()


def _taken(lock: Path) -> bool:
    """A folder that takes no new entry, such as a read-only one, has to do without a lock."""
    try:
        lock.mkdir()
    except OSError as error:
        return not isinstance(error, FileExistsError)
    return True
