"""Draw inputs with Hypothesis, and have it shrink one that fails.

Drawing stands apart from running, so that a class of submissions pays for it once.
"""

import contextlib
import hashlib
import sys
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.stateful import RuleBasedStateMachine, run_state_machine_as_test
from hypothesis.strategies import SearchStrategy

from properties.compat.hypothesis import isolated_generation

T = TypeVar("T")


class Scenario(RuleBasedStateMachine):
    """A state machine whose runs are inputs: its rules append to `actions`."""

    max_actions = 10

    def __init__(self) -> None:
        super().__init__()
        self.actions: list[dict[str, Any]] = []

    def history(self) -> list[dict[str, Any]]:
        """The actions of a run that has ended. A scenario may round them off."""
        return self.actions


Source: TypeAlias = SearchStrategy[T] | type[Scenario]
"""A strategy, or a scenario, which gives `{"actions": [...]}`."""


class _Fails(Exception):
    pass


class _OutOfBudget(BaseException):
    """Not an Exception, so that Hypothesis lets it through."""


def derive_seed(seed: int, name: str) -> int:
    """A seed of its own for each property, so that none depends on which others run."""
    return int.from_bytes(hashlib.sha256(f"{seed} {name}".encode()).digest()[:8])


def draw(source: Source[T], seed: int, count: int) -> list[T]:
    """Up to `count` inputs, the simplest first. The same arguments give the same list."""
    drawn: list[T] = []
    _explore(source, drawn.append, seed, count, [Phase.generate])
    return drawn


def shrink(
    source: Source[T], fails: Callable[[T], bool], seed: int, count: int, budget: int
) -> T | None:
    """The smallest failing input that at most `budget` more tries reach from the first.

    The search goes through the inputs of `draw` again, so `fails` should remember its answers.
    Returns None if none of them fails.
    """
    failing: list[T] = []
    tries: set[str] = set()

    def visit(value: T) -> None:
        if failing:
            tries.add(repr(value))
            if len(tries) > budget:
                raise _OutOfBudget
        if fails(value):
            failing.append(value)
            raise _Fails

    try:
        with contextlib.suppress(_Fails, hypothesis.errors.Flaky):
            _explore(source, visit, seed, count, [Phase.generate, Phase.shrink])
    except _OutOfBudget:
        return min(reversed(failing), key=lambda value: len(repr(value)))
    # Hypothesis ends by running its smallest example once more.
    return failing[-1] if failing else None


def _explore(
    source: Source[T], visit: Callable[[Any], None], seed: int, count: int, phases: list[Phase]
) -> None:
    # The parent is named so that no profile of the caller's has a say.
    settings = hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=count,
        phases=phases,
        database=None,
        deadline=None,
        derandomize=False,
        print_blob=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    with isolated_generation():
        if isinstance(source, SearchStrategy):

            def test(value: T) -> None:
                visit(value)

            hypothesis.seed(seed)(settings(hypothesis.given(source)(test)))()
            return

        def teardown(machine: Scenario) -> None:
            if sys.exception() is outer:  # otherwise Hypothesis abandoned this run
                visit({"actions": machine.history()})

        outer = sys.exception()
        machine = hypothesis.seed(seed)(type(source.__name__, (source,), {"teardown": teardown}))
        settings = hypothesis.settings(settings, stateful_step_count=source.max_actions)
        run_state_machine_as_test(machine, settings=settings)
