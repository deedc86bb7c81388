"""Have the solution answer in place of a learner's functions whose own steps have failed."""

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Collection, Mapping
from types import ModuleType
from typing import Any

from properties.audit.upgrade.successor import Successor
from properties.authoring.corrections import Corrections
from properties.reference.lending import NotLent, Refused, Request
from properties.reference.subject import Subject

_NO_ARGUMENTS = inspect.Signature().bind()


class SolutionsCorrections(Corrections):
    """`failed` has the subject of each earlier step that failed. The `chosen` ones are corrected.

    `reached` has the steps whose code the import or the latest run has used, and `uncorrected`
    those of them for which the solution could not answer.
    """

    def __init__(
        self, failed: Mapping[int, Subject], chosen: Collection[int], solution: Successor
    ) -> None:
        super().__init__(list(failed), ())
        self.reached, self.uncorrected = set[int](), set[int]()
        self._failed, self._chosen, self._solution = failed, chosen, solution
        self._asking = threading.Lock()

    def applied(self, module: ModuleType, name: str, value: Any) -> Any:
        step = next((step for step, subject in self._failed.items() if subject.name == name), None)
        if step is None:
            return value
        if self._failed[step].kind in ("constant", "graph"):  # no call shows that it is used
            with contextlib.suppress(NotLent, Refused):
                return self._solutions(step, _NO_ARGUMENTS)
        elif inspect.isfunction(value):
            return self._answered(step, value)
        elif hasattr(value, "invoke"):  # a @tool
            for part in ("func", "coroutine"):
                if inspect.isfunction(function := getattr(value, part, None)):
                    setattr(value, part, self._answered(step, function))
        return value

    def rewinder(self) -> Callable[[], None]:
        """Gives a function that forgets what has been reached since now."""
        reached, uncorrected = set(self.reached), set(self.uncorrected)

        def rewind() -> None:
            self.reached, self.uncorrected = set(reached), set(uncorrected)

        return rewind

    def _answered(self, step: int, function: Any) -> Any:
        signature = inspect.signature(function)

        @functools.wraps(function)
        def call(*args: Any, **keywords: Any) -> Any:
            with contextlib.suppress(NotLent, Refused):
                return self._solutions(step, signature.bind(*args, **keywords))
            return function(*args, **keywords)

        @functools.wraps(function)
        async def call_async(*args: Any, **keywords: Any) -> Any:
            with contextlib.suppress(NotLent, Refused):
                return self._solutions(step, signature.bind(*args, **keywords))
            return await function(*args, **keywords)

        return call_async if inspect.iscoroutinefunction(function) else call

    def _solutions(self, step: int, call: inspect.BoundArguments) -> Any:
        subject = self._failed[step]
        self.reached.add(step)
        if step not in self._chosen:
            raise Refused
        try:
            if not subject.is_self_contained:
                raise NotLent
            request = Request(subject, call)
            with self._asking:  # tools run side by side
                answer = self._solution.call("result", subject, request.pickled)
            result = request.result(answer)
        except NotLent:
            self.uncorrected.add(step)
            raise
        self.used.add((step, subject.name))
        return result
