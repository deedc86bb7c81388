"""Hand jobs to workers, and get an outcome for each whatever the worker does."""

import contextlib
import dataclasses
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

from properties.compat import coverage
from properties.errors import UsageError
from properties.isolation import processes
from properties.isolation.jobs import MAX_WAITING, Done, Job, Outcome, ReadsFiles, Unjudged
from properties.isolation.mailbox import SUBMITTED, Mailbox

# A list of what is kept, because no list of what is secret could be complete.
_KEPT_VARIABLES = frozenset(
    {
        *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "XDG_CACHE_HOME"),
        *("TMPDIR", "TEMP", "TMP", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "VIRTUAL_ENV"),
        *("SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "USERNAME", "APPDATA"),
        *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHONPYCACHEPREFIX"),
        *("COVERAGE_PROCESS_CONFIG", "COVERAGE_FILE", "GRAPHLAWS_NO_FORK"),
        *("GRAPHLAWS_NO_KERNEL", "GRAPHLAWS_TRUST"),
    }
)
_SET_VARIABLES = {
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    "PYTHONUTF8": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
}
_HOST_ENDED = "The process that runs the workers ended unexpectedly."


class Pool:
    """Runs each job in a fresh worker, with at most `jobs` of them computing at a time.

    The host starts at once and imports `preload` ("module", or "module:function" to call) while
    the caller goes on. Closing the pool ends every process and removes every scratch file.
    """

    def __init__(
        self, jobs: int, preload: Sequence[str] = (), variables: Mapping[str, str] | None = None
    ) -> None:
        self.jobs = jobs
        self._submitted = 0
        self._used = False
        try:
            self._folder = Path(tempfile.mkdtemp(prefix="graphlaws-")).resolve()
            (self._folder / SUBMITTED).touch()
        except OSError as error:
            raise UsageError(f"Cannot make a temporary folder: {error.strerror}.") from error
        kept = {name: value for name, value in os.environ.items() if name in _KEPT_VARIABLES}
        arguments = (str(self._folder), str(os.getpid()), *preload)
        self._host = subprocess.Popen(
            processes.command("properties.isolation.host:serve", *arguments),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            env={**kept, **(variables or {}), **_SET_VARIABLES},
            start_new_session=True,  # Ctrl-C is for the caller alone, who then closes the pool
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Outcome]]:
        """Each job with its outcome, as they finish. `jobs` is read only a little ahead."""
        assert self._host.stdout is not None
        remaining = iter(jobs)
        pending: dict[str, Job] = {}
        put_off: list[Job] = []
        while True:
            while len(pending) < 2 * self.jobs + MAX_WAITING and (
                job := put_off.pop() if put_off else next(remaining, None)
            ):
                try:
                    pending[self._submit(job)] = job
                except OSError as error:
                    if pending:  # there may be room once one of them has ended
                        put_off.append(job)
                        break
                    yield job, Unjudged(f"The job could not be stored: {error.strerror}.")
            if not pending:
                return
            name, _, doubt = self._host.stdout.readline().decode().strip().partition(" ")
            if not name:
                raise UsageError(_HOST_ENDED)
            outcome = _take_outcome(Mailbox(self._folder / name), doubt)
            if name in pending:  # otherwise left over from a run that was abandoned
                job = pending.pop(name)
                yield job, _vanished(job) or outcome

    def close(self) -> None:
        if not self._used:
            self._host.kill()
        else:
            with contextlib.suppress(OSError):
                (self._folder / SUBMITTED).unlink()
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._host.wait(timeout=10)
        finally:
            self._host.kill()
            assert self._host.stdout is not None
            self._host.stdout.close()
            shutil.rmtree(self._folder, ignore_errors=True)

    def _submit(self, job: Job) -> str:
        if self._host.poll() is not None:
            raise UsageError(_HOST_ENDED)
        self._used = True
        mailbox = Mailbox(self._folder / str(self._submitted))
        try:
            _store(job, self.jobs, mailbox)
            os.truncate(self._folder / SUBMITTED, self._submitted + 1)
        except OSError:
            shutil.rmtree(mailbox.folder, ignore_errors=True)
            raise
        self._submitted += 1  # only now, since the host takes the numbers in turn
        return mailbox.folder.name


def _store(job: Job, at_once: int, mailbox: Mailbox) -> None:
    mailbox.create()
    mailbox.put("job", job)
    # Without the argument, which the host has no need to load.
    mailbox.put("terms", (dataclasses.replace(job, argument=None), at_once))


def _vanished(job: Job) -> Unjudged | None:
    files = job.argument.files_to_read() if isinstance(job.argument, ReadsFiles) else []
    for file in files:
        if not os.path.exists(file):  # noqa: PTH110 (it never raises)
            return Unjudged(f"The file {file} has vanished.")
    return None


def _take_outcome(mailbox: Mailbox, doubt: str) -> Outcome:
    lost = doubt or "Its temporary files were removed."
    outcome: Outcome = mailbox.get("outcome") if mailbox.has("outcome") else Unjudged(lost)
    coverage.gather(mailbox.measured)
    shutil.rmtree(mailbox.folder, ignore_errors=True)
    return Done(outcome.value, doubt or outcome.doubt) if isinstance(outcome, Done) else outcome
