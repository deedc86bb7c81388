"""Jobs that are made of a few lines of code, and a busy machine to run them on."""

import contextlib
import os
import subprocess

from properties.isolation.jobs import Job
from properties.isolation.pool import Pool
from tests import forks

BURN = """
def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass
"""
_START = """
import os, signal, subprocess, threading, time
from properties.isolation import heartbeat
"""


def new_pool(jobs, *preload):
    return Pool(jobs, [forks.__name__, *preload])


def job(code, timeout=5.0, **terms):
    program = f"{_START}\nheartbeat.announce('note')\n{code}"
    return Job("builtins:exec", f"exec({program!r}, {{}})", timeout, **terms)


def outcome(pool, code, timeout=5.0, **terms):
    ((_, found),) = pool.run([job(code, timeout, **terms)])
    return found


@contextlib.contextmanager
def crowded_core():
    """A core that twelve other processes want, for five seconds at most."""
    core = max(os.sched_getaffinity(0))
    command = ["taskset", "-c", str(core), "bash", "-c", "while ((SECONDS < 5)); do :; done"]
    crowd = [subprocess.Popen(command, start_new_session=True) for _ in range(12)]
    try:
        yield core
    finally:
        for each in crowd:
            each.kill()
        for each in crowd:
            each.wait()
