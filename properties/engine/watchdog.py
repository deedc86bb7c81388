"""The host's watch over one worker: its clock, its memory and its prints."""

import contextlib
import re
import signal
import sys
import time

import psutil

from properties.engine import heartbeat, processes, worker
from properties.engine.jobs import MEGABYTE, Accident, AccidentKind, Job, wall_limit
from properties.engine.spool import Spool

_START_SECONDS = 60.0
_MAX_OUTPUT = 64 * MEGABYTE
_WAITING_AFTER = 0.5
_BUSY_SHARE = 0.6
_FRAME = re.compile(r'^  File "(.*)", line (\d+)', re.MULTILINE)


class Watchdog:
    def __init__(self, spool: Spool, job: Job) -> None:
        self.spool = spool
        self.job = job
        self.child = processes.start(worker.work, str(spool.folder))
        self._process = psutil.Process(self.child.pid)
        self._serial = -1
        self._cpu_at_beat = self._cpu = self._wall = 0.0
        self._breach: tuple[AccidentKind, str] | None = None

    @property
    def waiting(self) -> bool:
        """Whether the worker is stuck without using its core, which another may then have."""
        return self._wall > _WAITING_AFTER and self._cpu < _BUSY_SHARE * self._wall

    def inspect(self, elapsed: float) -> None:
        """Stop the worker if it is past a limit. `elapsed` is the time since the last look."""
        with contextlib.suppress(psutil.Error, FileNotFoundError):
            self._breach = self._breach or self._find_breach(elapsed)
            if self._breach:
                if sys.platform != "win32":
                    self._process.send_signal(signal.SIGUSR1)
                    time.sleep(0.05)  # for it to write its stack
                processes.kill_group(self.child)

    def accident(self) -> Accident:
        """Why the worker ended without an outcome."""
        kind, what = self._breach or describe_exit(self.child.wait())
        try:
            frames = _FRAME.findall(self.spool.stack.read_text("unicode_escape", "replace"))
            stack = tuple((file, int(line)) for file, line in frames)
            note, output = heartbeat.read_note(self.spool), self.spool.printed()
        except FileNotFoundError:
            return Accident("crash", "deleted the checker's scratch files", None, (), "")
        return Accident(kind, what, note, stack, output)

    def in_shared_work(self) -> bool:
        return self.spool.heartbeat.exists() and heartbeat.read_beat(self.spool).shared

    def _find_breach(self, elapsed: float) -> tuple[AccidentKind, str] | None:
        if not self.spool.heartbeat.exists():
            return "crash", "deleted the checker's scratch files"
        beat = heartbeat.read_beat(self.spool)
        times = self._process.cpu_times()
        cpu = times.user + times.system
        if beat.serial == self._serial:
            self._wall += elapsed
        else:
            self._serial, self._cpu_at_beat, self._wall = beat.serial, cpu, 0.0
        self._cpu = cpu - self._cpu_at_beat
        cpu_limit = beat.seconds or _START_SECONDS
        if self.spool.output.stat().st_size > _MAX_OUTPUT:
            return "flood", f"printed more than {_MAX_OUTPUT // MEGABYTE} MB"
        if self._process.memory_info().rss > self.job.memory:
            return "memory", f"used more than {self.job.memory // MEGABYTE} MB of memory"
        if self._cpu > cpu_limit:
            return "loop", f"did not finish within the time limit of {cpu_limit:g} s of CPU time"
        if self._wall > (longest := wall_limit(cpu_limit)):
            return "wait", f"did not finish within the time limit of {longest:g} s"
        return None


def describe_exit(code: int) -> tuple[AccidentKind, str]:
    if code >= 0:
        return "exit", f"ended the process with exit code {code}"
    return "crash", f"crashed the interpreter ({signal.strsignal(-code)})"
