"""What grading finds, as data. Every report format is a view of these classes."""

from dataclasses import dataclass
from typing import Any, Literal

Status = Literal["passed", "failed", "missing", "error"]


@dataclass(frozen=True, kw_only=True)
class Failure:
    """One broken property. `input`, `expected` and `actual` hold JSON values only."""

    property: str
    message: str
    input: Any = None
    expected: Any = None
    actual: Any = None
    hint: str = ""
    location: str = ""
    output: str = ""
    reproduce: str = ""

    def compares(self) -> bool:
        """Whether there is an expected and an actual value to show side by side."""
        return self.expected is not None or self.actual is not None


@dataclass(frozen=True, kw_only=True)
class StepResult:
    """One step of a lab, worth one point. `held` has the ids of the properties that passed.

    Of the `examples`, `graph_runs` ran a graph, and `histories` were drawn by a state machine.
    """

    step: int
    title: str
    status: Status
    examples: int = 0
    graph_runs: int = 0
    histories: int = 0
    failures: tuple[Failure, ...] = ()
    held: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Result:
    """One submission's work on one lab.

    `reason` says why no step could run: no module (then `lab` is None and there are no steps),
    two candidates for it, or a module that does not import. Every step then carries the same
    failure, which a view shows once.
    """

    submission: str
    sha256: str
    lab: str | None
    steps: tuple[StepResult, ...] = ()
    advice: tuple[str, ...] = ()
    reason: str | None = None

    @property
    def passed(self) -> bool:
        return bool(self.steps) and self.score == self.max_score

    @property
    def score(self) -> int | None:
        """The steps passed, or None when one could not be judged."""
        if any(step.status == "error" for step in self.steps):
            return None
        return sum(step.status == "passed" for step in self.steps)

    @property
    def max_score(self) -> int:
        return len(self.steps)

    @property
    def first_failure(self) -> Failure | None:
        return next((failure for step in self.steps for failure in step.failures), None)


@dataclass(frozen=True, kw_only=True)
class Report:
    """One run of the grader. `interrupted` is true when it was cut short."""

    graphlaws: str
    langgraph: str
    seed: int
    results: tuple[Result, ...]
    seconds: float = 0.0
    interrupted: bool = False
