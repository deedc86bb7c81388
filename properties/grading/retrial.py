"""In a worker: try a failed step again, to find out whether an earlier step's mistake is why.

There are two experiments. The names of the earlier steps that failed are corrected, where the lab
knows how. An input on which an earlier step fails even so is set aside. The step is blocked if
each of its properties then holds, on one input at least.
"""

import pickle
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from properties.authoring.corrections import Correction, Corrections, by_oracle
from properties.authoring.lab import Lab, Property
from properties.authoring.loader import HandIn
from properties.authoring.oracle import Input
from properties.grading import step as first_trial
from properties.grading.property_runner import PropertyRunner
from properties.grading.results import Failure, StepResult
from properties.grading.specs.corrections import CORRECTIONS
from properties.grading.specs.premises import PREMISES
from properties.grading.step_job import Retrial
from properties.language import speaking, tr

_MOST_SET_ASIDE = 6
"""A property whose first inputs are all set aside, this many of them, is given up."""


class _Unrelated(Exception):
    """The step fails, and no earlier mistake has had a part in it."""


class _NothingToJudge(Exception):
    """An earlier step fails on every input so far."""


def judge(task: Retrial) -> StepResult:
    """The first result, with what the experiments add. Its status never changes."""
    with speaking(task.language):
        return _judge(task)


def _judge(task: Retrial) -> StepResult:
    lab, hand_in = first_trial.prepare(task)
    failed_steps = [result.step for result in task.earlier]
    corrections = Corrections(failed_steps, _corrections(lab, task.step))
    runner = _RetrialRunner(lab, replace(hand_in, corrections=corrections), task)
    obstacles = []
    for prop in lab.steps[task.step - 1].properties:
        if prop.id not in task.draws or prop.id in task.first.held:
            continue
        try:
            failure = runner.retry(prop)
        except _Unrelated:
            return task.first
        if failure and (task.keep_going or (lab.author_file and corrections.used)):
            return task.first
        if failure:
            return still_failing(task.first, failure, {name for _, name in corrections.used})
        if runner.obstacle:
            obstacles.append(runner.obstacle)
    if obstacles:
        hint = tr(
            "Step {step} fails on the same inputs, and may be the cause. Fix that step first.",
            step=min(obstacles),
        )
        return waiting(task.first, min(obstacles), hint)
    causes = runner.set_aside_for or {step for step, _ in corrections.used}
    # A step that calls an author's function itself has been handed the oracle's answers.
    if not causes or (lab.author_file and runner.called & {name for _, name in corrections.used}):
        return task.first
    return blocked(task.first, min(causes))


def _corrections(lab: Lab, retried: int) -> list[Correction]:
    """In an author's lab, the oracles correct the functions that only earlier steps name."""
    if not lab.author_file:
        return CORRECTIONS[lab.id]
    return [
        by_oracle(step.number, lab.oracles[name].function)
        for step in lab.steps[: retried - 1]
        for name in step.names
        if name in lab.oracles
        and lab.oracles[name].call == "function"
        and name not in lab.steps[retried - 1].names
    ]


def blocked(first: StepResult, cause: int) -> StepResult:
    failures = tuple(replace(failure, hint="") for failure in first.failures)
    return replace(first, blocked_by=cause, failures=failures)


def still_failing(first: StepResult, failure: Failure, corrected: Collection[str]) -> StepResult:
    """The step has a mistake of its own, which the first failure may not have been about."""
    if any(known.message == failure.message for known in first.failures):
        return first
    if corrected:
        message = tr(
            "The checker corrected {names} for this run, and it still fails. {problem}",
            names=", ".join(sorted(corrected)),
            problem=failure.message,
        )
        failure = replace(failure, message=message)
    return replace(first, failures=(failure,))


def waiting(first: StepResult, obstacle: int, hint: str) -> StepResult:
    failures = tuple(replace(failure, hint=hint) for failure in first.failures)
    return replace(first, waits_for=obstacle, failures=failures)


class _RetrialRunner(PropertyRunner):
    """For it, an input on which an earlier step fails is no failure.

    After `retry`, `obstacle` is the earlier step that kept the property from a verdict, if any:
    it left no input to judge, or the property went wrong in another way than that step did.
    """

    def __init__(self, lab: Lab, hand_in: HandIn, task: Retrial) -> None:
        super().__init__(lab, hand_in, Path.cwd())
        self.set_aside_for: set[int] = set()
        self.called: set[str] = set()
        self.obstacle: int | None = None
        self._task = task
        self._held = self._set_aside = 0

    def retry(self, prop: Property) -> Failure | None:
        self.obstacle, self._held, self._set_aside = None, 0, 0
        try:
            failure = self.check(prop, pickle.loads(self._task.draws[prop.id]))
        except _NothingToJudge:
            failure = None
        if failure and (step := self._step_with_the_same(failure)):  # no input could be made
            self.obstacle, failure = step, None
        if self._set_aside and not self._held:
            self.obstacle = self.obstacle or min(self.set_aside_for)
        return failure

    def _confirmed(self, prop: Property, input: Input) -> Failure | None:
        failure = super()._confirmed(prop, input)
        if failure is None or self._holds_uncorrected(prop, input, failure):
            self._held += 1
            return None
        for step, is_alike in self._earlier_failures(prop, input, failure):
            self.set_aside_for.add(step)
            self._set_aside += 1
            if not is_alike:
                self.obstacle = self.obstacle or step
            if self._set_aside >= _MOST_SET_ASIDE and not self._held:
                raise _NothingToJudge
            return None
        corrections = self._hand_in.corrections
        if not (self.set_aside_for or (corrections and corrections.used)):
            raise _Unrelated
        return failure

    def _is_in_a_report(self, failure: Failure) -> bool:
        return failure.location.partition(":")[0] in self._lab.files[1:]

    def _holds_uncorrected(self, prop: Property, input: Input, failure: Failure) -> bool:
        """A report may rightly tell what the learner's code did before it was corrected."""
        corrections = self._hand_in.corrections
        if not (corrections and corrections.used and self._is_in_a_report(failure)):
            return False
        offered, corrections.offered = corrections.offered, ()
        self._import()
        holds = self._attempt(prop, input) is None
        corrections.offered = offered
        self._import()
        return holds

    def _earlier_failures(
        self, prop: Property, input: Input, failure: Failure
    ) -> Iterator[tuple[int, bool]]:
        """Each earlier step that fails on this input, and whether it does so in the same way."""
        if same := self._step_with_the_same(failure):
            yield same, True
        if self._lab.author_file or self._is_in_a_report(failure):
            return
        problem = self._problem(failure)
        failed = {
            earlier.check.__name__: (result.step, earlier)
            for result in self._task.earlier
            for earlier in self._lab.steps[result.step - 1].properties
        }
        for name, values in PREMISES[self._lab.id](self.submission, prop.check.__name__, input):
            if name in failed:
                step, earlier = failed[name]
                self._import()  # what the failure has left in a global is not the earlier step's
                if found := self._attempt(earlier, values):
                    yield step, self._problem(found) == problem

    def _step_with_the_same(self, failure: Failure) -> int | None:
        for result in self._task.earlier:
            known = result.failures[0]
            if (known.message, known.location) == (failure.message, failure.location):
                return result.step
        return None

    def _problem(self, failure: Failure) -> str:
        """What has just gone wrong, without the numbers that tell one case from another."""
        return re.sub(r"\d+", "0", failure.message.removeprefix(self.submission.circumstances()))

    def _on_call(self, name: str, *arguments: Any) -> None:
        super()._on_call(name, *arguments)
        self.called.add(name)
