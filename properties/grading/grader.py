"""Grade uploads: one worker for each step, and one result for each upload."""

import contextlib
import errno
import re
import uuid
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from properties import language
from properties.authoring import blame, spec_errors, starter
from properties.authoring.lab import Lab, Step
from properties.authoring.submission import FOLDER
from properties.errors import UsageError
from properties.grading.cell_places import in_cells
from properties.grading.excerpts import with_excerpts
from properties.grading.likeness import fingerprint
from properties.grading.plan import Plan
from properties.grading.results import Failure, Report, Result, Status, StepResult, not_imported
from properties.grading.step_job import (
    NO_IMPORT,
    NO_MODULE,
    Progress,
    Retrial,
    StepJob,
    Tally,
    Verdict,
    no_verdict,
    spec_mistake,
)
from properties.grading.uploads import Upload, find_uploads, read_text
from properties.grading.uploads.helpers import with_helpers
from properties.isolation.jobs import (
    MEGABYTE,
    Accident,
    Bug,
    Done,
    Job,
    Outcome,
    Unjudged,
)
from properties.isolation.pool import Pool
from properties.language import tr
from properties.safe_values import jsonable
from properties.version import __version__

DISK = 64 * MEGABYTE

# A disk may be full for too short a time for the host to see it.
_NO_ROOM = re.compile(
    rf"OSError: \[Errno ({errno.ENOSPC}|{errno.EDQUOT}|{errno.ENFILE})\]"
    r"|OperationalError: database or disk is full"
)


def collect(
    paths: Sequence[Path], scratch: Path, plan: Plan, skipped: Sequence[Path] = ()
) -> list[Upload]:
    """The uploads under `paths` that have a step in the plan. Zips are unpacked into `scratch`."""
    files, only = {each.id: each.files for each in plan.labs.values()}, plan.only
    skipped = [*skipped, Path(only.author_file)] if only and only.author_file else skipped
    found = find_uploads(
        paths,
        files,
        scratch=scratch,
        only=only.id if only else None,
        skipped=[*skipped, plan.helpers] if plan.helpers else skipped,
        is_starter=partial(starter.is_untouched, plan.labs.values()),
    )
    if plan.helpers:
        found = with_helpers(found, plan.helpers, files)
    labs = Counter(each.lab for each in found if each.lab) or Counter([only.id] if only else [])
    counts = {lab: len(plan.labs[lab].steps) for lab in labs}
    ranges = ", ".join(f"{lab} has steps 1-{count}" for lab, count in counts.items())
    if labs and not any(map(plan.steps_of, labs)):
        raise UsageError(f"None of the chosen steps exists: {ranges}.")
    if labs and (last := max(plan.points, default=0)) > max(counts.values()):
        raise UsageError(f"There is no step {last} to give points for: {ranges}.")
    # A lab that only a few handed in was not what the class was asked for.
    due: list[str | None] = [
        lab for lab in labs if 2 * labs[lab] > max(labs.values()) and plan.steps_of(lab)
    ]
    uploads = [each for each in found if each.lab and plan.steps_of(each.lab)]
    empty = (each for each in found if not each.lab)
    return uploads + [replace(each, due_lab=lab) for each in empty for lab in due or [None]]


@dataclass
class _Marking:
    """An upload whose steps are being judged. `pending` counts its jobs that are still out."""

    pending: int
    jobs: dict[int, Job] = field(default_factory=dict)
    verdicts: dict[int, Verdict] = field(default_factory=dict)


