"""What Linux's scheduler says about the threads of a process and of its descendants."""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import psutil

PROC = Path("/proc")

# Asleep or ended. Any other thread wants a core, waits for a disk, or has been stopped.
_AT_REST = frozenset({b"S", b"Z", b"X"})


class Thread(NamedTuple):
    """`queued` is its time spent waiting for a core, without a wait that is still going on."""

    pid: int
    at_rest: bool
    queued: float


def of_family(pid: int, without: Collection[int] = ()) -> dict[int, Thread]:
    """The threads by their ids. Empty on a system that does not tell."""
    found = {}
    family = [pid]
    for member in (each for each in family if each not in without):
        with contextlib.suppress(OSError, psutil.Error):  # it has just ended
            for name in os.listdir(tasks := f"{PROC}/{member}/task"):  # noqa: PTH208 (speed)
                if state := _read(f"{tasks}/{name}/stat").rpartition(b")")[2].split():
                    times = _read(f"{tasks}/{name}/schedstat").split()
                    queued = int(times[1]) / 1e9 if times else 0.0
                    found[int(name)] = Thread(member, state[0] in _AT_REST, queued)
                    family += map(int, _read(f"{tasks}/{name}/children").split())
            if not Path(f"{tasks}/{member}/children").exists():  # a kernel built without it
                family += (child.pid for child in psutil.Process(member).children())
    return found


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (speed)
            return file.read(1 << 16)
    except OSError:
        return b""
