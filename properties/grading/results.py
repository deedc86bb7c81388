"""What grading finds, as data. Every report format is a view of these classes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from properties.language import tr

Status = Literal["passed", "failed", "missing", "error"]


@dataclass(frozen=True)
class Learner:
    """Who handed it in, as far as a platform's export tells."""

    platform: str
    name: str | None
    id: str | None
    late: bool | None


@dataclass(frozen=True, kw_only=True)
class Failure:
    """One broken property. `input`, `expected` and `actual` hold JSON values only.

    `excerpt` has the learner's own lines at `location`, numbered. `behaviour` is the same for
    two submissions that go wrong in the same way on the same inputs, whatever their own words.
    """

    property: str
    message: str
    input: Any = None
    expected: Any = None
    actual: Any = None
    hint: str = ""
    location: str = ""
    output: str = ""
    reproduce: str = ""
    excerpt: str = ""
    behaviour: str = ""

    def compares(self) -> bool:
        """Whether there is an expected and an actual value to show side by side."""
        return self.expected is not None or self.actual is not None


@dataclass(frozen=True, kw_only=True)
class StepResult:
    """One step of a lab, worth `points`. `held` has the ids of the properties that passed.

    Of the `examples`, `graph_runs` ran a graph, and `histories` were drawn by a state machine.
    `blocked_by` is the earlier step whose mistake alone makes it fail; `follow_through` then gives
    it its points. `waits_for` is an earlier step that fails too often for that to be found out.
    """

    step: int
    title: str
    status: Status
    examples: int = 0
    graph_runs: int = 0
    histories: int = 0
    failures: tuple[Failure, ...] = ()
    held: tuple[str, ...] = ()
    points: float = 1
    blocked_by: int | None = None
    waits_for: int | None = None
    follow_through: bool = False

    @property
    def has_own_mistake(self) -> bool:
        """Whether it failed, and no earlier step is or may be the cause."""
        return self.status == "failed" and self.blocked_by is None and self.waits_for is None

    @property
    def earned(self) -> float:
        is_excused = self.follow_through and self.blocked_by is not None
        return self.points if self.status == "passed" or is_excused else 0


@dataclass(frozen=True, kw_only=True)
class Result:
    """One submission's work on one lab.

    `reason` says why no step could run: no module, two candidates for it, or a module that does
    not import. Every step then carries the same failure, which a view shows once. With no module,
    `lab` is the one that was due, or None with no steps. `home` is the learner's own folder.

    `fingerprint` is shared by submissions whose code is the same but for names and comments.
    `written_reports` has the text of each Markdown report, by its name.
    """

    submission: str
    sha256: str
    lab: str | None
    home: str
    steps: tuple[StepResult, ...] = ()
    advice: tuple[str, ...] = ()
    reason: str | None = None
    has_module: bool = True
    learner: Learner | None = None
    fingerprint: str = ""
    written_reports: tuple[tuple[str, str], ...] = ()

    @property
    def passed(self) -> bool:
        return bool(self.steps) and all(step.status == "passed" for step in self.steps)

    @property
    def score(self) -> float | None:
        """The points earned, or None when a step could not be judged."""
        if any(step.status == "error" for step in self.steps):
            return None
        return total(step.earned for step in self.steps)

    @property
    def max_score(self) -> float:
        return total(step.points for step in self.steps)

    @property
    def first_failure(self) -> Failure | None:
        return next((failure for step in self.steps for failure in step.failures), None)

    @property
    def step_to_explain(self) -> StepResult | None:
        """Where the checker went wrong, or else the first step that did not pass."""
        broken = [step for step in self.steps if step.failures]
        return min(broken, key=lambda step: step.status != "error", default=None)


@dataclass(frozen=True, kw_only=True)
class Report:
    """One run of the grader. `interrupted` is true when it was cut short."""

    graphlaws: str
    langgraph: str
    hypothesis: str = ""
    seed: int
    results: tuple[Result, ...]
    seconds: float = 0.0
    interrupted: bool = False


def not_imported(module: str, problem: str) -> str:
    return tr("{module}.py does not import. {problem}", module=module, problem=problem)


def total(points: Iterable[float]) -> float:
    """Without the noise of binary fractions, and an int where it is whole."""
    summed = round(sum(points), 6)
    return int(summed) if summed == int(summed) else summed
