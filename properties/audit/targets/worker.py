"""In a worker: import one target and audit it."""

import importlib.machinery
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from properties.audit.core.budget import Budget
from properties.audit.core.law import Seen
from properties.audit.core.options import Options
from properties.audit.core.results import AuditResult
from properties.audit.core.runner import Runner
from properties.audit.targets import importing
from properties.audit.targets.batch import Task, unfinished
from properties.audit.targets.diffing import diff_target
from properties.audit.targets.harness import audit_target
from properties.audit.targets.installing import Host
from properties.audit.targets.loading import OnUnknown, prepared
from properties.audit.targets.naming import Target
from properties.audit.targets.upgrading import upgrade_target
from properties.compat.hypothesis import cache_folder
from properties.errors import UsageError
from properties.isolation import confinement, heartbeat, kernel

_IMPORT_SECONDS = 30.0


def run(task: Task) -> AuditResult | UsageError:
    (target, options, replaying), scratch = task.audit, Path.cwd()
    if task.status.is_cancelled():
        return unfinished(task.audit)
    budget = Budget(options.max_time, task.status.is_cancelled)
    try:
        if task.earlier:
            old, new = (partial(_version, task, scratch, is_old=each) for each in (True, False))
            if options.diff:
                python = task.earlier.python
                return diff_target(
                    target.name, old, new, replaying, budget, task.status.tell, python
                )
            return upgrade_target(target.name, old, new, replaying, budget, task.status.tell)
        with _moved_in(task, target, task.folder, scratch) as host:
            load = partial(importing.load, target)
            return audit_target(
                target.name, load, options, replaying, budget, task.status.tell, host
            )
    except UsageError as error:
        return UsageError(str(error))


@contextmanager
def _version(
    task: Task, scratch: Path, on_unknown: OnUnknown, *, is_old: bool
) -> Iterator[tuple[Runner, Seen]]:
    """One side of an upgrade or a diff. Each is entered in a process of its own."""
    earlier, (target, options, _) = task.earlier, task.audit
    assert earlier
    (own := scratch / ("old" if is_old else "new")).mkdir()
    if is_old:
        target, load = earlier.target, earlier.load
        if isinstance(options.setup, str):  # an earlier revision may not have its file
            options = replace(options, setup=str(task.folder / options.setup))
    else:
        load = partial(earlier.load_successor, target)
    if is_old == options.diff:  # only the side that leads the search reads real inputs
        options = options.without_inputs()
    with (
        _moved_in(task, target, earlier.folder if is_old else task.folder, own) as host,
        prepared(target.name, load, options, host, on_unknown) as version,
    ):
        yield version


@contextmanager
def _moved_in(task: Task, target: Target, folder: Path, scratch: Path) -> Iterator[Host]:
    """Make this process the target's."""
    options = task.audit.options
    os.chdir(folder)
    os.environ.update(task.variables)
    importing.extend_path(target, folder)
    importing.claim_package(target)
    confine(options, scratch, [scratch.parents[bool(task.earlier)], task.status.folder])
    loaded = set(sys.modules)

    def start_afresh() -> None:
        heartbeat.announce(None, seconds=max(options.timeout, _IMPORT_SECONDS))
        importing.forget_users_modules(keep=loaded)

    with _room_for_a_namesake():
        yield Host(scratch, [task.status.folder], start_afresh)


def confine(options: Options, scratch: Path, ours: list[Path]) -> None:
    """Have the kernel confine this process. `ours` are the folders for the result and progress."""
    if not options.allow_network:
        kernel.refuse_connections()
    if not options.allow_writes:
        with suppress(OSError):
            cache_folder().mkdir(parents=True, exist_ok=True)
        confinement.refuse_writes(scratch, [*ours, cache_folder()])


@contextmanager
def _room_for_a_namesake() -> Iterator[None]:
    """The target's project may have a `properties` of its own. Ours is fully loaded by now."""
    ours = {name: each for name, each in sys.modules.items() if name.split(".")[0] == "properties"}
    found = importlib.machinery.PathFinder.find_spec("properties")
    # The environment of --old-python has another copy of this package, which is no namesake.
    folders = (found and found.submodule_search_locations) or ()
    if found and not any(Path(name, "audit", "targets", "worker.py").exists() for name in folders):
        for name in ours:
            del sys.modules[name]
    try:
        yield
    finally:
        sys.modules.update(ours)