def grade(uploads: Iterable[Upload], plan: Plan, pool: Pool) -> Iterator[Result]:
    """A result for each upload, as soon as it is complete."""
    remaining = iter(uploads)
    markings: dict[str | None, _Marking] = {}
    retrials: deque[Job] = deque()
    ungradable: list[Result] = []

    def jobs() -> Iterator[Job]:
        while True:
            while retrials:
                yield retrials.popleft()
            if (upload := next(remaining, None)) is None:
                return
            if upload.lab is None or upload.problem:
                ungradable.append(_ungradable(upload, plan))
                continue
            group = uuid.uuid4().hex
            markings[group] = _Marking(len(plan.steps_of(upload.lab)))
            yield from _first_trials(upload, upload.lab, plan, group)

    def outcomes() -> Iterator[tuple[Job, Outcome]]:
        yield from pool.run(jobs())
        while retrials:  # of the last uploads, which ended after `jobs` had
            yield from pool.run(jobs())

    for job, outcome in outcomes():
        while ungradable:
            yield ungradable.pop()
        task, marking = job.argument, markings[job.group]
        marking.pending -= 1
        if isinstance(task, Retrial):
            if isinstance(outcome, Done):  # an experiment that goes wrong changes nothing
                verdict = marking.verdicts[task.step]
                marking.verdicts[task.step] = replace(verdict, result=outcome.value)
        else:
            marking.verdicts[task.step] = _verdict(plan, task, outcome)
            if isinstance(outcome, Done):  # an accident would only happen again
                marking.jobs[task.step] = job
            if not marking.pending:
                marking.pending = len(due := _retrials(marking, plan))
                retrials.extend(due)
        if not marking.pending:
            verdicts = markings.pop(job.group).verdicts
            yield _result(task.upload, [verdicts[number] for number in sorted(verdicts)], plan)
    yield from ungradable


def _first_trials(upload: Upload, lab: str, plan: Plan, group: str) -> Iterator[Job]:
    """Later steps tend to take longer, so they start first. Each is drawn only when it is due."""
    copies = 2 * _size(upload)  # a step may start a second process, with its own copy
    file, libraries = plan.labs[lab].author_file, plan.libraries(upload)
    for step in reversed(plan.steps_of(lab)):
        draws = plan.draws(step)
        task = StepJob(upload, lab, step.number, draws, plan.keep_going, file, language.current())
        yield Job(
            plan.judge, task, plan.timeout, group, disk=DISK, copies=copies, libraries=libraries
        )


def _retrials(marking: _Marking, plan: Plan) -> list[Job]:
    """A job for each step that failed after another had, and in a class for the first too."""
    jobs = []
    failed: list[StepResult] = []
    for number, verdict in sorted(marking.verdicts.items()):
        result = verdict.result
        if result.status != "failed" or result.failures[0].property == NO_IMPORT:
            continue
        is_to_describe = plan.is_class and result.failures[0].input not in (None, {})
        function = plan.retry if failed else plan.describe if is_to_describe else ""
        if function and (job := marking.jobs.get(number)):
            task = Retrial(**vars(job.argument), first=result, earlier=tuple(failed))
            jobs.append(replace(job, function=function, argument=task))
        failed.append(result)
    return jobs


