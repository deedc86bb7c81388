"""Temporary folders that the next command removes, if the one that made them was killed."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

_PREFIX = "graphlaws-"
_HELD = "held"


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A new folder, which is locked for as long as its process lives."""
    with contextlib.ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        if _lock(folder, stack):
            # Only now may another command judge it by its lock.
            folder = folder.rename(f"{folder}.{_HELD}")
            _remove_abandoned(folder.parent)
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}*.{_HELD}"):
        with contextlib.ExitStack() as stack:
            if _lock(folder, stack):
                shutil.rmtree(folder, ignore_errors=True)


def _lock(folder: Path, stack: contextlib.ExitStack) -> bool:
    """False if it is held already or is another user's, and where folders cannot be locked."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        stack.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return os.fstat(descriptor).st_uid == os.getuid()
