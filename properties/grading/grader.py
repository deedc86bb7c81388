"""Grade uploads: one worker for each step, and one result for each upload."""

import contextlib
import errno
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

from properties.authoring import blame
from properties.authoring.lab import Step
from properties.authoring.submission import FOLDER
from properties.errors import UsageError
from properties.grading.plan import Plan
from properties.grading.results import Failure, Report, Result, StepResult
from properties.grading.specs import LABS, find_lab
from properties.grading.step_job import (
    CHECKER,
    NO_IMPORT,
    NO_MODULE,
    Progress,
    StepJob,
    Tally,
    Verdict,
)
from properties.grading.uploads import Upload, find_uploads
from properties.isolation.jobs import MEGABYTE, Accident, AccidentKind, Bug, Job, Outcome, Unjudged
from properties.isolation.pool import Pool
from properties.safe_values import jsonable
from properties.version import __version__

_JUDGE = "properties.grading.step:judge"
_DISK = 64 * MEGABYTE

# A disk may be full for too short a time for the host to see it.
_NO_ROOM = re.compile(
    rf"OSError: \[Errno ({errno.ENOSPC}|{errno.EDQUOT}|{errno.ENFILE})\]"
    r"|OperationalError: database or disk is full"
)

_HINTS: dict[AccidentKind, str] = {
    "loop": "Look for a loop whose condition never changes.",
    "wait": "Look for a sleep, a lock or a request that never ends.",
    "memory": "Look for a value that grows without end.",
    "flood": "Look for a print inside a loop that never ends.",
    "disk": "Look for a write to a file or a log inside a loop that never ends.",
    "exit": "Return a value in place of ending the process.",
    "crash": "Look for a call into native code, or a signal that the code sends to itself.",
}


def collect(
    paths: Sequence[Path], scratch: Path, plan: Plan, lab: str | None = None
) -> list[Upload]:
    """The uploads under `paths` that have a step in the plan. Zips are unpacked into `scratch`."""
    if lab is not None:
        find_lab(lab)
    files = {each.id: each.files for each in LABS.values()}
    found = find_uploads(paths, files, scratch=scratch, only=lab)
    uploads = [upload for upload in found if upload.lab is None or plan.steps_of(upload.lab)]
    if found and not uploads:
        counts = {each.lab: len(LABS[each.lab].steps) for each in found if each.lab}
        ranges = ", ".join(f"{name} has steps 1-{count}" for name, count in counts.items())
        raise UsageError(f"None of the chosen steps exists: {ranges}.")
    return uploads


def grade(uploads: Iterable[Upload], plan: Plan, pool: Pool) -> Iterator[Result]:
    """A result for each upload, as soon as it is complete."""
    open_groups: dict[str | None, dict[int, Verdict]] = {}
    ungradable: list[Result] = []

    def jobs() -> Iterator[Job]:
        for upload in uploads:
            if upload.lab is None or upload.problem:
                ungradable.append(_ungradable(upload, plan))
                continue
            group = uuid.uuid4().hex
            open_groups[group] = {}
            copies = 2 * _size(upload)  # a step may start a second process, with its own copy
            for step in plan.steps_of(upload.lab):
                task = StepJob(upload, upload.lab, step.number, plan.draws(step), plan.keep_going)
                yield Job(_JUDGE, task, plan.timeout, group, disk=_DISK, copies=copies)

    for job, outcome in pool.run(jobs()):
        while ungradable:
            yield ungradable.pop()
        task, verdicts = job.argument, open_groups[job.group]
        verdicts[task.step] = _verdict(task, outcome)
        if len(verdicts) == len(plan.steps_of(task.lab)):
            del open_groups[job.group]
            yield _result(task.upload, [verdicts[number] for number in sorted(verdicts)])
    yield from ungradable


def make_report(results: Iterable[Result], plan: Plan, seconds: float, interrupted: bool) -> Report:
    labs = [None, *LABS]
    return Report(
        graphlaws=__version__,
        langgraph=version("langgraph"),
        seed=plan.seed,
        results=tuple(sorted(results, key=lambda each: (each.submission, labs.index(each.lab)))),
        seconds=seconds,
        interrupted=interrupted,
    )


def _size(upload: Upload) -> int:
    size = 0
    for path in upload.files.values():
        with contextlib.suppress(OSError):  # the worker reports a file that it cannot read
            size += path.stat().st_size
    return size


def _ungradable(upload: Upload, plan: Plan) -> Result:
    reason = upload.problem or ""
    tally = Tally(failures=[Failure(property=NO_MODULE, message=reason)])
    steps = [tally.result(step) for step in plan.steps_of(upload.lab)] if upload.lab else []
    return Result(
        submission=upload.submission,
        sha256=upload.sha256,
        lab=upload.lab,
        steps=tuple(steps),
        reason=reason,
    )


def _verdict(task: StepJob, outcome: Outcome) -> Verdict:
    step = LABS[task.lab].steps[task.step - 1]
    if isinstance(outcome, Unjudged):
        return _unjudged(step, outcome.traceback)
    if isinstance(outcome, Bug):
        hint = "This is the checker's own fault. Please report it, with this text."
        failure = Failure(property=CHECKER, message=outcome.traceback, hint=hint)
        return Verdict(Tally(failures=[failure]).result(step, "error"))
    if isinstance(outcome, Accident):
        return Verdict(_after_accident(step, outcome))
    verdict: Verdict = outcome.value
    for failure in verdict.result.failures:
        if _NO_ROOM.search(failure.message):
            return _unjudged(step, f"The machine ran out of room. {failure.message}")
    if outcome.doubt and verdict.result.status == "failed":
        return _unjudged(step, outcome.doubt)
    return verdict


def _unjudged(step: Step, reason: str) -> Verdict:
    failure = Failure(
        property=CHECKER,
        message=f"This step could not be judged. {reason}",
        hint="That says nothing about the submission. Grade it again when the machine has room.",
    )
    return Verdict(Tally(failures=[failure]).result(step, "error"))


def _after_accident(step: Step, accident: Accident) -> StepResult:
    progress = accident.note or Progress(step.properties[0].id, None, "", Tally())
    message = f"Your code {accident.what}."
    if progress.property == NO_IMPORT:
        message = f"{step.lab}.py does not import. {message}"
    failure = Failure(
        property=progress.property,
        message=message,
        input=jsonable(progress.input),
        hint=_HINTS[accident.kind],
        location=blame.own_frame(accident.stack, FOLDER),
        output=accident.output,
        reproduce=jsonable(progress.program),
    )
    progress.tally.failures.append(failure)
    return progress.tally.result(step)


def _result(upload: Upload, verdicts: Sequence[Verdict]) -> Result:
    steps = tuple(verdict.result for verdict in verdicts)
    never_imported = all(step.failures and step.failures[0].property == NO_IMPORT for step in steps)
    return Result(
        submission=upload.submission,
        sha256=upload.sha256,
        lab=upload.lab,
        steps=steps,
        advice=tuple(dict.fromkeys(text for verdict in verdicts for text in verdict.advice)),
        reason=steps[0].failures[0].message if never_imported else None,
    )
