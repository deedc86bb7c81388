"""Run part of a property in a process of its own, on its own copy of the submission."""

import shutil
import signal
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from properties.engine import heartbeat, processes
from properties.engine.spool import Spool
from properties.engine.watchdog import describe_exit, killed_from_outside
from properties.specs import blame
from properties.specs.expect import Broken
from properties.specs.loader import IMPORT_SECONDS
from properties.specs.submission import FOLDER, Submission


def in_new_process(lab: Submission, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function(submission, *arguments)` where nothing of this process's module exists."""
    spool = Spool(Path(tempfile.mkdtemp(dir=lab.scratch)))
    spool.put("request", (lab.hand_in, function, arguments))
    heartbeat.restart_clock(IMPORT_SECONDS if processes.can_fork() else 3 * IMPORT_SECONDS)
    try:
        code = processes.start(_serve, str(spool.folder)).wait()
    except OSError as error:
        heartbeat.give_up(f"No second process could be started: {error.strerror}.")
    if not spool.has("reply"):
        if processes.ended_by(code, "SIGXFSZ"):
            signal.raise_signal(-code)  # the host words it, as it does for this process
        if outside := killed_from_outside(code):
            heartbeat.give_up(outside.traceback)
        raise Broken(f"Your code {describe_exit(code)[1]}.")
    value, failure = spool.get("reply")
    shutil.rmtree(spool.folder, ignore_errors=True)  # our copies are not the learner's writes
    if failure:
        raise Broken(**failure)
    return value


def _serve(folder: str) -> None:
    spool = Spool(Path(folder))
    hand_in, function, arguments = spool.get("request")
    try:
        spool.put("reply", (function(Submission(hand_in, spool.folder, []), *arguments), None))
    except BaseException as error:
        spool.put("reply", (None, vars(blame.explain(error, spool.folder / FOLDER, {}))))
