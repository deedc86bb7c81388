"""In the command: make a lab of a solution, and have its steps recorded once for a class."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from properties.authoring.lab import Lab, Property, Step
from properties.errors import UsageError
from properties.grading import grader
from properties.grading.libraries import imported_by
from properties.grading.plan import Plan
from properties.grading.step_job import Progress, Tally
from properties.grading.uploads.disk import own_files
from properties.isolation.jobs import Accident, Bug, Job, Outcome
from properties.isolation.pool import Pool
from properties.language import translatable
from properties.reference.jobs import CALL, Kind, Name, Solution

_DEMAND = translatable("It behaves as the task says, on every input that is tried.")


@dataclass(frozen=True, kw_only=True)
class ReferencePlan(Plan):
    """`recorded` has what the solution did in each step, by the id of the step's property."""

    judge = "properties.reference.judging:judge"
    retry = "properties.reference.retrial:judge"
    describe = ""

    made: Lab
    recorded: Mapping[str, bytes] = field(default_factory=dict)

    @functools.cached_property
    def only(self) -> Lab:
        return self.made

    def draws(self, step: Step) -> dict[str, bytes]:
        return {prop.id: self.recorded[prop.id] for prop in step.properties}

    def progress(self, step: Step, note: Any) -> Progress:
        """During a run, the note is the audit's case. Its first input is shown."""
        if isinstance(note, dict):
            given = note["decisions"]["turn 0/input"]
            if isinstance(given, dict):
                given.pop(CALL, None)
            return Progress(step.properties[0].id, given, "", Tally())
        return super().progress(step, note)


def lab_of(file: Path, pool: Pool) -> Lab:
    """The lab's steps and starter, for which no case is recorded."""
    solution = _solution(file, Plan())
    return _lab(solution, _outline(solution, pool))


def plan_for(file: Path, plan: Plan, pool: Pool) -> ReferencePlan:
    """`plan`, with the solution in `file` as its lab."""
    solution = _solution(file, plan)
    names = _outline(solution, pool)
    options = {option.name: getattr(plan, option.name) for option in fields(Plan)}
    planned = ReferencePlan(**options, made=_lab(solution, names))
    subjects = [name.subject for name in names]
    jobs = {
        step.properties[0].id: _job("recording:record", (solution, subjects[: step.number]))
        for step in planned.steps_of(planned.made.id)
    }
    outcomes = {id(job): outcome for job, outcome in pool.run(reversed(jobs.values()))}
    recorded = {prop: _value(solution, outcomes[id(job)]) for prop, job in jobs.items()}
    return replace(planned, recorded=recorded)


def title_of(name: str, kind: Kind) -> str:
    return f"{name}()" if kind in ("function", "tool", "builder") else name


def _solution(file: Path, plan: Plan) -> Solution:
    if not file.is_file():
        raise UsageError(f"--reference takes the solution's file, and {file} is not a file.")
    if file.suffix != ".py" or not file.stem.isidentifier():
        raise UsageError(
            f"Learners hand in a module named like the solution, so {file.name} has to be a name "
            "that Python can import, such as agent.py."
        )
    helpers = own_files(plan.helpers.resolve()) if plan.helpers and plan.helpers.is_dir() else {}
    place = file.parent.resolve() / file.name
    if any(helper.samefile(file) for helper in helpers.values()):
        raise UsageError("--with would hand the solution to each submission. Keep it elsewhere.")
    return Solution(place, helpers, plan.seed, plan.timeout, plan.examples)


def _outline(solution: Solution, pool: Pool) -> list[Name]:
    libraries = imported_by(solution.file, solution.helpers)
    [(_, outcome)] = pool.run([replace(_job("outline:outline", solution), libraries=libraries)])
    names: list[Name] = _value(solution, outcome)
    return names


def _job(function: str, argument: Any) -> Job:
    return Job(f"properties.reference.{function}", argument, 60, disk=grader.DISK)


def _value(solution: Solution, outcome: Outcome) -> Any:
    if isinstance(outcome, Bug):
        problem = outcome.traceback
    elif isinstance(outcome, Accident):
        problem = f"It {outcome.what}."
    elif isinstance(outcome.value, UsageError):
        problem = str(outcome.value)
    else:
        return outcome.value
    raise UsageError(f"{solution.file.name} cannot be the reference. {problem}")


def _lab(solution: Solution, names: list[Name]) -> Lab:
    id = solution.file.stem
    lab = Lab(id, solution.file.name, author_file=str(solution.file))
    for number, name in enumerate(names, 1):
        step = Step(id, number, title_of(name.name, name.kind), {name.name: name.parameters}, ())
        step.properties.append(
            Property(f"{id}.{name.name}", _DEMAND, _in_a_worker, "", None, 1, (), None)
        )
        lab.steps.append(step)
    return replace(lab, stubs={name.name: _stub(name) for name in names})


def _in_a_worker(*_: object) -> None:
    raise UsageError("A lab from a solution is judged only by `graphlaws grade --reference`.")


def _stub(name: Name) -> str:
    if name.kind in ("graph", "class", "constant"):
        return f"{name.name} = ..."
    lines = [f"{'async ' * name.is_async}def {name.name}{name.parameters}:"]
    if name.kind == "tool":  # LangChain wants a docstring
        lines = ["@tool", *lines, '    """..."""']
    return "\n".join([*lines, "    raise NotImplementedError"])
