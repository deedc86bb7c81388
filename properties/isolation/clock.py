"""The time that code is charged for: its CPU time and its sleep, never a wait for the machine."""

import contextlib
import time
from typing import Literal

import psutil

from properties.isolation import threads
from properties.isolation.cores import is_overloaded
from properties.isolation.jobs import PATIENCE, wall_limit

_LONGEST_TICK = 1.0
_SLOWEST = 200
"""Code that runs this many times slower than on a free core is starved."""

_WAITING_AFTER = 0.5
_WAITING_SHARE = 0.4


class Clock:
    """Times the process `pid` from outside, if `tick` is called several times a second.

    `watcher` is the native id of the thread that calls it, if that is in the same process. The
    children that such a process already has are its caller's, and are left out.
    """

    def __init__(self, pid: int, *, patience: float = PATIENCE, watcher: int = 0) -> None:
        self._process = psutil.Process(pid)
        self._patience = patience
        self._watcher = watcher
        family = threads.of_family(pid).values() if watcher else ()
        self._strangers = {each.pid for each in family} - {pid}
        self._threads: dict[int, threads.Thread] = {}
        self._childrens_cpu = 0.0
        self.restart()

    def restart(self) -> None:
        self.cpu = self.charged = self._asleep = self._wall = 0.0
        self._guessed = False
        self._ticked, self._cpu_at_tick = time.monotonic(), self._read_cpu()

    def tick(self) -> None:
        now, cpu = time.monotonic(), self._read_cpu()
        # Capped, so that a machine that was suspended fails nobody.
        elapsed, used = min(now - self._ticked, _LONGEST_TICK), cpu - self._cpu_at_tick
        self._ticked, self._cpu_at_tick = now, cpu
        self._wall += elapsed
        self.cpu += used
        # Code that mostly computes meets its CPU limit first, so its threads need no look.
        if used < elapsed / 2:
            asleep, by_children = self._look(elapsed - used)
            self._asleep += asleep
            used += asleep + by_children
        self.charged += min(used, elapsed)

    @property
    def waiting(self) -> bool:
        """Whether the code has little use for its core, which another may then have."""
        sleepy = self._wall > _WAITING_AFTER and self._asleep > _WAITING_SHARE * self._wall
        return sleepy and not self._guessed

    def overrun(self, cpu_limit: float) -> Literal["loop", "wait"] | None:
        """The limit that the code has passed by its own doing."""
        if self.cpu > cpu_limit:
            return "loop"
        return "wait" if self.charged > wall_limit(cpu_limit) and not self._guessed else None

    def obstacle(self, cpu_limit: float) -> str | None:
        """Why it is no use waiting for a verdict any longer."""
        if self._guessed and self.charged > wall_limit(cpu_limit):
            return (
                f"The time limit of {wall_limit(cpu_limit):g} s passed on a busy machine, whose "
                "system does not tell waiting for a core from sleep."
            )
        if self._wall > self._patience + _SLOWEST * self.charged:
            return (
                f"The machine let the code run for only {self.charged:.1f} s in {self._wall:.0f} "
                "s. It is overloaded, its disk hangs, or the process was stopped."
            )
        return None

    def _read_cpu(self) -> float:
        if self._watcher:
            return time.process_time()
        times = self._process.cpu_times()
        return times.user + times.system

    def _look(self, idle: float) -> tuple[float, float]:
        """How much of `idle` was sleep, and how much CPU time child processes used meanwhile."""
        before, now = self._threads, threads.of_family(self._process.pid, self._strangers)
        if not now:
            self._guessed = self._guessed or is_overloaded()
            return idle, 0.0
        now.pop(self._watcher, None)
        total = self._read_childrens_cpu({each.pid for each in now.values()})
        by_children = max(0.0, total - self._childrens_cpu)
        self._threads, self._childrens_cpu = now, total
        # The counters alone would miss a wait that is still going on, and threads that have ended.
        # While one thread is held up, those that wait for it or for its GIL are not asleep either.
        if not all(each.at_rest for each in now.values()):
            return 0.0, by_children
        queued = sum(
            max(0.0, each.queued - (before[key].queued if key in before else 0.0))
            for key, each in now.items()
        )
        return max(0.0, idle - queued - by_children), by_children

    def _read_childrens_cpu(self, family: set[int]) -> float:
        total = 0.0
        for pid in family:
            with contextlib.suppress(psutil.Error):
                times = psutil.Process(pid).cpu_times()
                total += times.children_user + times.children_system
                if pid != self._process.pid:
                    total += times.user + times.system
        return total
