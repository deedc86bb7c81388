"""The host's watch over one worker: its clock, its memory, its prints and its files."""

import contextlib
import re
import signal
import sys
import time
from collections.abc import Callable

import psutil

from properties.isolation import disk, heartbeat, processes, worker
from properties.isolation.clock import Clock
from properties.isolation.jobs import MEGABYTE, Accident, AccidentKind, Job, Unjudged, wall_limit
from properties.isolation.mailbox import Mailbox

_START_SECONDS = 60.0
_STACK_SECONDS = 1.0
_MAX_OUTPUT = 64 * MEGABYTE
_COUNT_FILES_EVERY = 0.5
_FRAME = re.compile(r'^  File "(.*)", line (\d+)', re.MULTILINE)

_Breach = tuple[AccidentKind, str]
_DELETED: _Breach = "crash", "deleted the checker's scratch files"
_FLOOD: _Breach = "flood", f"printed more than {_MAX_OUTPUT // MEGABYTE} MB"


class Watchdog:
    def __init__(
        self, mailbox: Mailbox, job: Job, work: Callable[[str], None] = worker.work
    ) -> None:
        self.mailbox = mailbox
        self.job = job
        self.child = processes.start(work, str(mailbox.folder))
        self.saw_full_disk = False
        self._process = psutil.Process(self.child.pid)
        self._clock: Clock | None = None
        self._serial = -1
        self._written = self._written_at_beat = self._free_at_count = 0
        self.started = self._counted = time.monotonic()
        self._breach: _Breach | Unjudged | None = None
        self._kill_at = 0.0

    @property
    def waiting(self) -> bool:
        """Whether the worker is stuck without using its core, which another may then have."""
        return self._clock is not None and self._clock.waiting

    def inspect(self, free: int) -> None:
        """Stop the worker if it is past a limit. `free` is the room on the disk, in bytes."""
        self.saw_full_disk |= disk.is_full(free)
        with contextlib.suppress(psutil.Error, FileNotFoundError):
            if not self._breach:
                self._breach = self._find_breach(free)
                if self._breach and sys.platform != "win32":
                    self._process.send_signal(signal.SIGUSR1)  # it writes its stack, and ends
                    self._kill_at = time.monotonic() + _STACK_SECONDS
            if self._breach and time.monotonic() > self._kill_at:
                processes.kill_group(self.child)

    def failure(self) -> Accident | Unjudged | None:
        """What went wrong with a worker that has ended. None if its own outcome stands."""
        # Counted once more, so that a verdict does not depend on when the host last looked.
        breach = self._excess() or self._breach
        if self.mailbox.has("outcome") and not _is_about_files(breach):
            return None
        try:
            started = heartbeat.read_beat(self.mailbox).serial
            note = heartbeat.read_note(self.mailbox)
            frames = _FRAME.findall(self.mailbox.stack.read_text("unicode_escape", "replace"))
            output, breach = self.mailbox.printed(), breach or self._cause_of_death()
        except FileNotFoundError:
            return Accident(*_DELETED, None, (), "")
        if isinstance(note, Unjudged):
            return note
        if isinstance(breach, Unjudged):
            return breach
        if self.saw_full_disk and not _is_about_files(breach):
            return Unjudged(disk.FULL)
        if not started:
            return Unjudged(f"The worker never got started: it {breach[1]}.\n{output}".strip())
        return Accident(*breach, note, tuple((file, int(line)) for file, line in frames), output)

    def in_shared_work(self) -> bool:
        return self.mailbox.heartbeat.exists() and heartbeat.read_beat(self.mailbox).shared

    def _find_breach(self, free: int) -> _Breach | Unjudged | None:
        if not self.mailbox.heartbeat.exists():
            return _DELETED
        beat = heartbeat.read_beat(self.mailbox)
        clock = self._clock = self._clock or Clock(self.child.pid, patience=self.job.patience)
        self._written = processes.bytes_written(self._process) or self._written
        if beat.serial == self._serial:
            clock.tick()
        else:
            clock.restart()
            self._serial, self._written_at_beat = beat.serial, self._written
        if self._has_flooded():
            return _FLOOD
        if self._process.memory_info().rss > self.job.memory:
            return self._too_much_memory()
        return self._check_files(free) or _check_time(clock, beat.seconds or _START_SECONDS)

    def _check_files(self, free: int) -> _Breach | None:
        if self.job.disk is None:
            return None
        # For files that no folder shows. Generous, since prints and rewrites count here too.
        if self._written - self._written_at_beat > 2 * (self.job.disk + _MAX_OUTPUT):
            return "disk", disk.too_much(self.job.disk)
        now = time.monotonic()
        self._free_at_count = max(free, self._free_at_count)
        if now - self._counted < _COUNT_FILES_EVERY and self._free_at_count - free < 4 * MEGABYTE:
            return None
        self._counted, self._free_at_count = now, free
        return self._excess()

    def _excess(self) -> _Breach | None:
        what = self.job.disk and disk.excess(self.mailbox.work, self.job.disk, self.job.copies)
        return ("disk", what) if what else None

    def _has_flooded(self) -> bool:
        return self.mailbox.output.stat().st_size >= _MAX_OUTPUT

    def _too_much_memory(self) -> _Breach:
        return "memory", f"used more than {self.job.memory // MEGABYTE} MB of memory"

    def _cause_of_death(self) -> _Breach | Unjudged:
        code, memory = self.child.wait(), processes.peak_memory(self.child)
        if self.job.disk and processes.ended_by(code, "SIGXFSZ"):
            if self._has_flooded():
                return _FLOOD
            return "disk", disk.too_much(self.job.disk)
        if outside := killed_from_outside(code):
            return self._too_much_memory() if memory > self.job.memory else outside
        return describe_exit(code)


def _is_about_files(breach: _Breach | Unjudged | None) -> bool:
    return isinstance(breach, tuple) and breach[0] == "disk"


def _check_time(clock: Clock, limit: float) -> _Breach | Unjudged | None:
    match clock.overrun(limit):
        case "loop":
            return "loop", f"did not finish within the time limit of {limit:g} s of CPU time"
        case "wait":
            return "wait", f"did not finish within the time limit of {wall_limit(limit):g} s"
    obstacle = clock.obstacle(limit)
    return Unjudged(obstacle) if obstacle else None


def killed_from_outside(code: int) -> Unjudged | None:
    """These signals come from the system or from a person, not from a fault in the code."""
    if not processes.ended_by(code, "SIGKILL", "SIGTERM", "SIGHUP", "SIGXCPU"):
        return None
    return Unjudged(
        f"The worker was killed from outside ({signal.Signals(-code).name}), "
        "perhaps because the machine ran out of memory."
    )


def describe_exit(code: int) -> tuple[AccidentKind, str]:
    if code >= 0:
        return "exit", f"ended the process with exit code {code}"
    return "crash", f"crashed the interpreter ({signal.strsignal(-code)})"
