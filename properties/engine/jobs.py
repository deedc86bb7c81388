"""A piece of work for a worker, and the ways in which it can end."""

from dataclasses import dataclass
from typing import Any, Literal

MEGABYTE = 1 << 20


def wall_limit(cpu_limit: float) -> float:
    """Code that waits uses no CPU time, so the clock has to stop it."""
    return min(5 * cpu_limit, cpu_limit + 8)


@dataclass(frozen=True)
class Job:
    """Call `function` ("module:name") with `argument`, in an empty working folder.

    `timeout` is the CPU time allowed from one `heartbeat.announce` to the next.
    Jobs of one `group` share the fate of a start that they have in common: see `announce`.
    """

    function: str
    argument: Any
    timeout: float
    group: str | None = None
    memory: int = 1024 * MEGABYTE


@dataclass(frozen=True)
class Done:
    """The function returned `value`."""

    value: Any


@dataclass(frozen=True)
class Bug:
    """The function raised. It catches what users' code raises, so the fault is ours."""

    traceback: str


AccidentKind = Literal["loop", "wait", "memory", "flood", "exit", "crash"]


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
