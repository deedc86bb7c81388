"""Run part of a property in a process of its own, on its own copy of the submission."""

import shutil
import signal
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from properties import language
from properties.authoring import blame
from properties.authoring.expect import Broken
from properties.authoring.loader import IMPORT_SECONDS
from properties.authoring.submission import FOLDER, Submission
from properties.isolation import heartbeat, processes
from properties.isolation.mailbox import Mailbox
from properties.isolation.watchdog import describe_exit, killed_from_outside


def in_new_process(lab: Submission, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function(submission, *arguments)` where nothing of this process's module exists."""
    mailbox = Mailbox(Path(tempfile.mkdtemp(dir=lab.scratch)))
    mailbox.put("request", (lab.hand_in, function, arguments, language.current()))
    heartbeat.restart_clock(IMPORT_SECONDS if processes.can_fork() else 3 * IMPORT_SECONDS)
    try:
        code = processes.start(_serve, str(mailbox.folder)).wait()
    except OSError as error:
        heartbeat.give_up(f"No second process could be started: {error.strerror}.")
    if not mailbox.has("reply"):
        if processes.ended_by(code, "SIGXFSZ"):
            signal.raise_signal(-code)  # the host words it, as it does for this process
        if outside := killed_from_outside(code):
            heartbeat.give_up(outside.traceback)
        raise Broken(blame.accident(*describe_exit(code)))
    value, failure, corrected = mailbox.get("reply")
    if lab.hand_in.corrections:
        lab.hand_in.corrections.used |= corrected
    shutil.rmtree(mailbox.folder, ignore_errors=True)  # our copies are not the learner's writes
    if failure:
        raise Broken(**failure)
    return value


def _serve(folder: str) -> None:
    mailbox = Mailbox(Path(folder))
    hand_in, function, arguments, spoken = mailbox.get("request")
    value = failure = None
    with language.speaking(spoken):
        try:
            value = function(Submission(hand_in, mailbox.folder, []), *arguments)
        except BaseException as error:
            failure = vars(blame.explain(error, mailbox.folder / FOLDER, {}))
    mailbox.put("reply", (value, failure, hand_in.corrections and hand_in.corrections.used))
