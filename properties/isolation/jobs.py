"""A piece of work for a worker, and the ways in which it can end."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

MEGABYTE = 1 << 20
PATIENCE = 60.0
"""How many seconds to wait for code that the machine does not let run at all."""
MAX_WAITING = 8
"""How many sleeping workers may stand beside those that compute."""


def wall_limit(cpu_limit: float) -> float:
    """Code that waits uses no CPU time, so the clock has to stop it."""
    return min(5 * cpu_limit, cpu_limit + 8)


@runtime_checkable
class ReadsFiles(Protocol):
    """A job's argument that names files. The job has no verdict once one of them is gone."""

    def files_to_read(self) -> list[Path]: ...


@dataclass(frozen=True)
class Job:
    """Call `function` ("module:name") with `argument`, in an empty working folder.

    `timeout` is the CPU time allowed from one `heartbeat.announce` to the next.
    Jobs of one `group` share the fate of a start that they have in common: see `announce`.
    `disk` is how many bytes of files it may keep in its folder. With that, it writes nowhere else.
    `copies` is how many more it needs for the files that it is given.
    The host imports its `libraries` before it forks, so that later jobs have them too.
    """

    function: str
    argument: Any
    timeout: float
    group: str | None = None
    memory: int = 1024 * MEGABYTE
    disk: int | None = None
    copies: int = 0
    patience: float = PATIENCE
    libraries: tuple[str, ...] = ()


@dataclass(frozen=True)
class Done:
    """The function returned `value`. `doubt` says why a failure in it may be the machine's."""

    value: Any
    doubt: str = ""


@dataclass(frozen=True)
class Bug:
    """The function raised. It catches what users' code raises, so the fault is ours."""

    traceback: str


@dataclass(frozen=True)
class Unjudged(Bug):
    """The machine kept the job from a verdict. Like any Bug, it says nothing about users' code.

    In place of a traceback it has a sentence that says what happened.
    """


AccidentKind = Literal["loop", "wait", "memory", "flood", "disk", "exit", "crash"]


@dataclass(frozen=True)
class Accident:
    """The worker died or was stopped.

    `what` completes "Your code ...". `note` is the last one announced, and `stack` has the
    (file, line) of every frame of every thread, innermost first, where the system can tell.
    """

    kind: AccidentKind
    what: str
    note: Any
    stack: tuple[tuple[str, int], ...]
    output: str


Outcome = Done | Bug | Accident