def make_report(results: Iterable[Result], plan: Plan, seconds: float, interrupted: bool) -> Report:
    labs = [None, *plan.labs]
    return Report(
        graphlaws=__version__,
        langgraph=version("langgraph"),
        hypothesis=version("hypothesis"),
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
    lab = upload.lab or upload.due_lab
    status: Status = "failed" if upload.lab else "missing"
    verdicts = [Verdict(tally.result(step, status)) for step in (plan.steps_of(lab) if lab else ())]
    return replace(_result(upload, verdicts, plan), lab=lab, reason=reason)


def _verdict(plan: Plan, task: StepJob, outcome: Outcome) -> Verdict:
    lab = plan.labs[task.lab]
    step = lab.steps[task.step - 1]
    if isinstance(outcome, Unjudged):
        return _unjudged(step, outcome.traceback)
    if isinstance(outcome, Bug):
        hint = tr("This is the checker's own fault. Please report it, with this text.")
        return no_verdict(step, outcome.traceback, hint)
    if isinstance(outcome, Accident):
        if place := spec_errors.stuck_at(lab, outcome.stack):
            return spec_mistake(step, spec_errors.SpecError(place, f"it {outcome.what}."))
        return Verdict(_after_accident(step, outcome, plan.progress(step, outcome.note)))
    verdict: Verdict = outcome.value
    for failure in verdict.result.failures:
        if _NO_ROOM.search(failure.message):
            return _unjudged(
                step, tr("The machine ran out of room. {problem}", problem=failure.message)
            )
    if outcome.doubt and verdict.result.status == "failed":
        return _unjudged(step, outcome.doubt)
    return verdict


def _unjudged(step: Step, reason: str) -> Verdict:
    hint = tr("That says nothing about the submission. Grade it again when the machine has room.")
    return no_verdict(step, tr("This step could not be judged. {reason}", reason=reason), hint)


def _after_accident(step: Step, accident: Accident, progress: Progress) -> StepResult:
    message = blame.accident(accident.kind, accident.what)
    if progress.property == NO_IMPORT:
        message = not_imported(step.lab, message)
    failure = Failure(
        property=progress.property,
        message=message,
        input=jsonable(progress.input),
        hint=tr(blame.ACCIDENT_HINTS[accident.kind]),
        location=blame.own_frame(accident.stack, FOLDER),
        output=accident.output,
        reproduce=jsonable(progress.program),
    )
    progress.tally.failures.append(failure)
    return progress.tally.result(step)


def _fingerprint(upload: Upload, lab: Lab) -> str:
    """Of the module and the learner's helper modules. An untouched starter has none."""
    module = lab.files[0]
    helpers = (name for name in upload.files if name.endswith(".py") and name != module)
    names = [module, *sorted(set(helpers) - upload.supplied)]
    try:
        sources = [upload.files[name].read_bytes() for name in names]
    except OSError:
        return ""
    return "" if starter.is_untouched([lab], module, sources[0]) else fingerprint(sources)


def _reports(upload: Upload, lab: Lab) -> tuple[tuple[str, str], ...]:
    reports = []
    for name in lab.files:
        if name.endswith(".md") and name in upload.files:
            with contextlib.suppress(OSError, ValueError):  # its step says why it cannot be read
                reports.append((name, jsonable(read_text(upload.files[name]))))
    return tuple(reports)


def _marked(results: Sequence[StepResult], plan: Plan) -> tuple[StepResult, ...]:
    """The steps with their points. Where a blocking step is blocked itself, its cause is named."""
    marked: dict[int | None, StepResult] = {}
    for result in results:
        blocker = marked.get(result.blocked_by)
        marked[result.step] = replace(
            result,
            title=tr(result.title),
            points=plan.points.get(result.step, 1),
            blocked_by=(blocker and (blocker.blocked_by or blocker.waits_for)) or result.blocked_by,
            follow_through=plan.follow_through,
        )
    return tuple(marked.values())


def _result(upload: Upload, verdicts: Sequence[Verdict], plan: Plan) -> Result:
    steps = _marked([verdict.result for verdict in verdicts], plan)
    never_imported = all(step.failures and step.failures[0].property == NO_IMPORT for step in steps)
    result = Result(
        submission=upload.submission,
        sha256=upload.sha256,
        lab=upload.lab,
        steps=steps,
        advice=tuple(dict.fromkeys(text for verdict in verdicts for text in verdict.advice)),
        reason=steps[0].failures[0].message if steps and never_imported else None,
        has_module=upload.lab is not None,
        home=upload.home,
        learner=upload.learner,
    )
    if plan.is_class and upload.lab and not upload.problem:
        result = replace(result, fingerprint=_fingerprint(upload, plan.labs[upload.lab]))
    if upload.lab:
        result = replace(result, written_reports=_reports(upload, plan.labs[upload.lab]))
    return in_cells(with_excerpts(result, upload), upload)
