"""The process that imports the slow libraries once, then starts and watches the workers.

It has no threads, so it is safe to fork, and it ends every worker when its pool is gone.
"""

import gc
import os
import pkgutil
import shutil
import time
import warnings
from pathlib import Path

import psutil

from properties.engine import processes
from properties.engine.jobs import Accident, Job
from properties.engine.spool import STOP, Spool
from properties.engine.watchdog import Watchdog

MAX_WAITING = 8
"""How many sleeping workers may stand beside those that compute."""

_POLL = 0.002
_INSPECT_EVERY = 0.05
_SWEEP_EVERY = 0.5


def serve(folder: str, jobs: str, owner: str, *preload: str) -> None:
    finished = os.dup(1)
    os.dup2(2, 1)
    host = _Host(Path(folder), int(jobs), finished)
    try:
        pool = psutil.Process(int(owner))
        processes.adopt_orphans()
        if processes.can_fork():
            _preload(preload)
        host.run(pool)
    finally:
        host.close()
    os._exit(0)


def _preload(names: tuple[str, ...]) -> None:
    gc.disable()
    with warnings.catch_warnings(record=True):  # the libraries' notes to each other
        for name in names:
            if callable(loaded := pkgutil.resolve_name(name)):
                loaded()
    # Frozen objects are never scanned, so the workers do not copy the pages that hold them.
    gc.freeze()
    gc.enable()


class _Host:
    def __init__(self, folder: Path, jobs: int, finished: int) -> None:
        self._folder = folder
        self._jobs = jobs
        self._finished = finished
        self._next = 0
        self._running: list[Watchdog] = []
        self._doomed: dict[str, Accident] = {}

    def run(self, pool: psutil.Process) -> None:
        inspected = swept = time.monotonic()
        while True:
            self._collect()
            self._admit()
            time.sleep(_POLL if self._running else 5 * _POLL)
            now = time.monotonic()
            if now - inspected > _INSPECT_EVERY or not self._running:
                if (self._folder / STOP).exists() or not _is_alive(pool):
                    return
                for watchdog in self._running:
                    # Capped, so that a machine that was suspended fails nobody.
                    watchdog.inspect(min(now - inspected, 1.0))
                inspected = now
            if now - swept > _SWEEP_EVERY:
                processes.kill_children(spare=[each.child.pid for each in self._running])
                swept = now

    def close(self) -> None:
        for watchdog in self._running:
            processes.kill_group(watchdog.child)
        processes.kill_children()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _has_room(self) -> bool:
        waiting = sum(watchdog.waiting for watchdog in self._running)
        return len(self._running) < self._jobs + min(waiting, MAX_WAITING)

    def _admit(self) -> None:
        while self._has_room() and (spool := Spool(self._folder / str(self._next))).has("terms"):
            self._next += 1
            terms: Job = spool.get("terms")
            if terms.group in self._doomed:
                spool.put("outcome", self._doomed[terms.group])
                self._report(spool)
            else:
                self._running.append(Watchdog(spool, terms))

    def _collect(self) -> None:
        for watchdog in [each for each in self._running if each.child.poll() is not None]:
            self._running.remove(watchdog)
            processes.kill_group(watchdog.child)
            if not watchdog.spool.has("outcome"):
                accident = watchdog.accident()
                if watchdog.job.group is not None and watchdog.in_shared_work():
                    self._doomed[watchdog.job.group] = accident
                watchdog.spool.folder.mkdir(exist_ok=True)
                watchdog.spool.put("outcome", accident)
            self._report(watchdog.spool)

    def _report(self, spool: Spool) -> None:
        os.write(self._finished, f"{spool.folder.name}\n".encode())


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
