"""Ask the solution about a case that was not recorded. It answers from a process of its own."""

import contextlib
import multiprocessing
import os
import warnings
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from properties.audit.core.case import is_input
from properties.audit.diff.behaviour import Behaviour
from properties.audit.diff.script import Script
from properties.audit.upgrade.successor import Successor
from properties.compat.langgraph.shape import ROOT
from properties.isolation import heartbeat, processes, worker
from properties.reference.outline import opened
from properties.reference.recording import Recorded, is_judged
from properties.reference.side import Side


@contextlib.contextmanager
def consulted(recorded: Recorded, home: Path) -> Iterator[Successor]:
    """Its method "behaviour" takes a variant, a script and a repeat. It loads when first asked.

    Call this before a learner's module is loaded, or the new process would have that too.
    """
    context: Any = multiprocessing.get_context("fork" if processes.can_fork() else "spawn")
    mine, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(recorded, home, theirs, mine))
    with warnings.catch_warnings(action="ignore"):  # of the threads that a library has started
        process.start()
    theirs.close()
    try:
        yield Successor(mine, is_fork=False)
    finally:
        mine.close()
        process.join(1)
        process.kill()


def _serve(recorded: Recorded, home: Path, pipe: Connection, other_end: Connection) -> None:
    """Nothing that the solution prints or raises leaves this process."""
    other_end.close()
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
            _, arguments = pipe.recv()
            try:
                answer: Any = _behaviour(recorded, side_of, *arguments)
            except Exception as error:
                answer = RuntimeError(f"The solution's process met a {type(error).__name__}.")
            pipe.send((answer, ()))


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
