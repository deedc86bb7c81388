"""Run pieces of an audit on other cores, each in a fork of the loaded graph's process.

The pieces are cut by counted work, and forked for one job too, so the cores change no result.
Only plain data comes back, since a history holds the user's objects.
"""

import asyncio
import contextlib
import functools
import gc
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from properties.audit.core.runner import Runner
from properties.isolation import forks

T = TypeVar("T")


def can_fork(runner: Runner) -> bool:
    """Once it cannot, the rest of the audit stays in one process."""
    environment = runner.environment
    if environment.jobs and (
        runner.has_open_tasks
        or Path("/proc/self/cwd").readlink().is_relative_to(environment.scratch.resolve())
        or not forks.would_be_whole(environment.own_files)
    ):
        environment.jobs = 0
    return bool(environment.jobs)


def in_forks(
    runner: Runner, pieces: Sequence[Callable[[], T]], is_enough: Callable[[list[T]], bool]
) -> list[T]:
    """The results of the first pieces, until one fails or they are enough.

    This process runs nothing meanwhile, so each piece starts from the same state.
    """
    environment, done = runner.environment, list[T]()
    guarded = [functools.partial(_guarded, runner, piece) for piece in pieces]
    results = forks.results(guarded, environment.scratch, environment.jobs, environment.rest)
    with contextlib.closing(results):
        for result in results:
            if result is None:
                environment.jobs = 0
                break
            done.append(result)
            if is_enough(done):
                break
    return done


def _guarded(runner: Runner, piece: Callable[[], T], folder: Path) -> T | None:
    def is_late() -> bool:
        forks.end_unless_called_again(runner.environment.last_resort_seconds)
        return False

    done: list[T] = []
    with _set_apart(runner, folder):
        hang = runner.environment.guard.run(lambda: done.append(piece()), is_late)
    return None if hang else done[0]


@contextlib.contextmanager
def _set_apart(runner: Runner, folder: Path) -> Iterator[None]:
    environment = runner.environment
    gc.freeze()  # a collection would copy each page that it passes
    environment.jobs, environment.scratch = 0, folder
    for move in environment.after_fork:
        move()
    # The old loop shares its selector with the parent, so it must be neither run nor closed.
    inherited, runner.loop = runner.loop, asyncio.Runner()
    try:
        yield
    finally:
        runner.loop, environment.closed = inherited, True
