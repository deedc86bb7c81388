"""Ask the solution about a case that was not recorded. It answers from a process of its own."""

import contextlib
import os
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from properties.audit.core.case import is_input
from properties.audit.core.recording import Recording
from properties.audit.diff.behaviour import Behaviour
from properties.audit.diff.script import Script
from properties.audit.upgrade.successor import Successor, other_process
from properties.compat.langgraph.shape import ROOT
from properties.isolation import heartbeat, worker
from properties.reference import lending
from properties.reference.outline import opened
from properties.reference.recording import Recorded, is_judged
from properties.reference.side import Side
from properties.reference.subject import Subject


@contextlib.contextmanager
def consulted(recorded: Recorded) -> Iterator[Successor]:
    """Its methods are "behaviour" and "result", as below. It loads when first asked."""
    with other_process(_serve, recorded, Path.cwd()) as pipe:
        yield Successor(pipe, is_fork=False)


def _serve(recorded: Recorded, home: Path, pipe: Connection) -> None:
    """Nothing that the solution prints or raises leaves this process."""
    heartbeat.disconnect()
    worker.redirect_output(os.devnull)
    with contextlib.suppress(EOFError, OSError), contextlib.ExitStack() as stack:
        loaded: dict[int, Side] = {}

        def side_of(variant: int) -> Side:
            if variant not in loaded or loaded[variant].guard.has_stopped:
                stack.close()
                loaded.clear()
                side = opened(recorded.solution, home, lambda _: recorded.subject, variant)
                loaded[variant] = stack.enter_context(side)
            return loaded[variant]

        while True:
            method, arguments = pipe.recv()
            try:
                if method == "result":
                    latest = next(iter(loaded or recorded.variants))
                    answer: Any = _result(side_of(latest), *arguments)
                else:
                    answer = _behaviour(recorded, side_of, *arguments)
            except Exception as error:
                answer = RuntimeError(f"The solution's process met a {type(error).__name__}.")
            pipe.send((answer, ()))


def _result(side: Side, subject: Subject, request: bytes) -> bytes | Exception:
    """That of one call of an earlier step's function."""
    found: list[bytes | Exception] = []

    def run() -> None:
        side.runner.simulator.begin(Recording())
        found.append(lending.answer(side.module, subject, request))

    return lending.NotLent() if side.guard.run(run) else found[0]


def _behaviour(
    recorded: Recorded, side_of: Callable[[int], Side], variant: int, script: Script, repeat: int
) -> Behaviour | None:
    """None if the case is not judged. A `repeat` runs the case before it again, with other luck."""
    side, found = side_of(variant), []

    def run() -> None:
        if repeat:
            found.append(side.again(repeat))
        elif _is_meant(side, script, recorded.variants[variant].examples):
            history = side.version.run(script)
            if is_judged(history):
                found.append(side.behaviour(history))

    return None if side.guard.run(run) or not found else found[0]


def _is_meant(side: Side, script: Script, examples: list[Any]) -> bool:
    """Whether the inputs fit the solution's annotations, and have the keys that its own had."""
    for part in ("input", "context"):
        known = [value for example in examples for value in _parts(example.script, part)]
        keys = [set(value) for value in known] or [set()]
        for given in _parts(script, part):
            if not set.intersection(*keys) <= given.keys() <= set.union(*keys):
                return False
            accepts = side.seen.space.accepts
            if not all(accepts(part, key, value) for key, value in given.items()):
                return False
    return True


def _parts(script: Script, part: str) -> Iterator[dict[str, Any]]:
    """The "input" or the "context" of each of its runs."""
    decisions = script.case["decisions"]
    for site in filter(is_input, decisions):
        value = decisions.get(site.removesuffix("input") + part, {})
        yield value if isinstance(value, dict) else {ROOT: value}
