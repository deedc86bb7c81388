"""A small agent's audit over its import, in CPU time: python -m tests.benchmarks.working_day

The second row is an audit whose cache has a case that fails, until the terminal says so.
"""

import os
import pty
import statistics
import subprocess
import sys
import tempfile

import psutil

from tests.benchmarks.scoring import run
from tests.benchmarks.timing import row, script
from tests.support import ROOT

AGENT = "tests.graphs.agents.tool_loop"
ROUNDS = 3


def cpu_seconds_until(word, arguments, variables):
    """The CPU time of a command's processes at the moment when it shows `word` on a terminal."""
    ours, theirs = pty.openpty()
    environment = {**os.environ, **variables, "TERM": "xterm", "COLUMNS": "200"}
    process = psutil.Popen(
        arguments, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL, stderr=theirs
    )
    os.close(theirs)
    shown = b""
    while word not in shown:
        shown += os.read(ours, 4096)
    times = [member.cpu_times() for member in (process, *process.children(recursive=True))]
    process.terminate()
    process.wait()
    os.close(ours)
    return sum(time.user + time.system for time in times)


def main(cache):
    variables = {"OPENAI_API_KEY": "unused", "XDG_CACHE_HOME": cache}
    importing = [sys.executable, "-c", f"import {AGENT}"]
    sound = [script("graphlaws"), "audit", f"{AGENT}:sound", "--seed", "1"]
    faulty = [script("graphlaws"), "audit", f"{AGENT}:call_left_unanswered"]
    assert run(faulty, ROOT, variables).exit_code == 1
    whole, known = [], []
    for _ in range(ROUNDS):
        floor = run(importing, ROOT, variables).cpu_seconds
        audit = run(sound, ROOT, variables)
        assert audit.exit_code == 0, audit.last_words
        whole.append(audit.cpu_seconds / floor)
        known.append(cpu_seconds_until(b", found ", faulty, variables) / floor)
    row("audit of a small tool agent, with all phases", statistics.median(whole), "its import", 5)
    row("a known fault shows again", statistics.median(known), "its import", 1.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
