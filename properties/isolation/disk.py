"""How much a worker has written, and whether the disk has room left."""

import contextlib
import os
import shutil
from pathlib import Path

from properties.isolation.jobs import MEGABYTE

MAX_FILES = 10_000
FULL = "The disk that holds the temporary folder is full."

_FEWEST_BYTES = MEGABYTE
_FEWEST_FILES = 16


def free_bytes(folder: Path) -> int:
    """Nothing is free on a disk that has no room for more files."""
    if not hasattr(os, "statvfs"):
        return shutil.disk_usage(folder).free
    disk = os.statvfs(folder)
    if disk.f_files and disk.f_favail < _FEWEST_FILES:
        return 0
    if not disk.f_blocks:  # a file system with no size of its own
        return 1 << 62
    return disk.f_bavail * disk.f_frsize


def is_full(free: int) -> bool:
    return free < _FEWEST_BYTES


def too_much(allowed: int) -> str:
    """Completes "Your code ..."."""
    return f"wrote more than {allowed // MEGABYTE} MB to files"


def excess(folder: Path, allowed: int, copies: int) -> str | None:
    """What is too much in `folder`, to complete "Your code ...". It stops counting there."""
    total = count = 0
    folders = [str(folder)]
    for each in folders:
        with contextlib.suppress(OSError), os.scandir(each) as entries:
            for entry in entries:
                count += 1
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                size = entry.stat(follow_symlinks=False).st_size
                total += size
                if size >= allowed or total > allowed + copies:
                    return too_much(allowed)
                if count > MAX_FILES:
                    return f"made more than {MAX_FILES:,} files"
    return None
