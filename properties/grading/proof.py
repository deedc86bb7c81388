"""Prove a lab: right solutions pass, the starter passes nothing, wrong ones fail at their step."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from properties.authoring import Lab, starter
from properties.errors import UsageError
from properties.grading import grader
from properties.grading.plan import Plan
from properties.grading.results import Result, StepResult
from properties.isolation.pool import Pool

_SOLUTION = re.compile(r"right|wrong[-_ ]?(\d*)", re.IGNORECASE)


@dataclass(frozen=True)
class Solution:
    """One that is to pass every step, or to fail first at `step`. A starter is to pass none."""

    name: str
    path: Path
    step: int | None = None
    is_starter: bool = False

    @property
    def due(self) -> str:
        if self.is_starter:
            return "passes no step"
        return f"fails at step {self.step}" if self.step else "passes every step"

    def complaint(self, result: Result) -> tuple[str, StepResult | None]:
        """Why the verdict is not the due one, or "", and the step that shows it."""
        first = result.step_to_explain
        if first and first.status == "error":
            return f"step {first.step} could not be judged", first
        if self.is_starter:
            passed = [str(step.step) for step in result.steps if step.status == "passed"]
            why = f"passes step {', '.join(passed)}" if passed else ""
            return ("does not import", first) if result.reason else (why, None)
        if first and first.step < (self.step or len(result.steps) + 1):
            return f"fails at step {first.step}", first
        if self.step and (first is None or first.step > self.step):
            return f"passes step {self.step}", None
        # A file that is absent or does not import fails whatever the properties say.
        if first and (result.reason or first.status == "missing"):
            return f"never reaches the properties of step {first.step}", first
        return "", None


def solutions_in(
    folder: Path, lab: Lab, scratch: Path, worked: Path | None = None
) -> list[Solution]:
    """The starter, the `worked` solution if there is one elsewhere, and those in the folder."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder of solutions.")
    solutions = [Solution(worked.name, worked)] if worked else []
    for path in sorted(folder.iterdir()):
        if found := _SOLUTION.match(path.name):
            if found[1] == "":
                raise UsageError(
                    f"{path.name} names no step. Name it after the step that it should fail, "
                    "like wrong_2_no_reducer.py."
                )
            solutions.append(Solution(path.name, path, int(found[1]) if found[1] else None))
    if all(solution.step is not None for solution in solutions):
        raise UsageError(
            f"{folder} has no worked solution. Name one like right.py, and each wrong one after "
            "its step, like wrong_2_no_reducer.py. A folder will do for either."
        )
    for solution in solutions:
        if solution.step is not None and not 1 <= solution.step <= len(lab.steps):
            raise UsageError(f"{solution.name} names a step that lab {lab.id} does not have.")
    starter.write(lab, scratch / "starter")
    return [Solution("the starter", scratch / "starter", is_starter=True), *solutions]


def graded(
    solutions: list[Solution], plan: Plan, pool: Pool, scratch: Path
) -> Iterator[tuple[Solution, Result]]:
    """Each solution with its result, in their order."""
    uploads = []
    for number, solution in enumerate(solutions):
        found = grader.collect([solution.path], scratch, plan)
        if len(found) != 1:
            raise UsageError(f"{solution.name} holds {len(found)} solutions, where it needs one.")
        uploads.append(replace(found[0], submission=str(number)))
    results = {result.submission: result for result in grader.grade(uploads, plan, pool)}
    return ((solution, results[str(number)]) for number, solution in enumerate(solutions))
