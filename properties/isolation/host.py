"""The process that imports the slow libraries once, then starts and watches the workers.

It has no threads, so it is safe to fork, and it ends every worker when its pool is gone.
"""

import contextlib
import gc
import os
import pkgutil
import shutil
import sys
import time
import warnings
from pathlib import Path

import psutil

from properties.isolation import disk, processes
from properties.isolation.jobs import MAX_WAITING, Accident, Job, Unjudged
from properties.isolation.mailbox import SUBMITTED, Mailbox
from properties.isolation.watchdog import Watchdog

_POLL = 0.002
_INSPECT_EVERY = 0.05
_SWEEP_EVERY = 0.5


def serve(folder: str, owner: str, *preload: str) -> None:
    finished = os.dup(1)
    os.dup2(2, 1)
    host = _Host(Path(folder), finished)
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
    try:
        with warnings.catch_warnings(record=True):  # the libraries' notes to each other
            for name in names:
                if callable(loaded := pkgutil.resolve_name(name)):
                    loaded()
    finally:
        # Frozen objects are never scanned, so the workers do not copy the pages that hold them.
        gc.freeze()
        gc.enable()


def _import_libraries(job: Job) -> None:
    for name in job.libraries:
        if name not in sys.modules and processes.can_fork():
            with contextlib.suppress(Exception):  # the worker meets it again, and tells
                _preload((f"{name}:",))


class _Host:
    def __init__(self, folder: Path, finished: int) -> None:
        self._folder = folder
        self._jobs = 1
        self._finished = finished
        self._next = 0
        self._running: list[Watchdog] = []
        self._doomed: dict[str, Accident] = {}

    def run(self, pool: psutil.Process) -> None:
        inspected = swept = time.monotonic()
        while True:
            self._collect()
            self._admit()
            time.sleep(self._pause())
            now = time.monotonic()
            if now - inspected > _INSPECT_EVERY or not self._running:
                if self._is_told_to_stop() or not _is_alive(pool):
                    return
                for watchdog in self._running:
                    watchdog.inspect(self._free_bytes())
                inspected = now
            if now - swept > _SWEEP_EVERY:
                processes.kill_children(spare=[each.child.pid for each in self._running])
                swept = now

    def close(self) -> None:
        for watchdog in self._running:
            processes.kill_group(watchdog.child)
        processes.kill_children()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _pause(self) -> float:
        """The longer its workers have run, the less a late look at them matters."""
        if not self._running:
            return 5 * _POLL
        youngest = time.monotonic() - max(watchdog.started for watchdog in self._running)
        return min(_INSPECT_EVERY, max(_POLL, youngest / 100))

    def _is_told_to_stop(self) -> bool:
        return not (self._folder / SUBMITTED).exists()

    def _has_waiting_job(self) -> bool:
        try:
            return self._next < (self._folder / SUBMITTED).stat().st_size
        except FileNotFoundError:
            return False

    def _free_bytes(self) -> int:
        try:
            return disk.free_bytes(self._folder)
        except FileNotFoundError:
            return 0

    def _has_room(self) -> bool:
        waiting = sum(watchdog.waiting for watchdog in self._running)
        return len(self._running) < self._jobs + min(waiting, MAX_WAITING)

    def _admit(self) -> None:
        while self._has_room() and self._has_waiting_job():
            mailbox = Mailbox(self._folder / str(self._next))
            terms: Job | None = None
            if mailbox.has("terms"):
                terms, self._jobs = mailbox.get("terms")
            if terms is None:
                self._report(mailbox, Unjudged("Its temporary files were removed."))
            elif terms.group in self._doomed:
                self._report(mailbox, self._doomed[terms.group])
            else:
                _import_libraries(terms)
                try:
                    self._running.append(Watchdog(mailbox, terms))
                except OSError as error:
                    if self._running:  # there may be room once one of them has ended
                        return
                    self._report(
                        mailbox, Unjudged(f"No worker could be started: {error.strerror}.")
                    )
            self._next += 1

    def _collect(self) -> None:
        for watchdog in [each for each in self._running if each.child.poll() is not None]:
            self._running.remove(watchdog)
            processes.kill_group(watchdog.child)
            watchdog.saw_full_disk |= disk.is_full(self._free_bytes())
            if failure := watchdog.failure():
                # Now, for the others' sake: the pool may be busy for a while.
                shutil.rmtree(watchdog.mailbox.work, ignore_errors=True)
            group = watchdog.job.group
            if isinstance(failure, Accident) and group is not None and watchdog.in_shared_work():
                self._doomed[group] = failure
            self._report(watchdog.mailbox, failure, disk.FULL if watchdog.saw_full_disk else "")

    def _report(
        self, mailbox: Mailbox, failure: Accident | Unjudged | None, doubt: str = ""
    ) -> None:
        """The doubt goes through the pipe, which works when the disk is full."""
        if failure:
            try:
                mailbox.folder.mkdir(exist_ok=True)
                mailbox.put("outcome", failure)
            except OSError as error:
                doubt = f"The result could not be stored: {error.strerror}."
                shutil.rmtree(mailbox.folder, ignore_errors=True)
        os.write(self._finished, f"{mailbox.folder.name} {doubt}\n".encode())


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
