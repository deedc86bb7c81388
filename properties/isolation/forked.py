"""Call a function in a confined fork of the user's program, which has all of its objects."""

import concurrent.futures.thread
import contextlib
import io
import os
import pickle
import sys
import tempfile
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from properties.compat import coverage
from properties.errors import UsageError
from properties.isolation import disk, heartbeat, inherited, processes, worker
from properties.isolation.instances import instances_of
from properties.isolation.jobs import MEGABYTE, Job, Outcome
from properties.isolation.mailbox import Mailbox
from properties.isolation.watchdog import Watchdog

_POLL = 0.005
_INSPECT_EVERY = 0.1
_MORE_MEMORY = 4096 * MEGABYTE


def call(
    function: Callable[[Mailbox], Any], timeout: float, *, keep_files: bool, keep_connections: bool
) -> Outcome:
    """`function` starts with the ties cut, and gets the mailbox whose folder it may write to.

    It is watched as a job with this `timeout` is. An exception comes back as the value.
    """
    with tempfile.TemporaryDirectory(prefix="graphlaws-", ignore_cleanup_errors=True) as folder:
        mailbox = Mailbox(Path(folder).resolve())
        mailbox.create()
        process = psutil.Process()
        names = [thread.name for thread in other_threads()]
        copy = inherited.Copy(names, process.num_threads() > len(sys._current_frames()))

        def work(_: str) -> None:
            inherited.copy = copy
            _quieten_foreign_streams()
            keeping = {"keep_files": keep_files, "keep_connections": keep_connections}
            copy.severed = inherited.cut_ties(mailbox.work, **keeping)
            worker.do(mailbox, lambda _: _value_of(function, mailbox, timeout, keep_files))

        _flush(all_files=keep_files)  # or what is pending would be written twice
        job = Job("", None, timeout, memory=process.memory_info().rss + _MORE_MEMORY)
        with warnings.catch_warnings(action="ignore"):  # of the threads that the fork leaves out
            watchdog = Watchdog(mailbox, job, work)
        try:
            _wait(watchdog)
        finally:
            processes.kill_group(watchdog.child)
        coverage.gather(mailbox.measured)
        outcome: Outcome = watchdog.failure() or mailbox.get("outcome")
        return outcome


def other_threads() -> list[threading.Thread]:
    """The program's threads that a graph may hand work to, but for its executors'."""
    idle = {threading.current_thread(), threading.main_thread()}
    idle |= set(concurrent.futures.thread._threads_queues)
    others = (thread for thread in threading.enumerate() if thread not in idle)
    unrelated = threading.Timer, threading._DummyThread
    return [thread for thread in others if not isinstance(thread, unrelated)]


def _wait(watchdog: Watchdog) -> None:
    inspected = time.monotonic()
    while watchdog.child.poll() is None:
        time.sleep(_POLL)
        if time.monotonic() - inspected > _INSPECT_EVERY:
            watchdog.inspect(disk.free_bytes(watchdog.mailbox.folder))
            inspected = time.monotonic()


def _value_of(
    function: Callable[[Mailbox], Any], mailbox: Mailbox, timeout: float, keep_files: bool
) -> Any:
    heartbeat.connect(mailbox, timeout)
    try:
        return function(mailbox)
    except BaseException as error:
        if not isinstance(error, UsageError):
            error.add_note(f"In the audit's process:\n{traceback.format_exc()}")
        try:
            return pickle.loads(pickle.dumps(error))
        except Exception:
            return RuntimeError(traceback.format_exc())
    finally:
        _flush(all_files=keep_files)


def _flush(*, all_files: bool) -> None:
    files = [sys.stdout, sys.stderr]
    if all_files:
        files += instances_of(io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
    for file in files:
        with contextlib.suppress(AttributeError, OSError, ValueError):
            file.flush()


def _quieten_foreign_streams() -> None:
    """A notebook's streams print through a thread and a socket, which a fork does not have."""
    for name in ("stdout", "stderr"):
        if not isinstance(getattr(sys, name), io.TextIOWrapper):
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
