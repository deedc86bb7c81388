"""Correct what an earlier step got wrong, to see whether a later step then holds.

A correction changes only what its own step demands of a name. So a later step's mistake in the
same function is still there to be found.
"""

import functools
import inspect
from collections import UserDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from properties.oracles.answers import nearest

Call = Callable[[], Any]
"""Makes the call of the learner's function that is being corrected, and gives its result."""


@dataclass(frozen=True)
class Correction:
    """How one name of a step is put right.

    For a function, `correct(module, call, *arguments)` gives the very object that `call` gave if
    that is right, and otherwise a right one. A constant has its right `value` instead.
    """

    step: int
    name: str
    correct: Callable[..., Any] | None = None
    value: Any = None


@dataclass
class Corrections:
    """The corrections of the steps that have failed, and those that have changed anything."""

    failed_steps: Sequence[int]
    offered: Sequence[Correction]
    used: set[tuple[int, str]] = field(default_factory=set)

    def excuses(self, step: int, name: str) -> bool:
        """Whether `step` has failed, so that a wrong result of its `name` is already charged."""
        if step in self.failed_steps:
            self.used.add((step, name))
        return step in self.failed_steps

    def applied(self, module: ModuleType, name: str, value: Any) -> Any:
        """What the module gets in place of a value that it binds to a name."""
        for correction in self.offered:
            if correction.name != name or correction.step not in self.failed_steps:
                continue
            if correction.correct is None:
                if (right := nearest(correction.value, value)) is not value:
                    self.used.add((correction.step, name))
                value = right
            elif _is_plain_function(value):
                value = self._wrapped(module, correction, value)
            elif hasattr(value, "invoke") and _is_plain_function(getattr(value, "func", None)):
                value.func = self._wrapped(module, correction, value.func)  # a @tool
        return value

    def _wrapped(self, module: ModuleType, correction: Correction, function: Any) -> Any:
        signature = inspect.signature(function)

        @functools.wraps(function)
        def corrected(*args: Any, **keywords: Any) -> Any:
            results = []

            def call() -> Any:
                results.append(function(*args, **keywords))
                return results[-1]

            arguments = signature.bind(*args, **keywords)
            arguments.apply_defaults()
            assert correction.correct is not None
            try:
                right = correction.correct(module, call, *arguments.args)
            except Exception:
                if not results:
                    raise
                return results[0]  # the arguments are none that the correction knows
            if right is not results[0]:
                self.used.add((correction.step, correction.name))
            return right

        return corrected


class CorrectedNames(UserDict[str, Any]):
    """The namespace that a module's top level runs in.

    A name is corrected as it is bound, so a graph that is built at import gets the corrected one.
    """

    def __init__(self, module: ModuleType, corrections: Corrections) -> None:
        self.data = vars(module)
        self._module = module
        self._corrections = corrections

    def __setitem__(self, name: str, value: Any) -> None:
        self.data[name] = self._corrections.applied(self._module, name, value)


def by_oracle(step: int, oracle: Callable[..., Any]) -> Correction:
    """The function of the oracle's name gives the right answer that is nearest to its own."""
    return Correction(step, oracle.__name__, functools.partial(_nearest_answer, oracle))


def _nearest_answer(oracle: Callable[..., Any], _: ModuleType, call: Call, *args: Any) -> Any:
    result = call()
    return nearest(oracle(*args), result)


def _is_plain_function(value: Any) -> bool:
    return inspect.isfunction(value) and not inspect.iscoroutinefunction(value)
