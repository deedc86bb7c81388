"""The process that does one job and ends."""

import faulthandler
import os
import pkgutil
import signal
import sys
import traceback
from pathlib import Path

import psutil

from properties.engine import heartbeat, processes
from properties.engine.jobs import Bug, Done, Job, Outcome
from properties.engine.spool import Spool


def work(folder: str) -> None:
    spool = Spool(Path(folder))
    processes.lead_own_group()
    processes.adopt_orphans()
    _redirect_output(spool)
    _dump_stack_on_request(spool)
    pid, leave = os.getpid(), os._exit
    outcome: Outcome
    try:
        job: Job = spool.get("job")
        function = pkgutil.resolve_name(job.function)
        _limit_memory(job.memory)
        os.chdir(spool.work)
        heartbeat.connect(spool, job.timeout)
        outcome = Done(function(job.argument))
        if os.getpid() == pid:  # not a copy that the user's code forked
            spool.put("outcome", outcome)
    except Exception:
        spool.put("outcome", Bug(traceback.format_exc()))
    # A normal exit would wait for any thread that the user's code left behind.
    leave(0)


def _redirect_output(spool: Spool) -> None:
    output = os.open(spool.output, os.O_WRONLY | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)


def _dump_stack_on_request(spool: Spool) -> None:
    stack = os.open(spool.stack, os.O_WRONLY)
    faulthandler.enable(stack)
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR1, stack)


def _limit_memory(allowed: int) -> None:
    """Refuse a huge allocation at once. The host watches for slower growth, on every system."""
    if sys.platform == "linux":
        import resource

        # Not RLIMIT_AS, which the address space that threads reserve would exhaust.
        limit = psutil.Process().memory_info().data + 2 * allowed
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if hard == resource.RLIM_INFINITY or limit < hard:
            resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
