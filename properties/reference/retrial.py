"""In a worker: try a failed step again, with the solution's answers for earlier steps that failed.

The step is blocked if it then holds. Where the solution cannot answer for a function, a run that
calls it and goes wrong is set aside, and the step has to wait.
"""

from collections.abc import Collection

from properties.grading.results import StepResult
from properties.grading.retrial import blocked, still_failing, waiting
from properties.grading.step_job import Retrial
from properties.language import speaking, tr
from properties.reference.consulting import consulted
from properties.reference.correcting import SolutionsCorrections
from properties.reference.judging import Judgement, recorded_for


def judge(task: Retrial) -> StepResult:
    """The first result, with what the experiments add. Its status never changes."""
    recorded = recorded_for(task)
    failed = {
        result.step: subject
        for result in task.earlier
        # A graph has a part only in a function that runs one.
        if (subject := recorded.earlier[result.step - 1]).kind != "graph"
        or recorded.subject.runs_graphs
    }
    with speaking(task.language), consulted(recorded) as solution:

        def experiment(chosen: Collection[int]) -> Judgement:
            corrections = SolutionsCorrections(failed, chosen, solution)
            return Judgement(task, recorded, solution, corrections)

        control = experiment(())
        if not (control.failure(shrunk=False) and control.corrections.reached):
            return task.first
        if control.mismatched:  # a learner's own branch may have led to it, and may not again
            recorded = recorded.beginning_with(*control.mismatched)
        corrected = experiment(failed)
        if failure := corrected.failure():
            names = {name for _, name in corrected.corrections.used}
            return still_failing(task.first, failure, names)
        if corrected.set_aside_for:
            step = min(corrected.set_aside_for)
            hint = tr(
                "This step uses the code of step {step}, which may be the cause. Fix that step "
                "first.",
                step=step,
            )
            return waiting(task.first, step, hint)
        answered = {step for step, _ in corrected.corrections.used}
        if not (suspects := sorted(control.corrections.reached & answered)):
            return task.first
        for step in suspects[:-1]:
            if experiment(failed.keys() - {step}).failure(shrunk=False):
                return blocked(task.first, step)
        return blocked(task.first, suspects[-1])
