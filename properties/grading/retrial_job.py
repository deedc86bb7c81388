"""What the grader tells a worker that is to try a failed step again."""

from dataclasses import dataclass

from properties.grading.results import StepResult
from properties.grading.step_job import StepJob


@dataclass(frozen=True)
class Retrial(StepJob):
    """`first` is how the step went, and `earlier` has the steps before it that failed."""

    first: StepResult
    earlier: tuple[StepResult, ...]
