"""Time whole processes, in turns, so that a slow minute weighs on all alike."""

import contextlib
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import psutil

JOBS = 2
FLOOR = [sys.executable, "-c", "import langgraph.graph"]


def script(name):
    return str(Path(sys.executable).with_name(name))


@dataclass
class Command:
    arguments: list
    exit_code: int = 0
    folder: Path | None = None
    environment: dict = field(default_factory=dict)

    def start(self):
        return subprocess.Popen(
            list(map(str, self.arguments)),
            cwd=self.folder,
            env={**os.environ, **self.environment},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def seconds(self):
        started = time.perf_counter()
        assert self.start().wait() == self.exit_code, self
        return time.perf_counter() - started

    def cpu_seconds(self):
        """Those of the whole process tree."""
        before = os.times()
        self.seconds()
        after = os.times()
        user = after.children_user - before.children_user
        return user + after.children_system - before.children_system

    def seconds_and_peak(self):
        """The peak is the resident memory of the whole process tree, sampled twice a second."""
        started, process, peak = time.perf_counter(), self.start(), 0
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                root = psutil.Process(process.pid)
                family = [root, *root.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
        assert process.returncode == self.exit_code, self
        return time.perf_counter() - started, peak


def medians(commands, rounds=5, measure=Command.seconds):
    times = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            times[name].append(measure(command))
    return {name: statistics.median(taken) for name, taken in times.items()}


def row(work, ratio, against, target=None):
    verdict = (
        "" if target is None else f"(at most {target:g}: {'met' if ratio <= target else 'MISSED'})"
    )
    print(f"{work:58} {ratio:5.2f} x {against} {verdict}", flush=True)
