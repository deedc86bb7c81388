"""The process that does one job and ends."""

import contextlib
import faulthandler
import os
import pkgutil
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from properties.compat import coverage
from properties.isolation import confinement, heartbeat, processes
from properties.isolation.jobs import Bug, Done, Job
from properties.isolation.mailbox import Mailbox

_MANY_THREADS = 100


def work(folder: str) -> None:
    """Do the job that the mailbox in `folder` holds."""
    mailbox = Mailbox(Path(folder))
    redirect_output(mailbox.output)

    def call(stack: int) -> Any:
        job: Job = mailbox.get("job")
        function = pkgutil.resolve_name(job.function)
        limit_memory(job.memory)
        _limit_files(job.disk, stack)
        _give_up_without_threads()
        os.chdir(mailbox.work)
        heartbeat.connect(mailbox, job.timeout)
        if job.disk is not None:
            confinement.keep_to(mailbox)
        return function(job.argument)

    do(mailbox, call)


def do(mailbox: Mailbox, call: Callable[[int], Any]) -> None:
    """Store the outcome of `call`, and end. It gets the descriptor to which stacks are dumped."""
    processes.lead_own_group()
    processes.adopt_orphans()
    stack = os.open(mailbox.stack, os.O_WRONLY)
    _dump_stack_on_request(stack)
    coverage.divert(mailbox.measured)
    pid, leave = os.getpid(), os._exit
    try:
        value = call(stack)
        if os.getpid() == pid:  # not a copy that the user's code forked
            mailbox.put("outcome", Done(value, confinement.doubt_about(value)))
    except Exception:
        try:
            mailbox.put("outcome", Bug(traceback.format_exc()))
        except OSError as error:
            heartbeat.give_up(f"The worker could not store its result: {error.strerror}.")
    with contextlib.suppress(Exception):
        coverage.save()
    # A normal exit would wait for any thread that the user's code left behind.
    leave(0)


def redirect_output(file: Path | str) -> None:
    output = os.open(file, os.O_WRONLY | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)


def _dump_stack_on_request(stack: int) -> None:
    faulthandler.enable(stack)
    if sys.platform != "win32":
        _end_with_stack_on(signal.SIGUSR1, stack)


def _end_with_stack_on(sign: int, stack: int) -> None:
    signal.signal(sign, signal.SIG_DFL)
    faulthandler.register(sign, stack, chain=True)


def _limit_files(allowed: int | None, stack: int) -> None:
    """End at once when one file grows too large. The host watches the sum, on every system."""
    if allowed and sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
        if soft == resource.RLIM_INFINITY or allowed < soft:
            resource.setrlimit(resource.RLIMIT_FSIZE, (allowed, hard))
        # Python would turn the signal into an OSError, which a loop or `logging` swallows.
        _end_with_stack_on(signal.SIGXFSZ, stack)


def _give_up_without_threads() -> None:
    """LangGraph runs nodes in threads. A machine that refuses one is not the code's fault."""
    start = threading.Thread.start

    def start_or_give_up(self: threading.Thread) -> None:
        try:
            start(self)
        except RuntimeError as error:
            if "can't start" in str(error) and threading.active_count() < _MANY_THREADS:
                heartbeat.give_up("The machine refused to start a thread.")
            raise

    threading.Thread.start = start_or_give_up  # type: ignore[method-assign]


def limit_memory(allowed: int) -> None:
    """Refuse a huge allocation at once. The host watches for slower growth, on every system."""
    if sys.platform == "linux":
        import resource

        # Not RLIMIT_AS, which the address space that threads reserve would exhaust.
        limit = psutil.Process().memory_info().data + 2 * allowed
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if hard == resource.RLIM_INFINITY or limit < hard:
            resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
