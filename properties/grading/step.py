"""In a worker: judge one step of one submission."""

import pickle
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from properties.authoring import blame, course_paths, spec_errors
from properties.authoring.lab import Lab, Step
from properties.authoring.loader import HandIn
from properties.authoring.submission import FOLDER
from properties.compat.langgraph.warm_up import warm_up
from properties.grading.property_runner import NotImported, PropertyRunner
from properties.grading.registry import find_lab
from properties.grading.results import Failure
from properties.grading.step_job import ABSENT, StepJob, Tally, Verdict, spec_mistake
from properties.grading.uploads import read_text
from properties.language import speaking, tr, tr_case
from properties.safe_values import jsonable


def prepare(task: StepJob) -> tuple[Lab, HandIn]:
    """Ready this process for the learner's code, which is to run under the working folder."""
    warm_up()
    lab = find_lab(task.author_file or task.lab)
    tempfile.tempdir = str(Path.cwd())
    hand_in = _hand_in(task, lab)
    if lab.course_folder:
        course_paths.install()  # now, or the runner would take it for the learner's patch
    return lab, hand_in


def judge(task: StepJob) -> Verdict:
    with speaking(task.language):
        return _judge(task)


def _judge(task: StepJob) -> Verdict:
    lab, hand_in = prepare(task)
    step = lab.steps[task.step - 1]
    deprecations = _collect_deprecations()
    try:
        runner = PropertyRunner(lab, hand_in, Path.cwd())
    except NotImported as error:
        return Verdict(Tally(failures=[error.failure]).result(step))
    if missing := absent(task, step, vars(runner.submission.module), hand_in.written):
        return Verdict(Tally(failures=[missing]).result(step, "missing"))
    try:
        _check_properties(task, step, runner)
    except spec_errors.SpecError as error:
        return spec_mistake(step, error)
    return Verdict(runner.tally.result(step), (*runner.advice, *deprecations))


def _check_properties(task: StepJob, step: Step, runner: PropertyRunner) -> None:
    for prop in (each for each in step.properties if each.id in task.draws):
        try:
            failure = runner.check(prop, pickle.loads(task.draws[prop.id]))
        except NotImported as error:
            runner.tally.failures.append(error.failure)
            return
        if failure is None:
            runner.tally.held.append(prop.id)
            continue
        runner.tally.failures.append(failure)
        if not task.keep_going:
            return


def _hand_in(task: StepJob, lab: Lab) -> HandIn:
    documents, unreadable = {}, dict(task.upload.file_problems)
    for name in lab.files[1:]:
        if name not in task.upload.files:  # the import may yet write it
            unreadable.setdefault(name, tr("The submission has no {name}.", name=name))
        elif name not in unreadable:
            try:
                documents[name] = read_text(task.upload.files[name])
            except (ValueError, OSError) as error:
                unreadable[name] = tr_case("unreadable", "{problem}", problem=error)
    files, cells = task.upload.files, task.upload.is_notebook
    return HandIn(lab.id, files, documents, unreadable, lab.course_folder, read_text, cells)


def absent(
    task: StepJob, step: Step, defined: dict[str, Any], written: Iterable[str]
) -> Failure | None:
    """The failure for the step's names and files that are not there."""
    handed_in = {*task.upload.files, *task.upload.file_problems, *written}
    messages = []
    if names := [name for name in step.names if name not in defined]:
        messages.append(
            tr("{lab}.py does not define {names}.", lab=task.lab, names=", ".join(names))
        )
    if blank := [name for name in step.names if defined.get(name) is ...]:
        messages.append(
            tr(
                "{lab}.py still has the starter's `...` for {names}.",
                lab=task.lab,
                names=", ".join(blank),
            )
        )
    if files := [name for name in step.files if name not in handed_in]:
        messages.append(tr("The submission has no {names}.", names=", ".join(files)))
    if not messages:
        return None
    name = Path(task.author_file).name or task.lab
    hint = tr(
        "`graphlaws labs {name}` lists what each step needs. Spell the names as it does.", name=name
    )
    if blank and not names:
        hint = tr("Write a value of your own in place of each `...`.")
    elif not names:
        hint = tr("Hand the file in beside the module, under exactly that name.")
    return Failure(property=ABSENT, message=" ".join(messages), hint=hint)


def _collect_deprecations() -> dict[str, None]:
    """Turn the learner's use of deprecated features into advice, and keep it out of the prints."""
    advice: dict[str, None] = {}

    def show(message: Any, category: type[Warning], filename: str, lineno: int, *_: Any) -> None:
        if issubclass(category, DeprecationWarning):
            place = blame.own_frame([(filename, lineno)], FOLDER)
            if place or category.__name__.startswith("LangGraph"):
                advice[jsonable(f"{place}: {message}".removeprefix(": "))] = None

    warnings.simplefilter("default")
    warnings.showwarning = show  # type: ignore[assignment]
    return advice
