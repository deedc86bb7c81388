"""In a worker: import one target and audit it."""

import importlib.machinery
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from properties.audit.core.budget import Budget
from properties.audit.core.options import Options
from properties.audit.core.results import AuditResult
from properties.audit.targets import importing
from properties.audit.targets.batch import Task, unfinished
from properties.audit.targets.harness import Host, audit_target
from properties.compat.hypothesis import cache_folder
from properties.errors import UsageError
from properties.isolation import heartbeat, kernel

_IMPORT_SECONDS = 30.0
_DEVICES = [Path("/dev", name) for name in ("null", "zero", "tty", "shm")]


def run(task: Task) -> AuditResult | UsageError:
    (target, options, replaying), status, scratch = task.audit, task.status, Path.cwd()
    if status.is_cancelled():
        return unfinished(task.audit)
    os.chdir(task.folder)
    os.environ.update(task.variables)
    importing.extend_path(target, task.folder)
    importing.claim_package(target)
    _confine(options, scratch, status.folder)
    loaded = set(sys.modules)

    def start_afresh() -> None:
        heartbeat.announce(None, seconds=max(options.timeout, _IMPORT_SECONDS))
        importing.forget_users_modules(keep=loaded)

    budget = Budget(options.max_time, status.is_cancelled)
    host = Host(scratch, [status.folder], start_afresh, status.tell)
    try:
        with _room_for_a_namesake():
            return audit_target(
                target.name, lambda: importing.load(target), options, replaying, budget, host
            )
    except UsageError as error:
        return UsageError(str(error))


def _confine(options: Options, scratch: Path, status: Path) -> None:
    if not options.allow_network:
        kernel.refuse_connections()
    if not options.allow_writes:
        tempfile.tempdir = os.environ["TMPDIR"] = str(scratch)
        with suppress(OSError):
            cache_folder().mkdir(parents=True, exist_ok=True)
        # The scratch folder's parent takes the result.
        allowed = [scratch.parent, status, cache_folder(), *_DEVICES, *_coverage_folder()]
        kernel.refuse_writes(except_in=allowed)


def _coverage_folder() -> list[Path]:
    """Where coverage.py, if it measures this process, has to store its data at the end."""
    measuring = "coverage" in sys.modules and sys.modules["coverage"].Coverage.current()
    return [Path(measuring.config.data_file).absolute().parent] if measuring else []


@contextmanager
def _room_for_a_namesake() -> Iterator[None]:
    """The target's project may have a `properties` of its own. Ours is fully loaded by now."""
    ours = {name: each for name, each in sys.modules.items() if name.split(".")[0] == "properties"}
    found = importlib.machinery.PathFinder.find_spec("properties")
    if found and found.origin != ours["properties"].__file__:
        for name in ours:
            del sys.modules[name]
    try:
        yield
    finally:
        sys.modules.update(ours)
