"""How many cores this process can really use."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

MEMBERSHIPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")

# Up to this load, waiting for a core cannot stretch an allowed CPU time to its limit on the clock.
_TOLERABLE_LOAD = 1.5


def available_cores() -> int:
    """The cores that it may run on, or fewer if its container has a CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *_quotas()])


def is_overloaded() -> bool:
    try:
        return psutil.getloadavg()[0] > _TOLERABLE_LOAD * available_cores()
    except (OSError, RuntimeError):  # Windows, with its performance counters off
        return False


def _quotas() -> Iterator[int]:
    """Not joblib's cpu_count, which is slow to import and reads only the topmost group."""
    try:
        memberships = MEMBERSHIPS.read_text("utf-8", "replace").splitlines()
    except OSError:
        return
    for _, controllers, path in (line.split(":", 2) for line in memberships):
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        # A group is bound by those above it, and a container sees its own at the top.
        group = Path(path.lstrip("/"))
        for folder in (CGROUPS / controllers / each for each in (group, *group.parents)):
            with contextlib.suppress(OSError, ValueError):  # no such group, or "max"
                words = " ".join((folder / name).read_text() for name in files).split()
                quota, period = map(int, words)
                if quota > 0:
                    yield math.ceil(quota / period)
