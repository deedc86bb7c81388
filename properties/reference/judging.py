"""In a worker: judge one step of one submission against the solution."""

import contextlib
import pickle
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from properties.audit import source
from properties.audit.core.run import Hooks
from properties.audit.upgrade.successor import Successor
from properties.authoring import blame
from properties.authoring.expect import Broken
from properties.authoring.lab import Step
from properties.authoring.loader import HandIn
from properties.authoring.submission import FOLDER
from properties.grading.property_runner import import_failure
from properties.grading.results import Failure
from properties.grading.step import absent
from properties.grading.step_job import ABSENT, StepJob, Tally, Verdict
from properties.isolation import heartbeat
from properties.isolation.guard import Hang
from properties.isolation.jobs import AccidentKind
from properties.language import speaking, tr
from properties.reference import reproduction, telling
from properties.reference.consulting import consulted
from properties.reference.correcting import SolutionsCorrections
from properties.reference.plan import title_of
from properties.reference.recording import Example, Recorded
from properties.reference.side import NotLoaded, Side, opened
from properties.reference.subject import Subject
from properties.reference.trial import Mismatch, Trial
from properties.safe_values import jsonable


class _Absent(Exception):
    """The module lacks a name. The argument is the failure."""


def judge(task: StepJob) -> Verdict:
    recorded = recorded_for(task)
    with speaking(task.language), consulted(recorded) as solution:
        judgement = Judgement(task, recorded, solution, SolutionsCorrections({}, (), solution))
        failure = judgement.failure()
    tally, step = judgement.tally, judgement.step
    if failure is None:
        tally.held += task.draws
        return Verdict(tally.result(step))
    tally.failures.append(replace(failure, behaviour=f"{failure.input!r} {failure.message}"))
    return Verdict(tally.result(step, "missing" if failure.property == ABSENT else "failed"))


def recorded_for(task: StepJob) -> Recorded:
    [pickled] = task.draws.values()
    recorded: Recorded = pickle.loads(pickled)
    return recorded


class Judgement:
    """One try of a step. If a case made it fail, `mismatched` has its variant and that case.

    `set_aside_for` has the earlier steps whose uncorrected code was in a run that went wrong.
    """

    def __init__(
        self,
        task: StepJob,
        recorded: Recorded,
        solution: Successor,
        corrections: SolutionsCorrections,
    ) -> None:
        subject = recorded.subject
        names = dict.fromkeys(subject.names(), "")
        self.step, self.tally = (
            Step(task.lab, task.step, title_of(subject.name, subject.kind), names, ()),
            Tally(),
        )
        self.corrections = corrections
        self.mismatched: tuple[int, Example] | None = None
        self.set_aside_for = set[int]()
        self._task, self._recorded, self._solution = task, recorded, solution
        [self._id] = task.draws

    def failure(self, *, shrunk: bool = True) -> Failure | None:
        rewind = self.corrections.rewinder()
        for number in self._recorded.variants:
            rewind()
            with contextlib.chdir("."):  # each side moves into a copy of its own
                failure = self._of_variant(number, shrunk)
            if failure and (self.mismatched or not self._sets_aside()):
                return failure
        return None

    def _sets_aside(self) -> bool:
        self.set_aside_for |= self.corrections.uncorrected
        return bool(self.corrections.uncorrected)

    def _of_variant(self, number: int, shrunk: bool) -> Failure | None:
        upload, corrections = self._task.upload, self.corrections
        hand_in = HandIn(self._task.lab, upload.files, {}, {}, is_notebook=upload.is_notebook)
        if corrections.failed_steps:
            hand_in = replace(hand_in, corrections=corrections)
        self._solution.while_waiting = lambda: None
        try:
            with opened(
                hand_in, Path.cwd(), self._recorded.solution, self._subject, number
            ) as side:
                self._solution.while_waiting = side.guard.rest
                side.runner.simulator.hooks.append(Hooks(before_run=corrections.rewinder()))
                return self._of_side(side, number, shrunk)
        except NotLoaded as failure:
            return self._not_loaded(failure, number)

    def _subject(self, module: ModuleType) -> Subject:
        if failure := absent(self._task, self.step, vars(module), ()):
            is_blank = all(name in vars(module) for name in self.step.names)
            hint = failure.hint if is_blank else tr("Spell each name as the task does.")
            raise _Absent(replace(failure, hint=hint))
        return self._recorded.subject

    def _not_loaded(self, failure: NotLoaded, number: int) -> Failure:
        if isinstance(failure.error, _Absent):
            missing: Failure = failure.error.args[0]
            return missing
        broken = blame.explain(failure.error, failure.folder, {})
        if failure.module is None:
            printed = heartbeat.printed().replace(f"{failure.folder}/", "")
            return import_failure(self._task.lab, broken, printed)
        subject = self._recorded.subject
        return replace(
            self._failure(broken, failure.module, failure.folder),
            input=reproduction.arguments_of(subject, number),
            reproduce=reproduction.building(failure.module, subject, number),
        )

    def _of_side(self, side: Side, number: int, shrunk: bool) -> Failure | None:
        variant, name = self._recorded.variants[number], side.subject.name
        if broken := telling.misbuilt(name, variant.makeup, side.makeup):
            return self._failure(broken, side.module, side.folder)
        trial, found = Trial(side, variant, number, self._solution, self.tally), list[Failure]()

        def tell(mismatch: Mismatch) -> None:
            self.mismatched = number, mismatch.example
            found.append(self._of_mismatch(side, number, mismatch))

        trial.on_mismatch, trial.sets_aside = tell, self._sets_aside
        hang = side.guard.run(lambda: trial.run(shrunk=shrunk))
        if found:
            return found[-1]
        if hang:
            return self._of_run(side, number, _hung(hang))
        return (
            None if trial.comparison.compared else self._of_run(side, number, telling.never_ends())
        )

    def _of_mismatch(self, side: Side, number: int, mismatch: Mismatch) -> Failure:
        broken = telling.told(side, mismatch.history, mismatch.difference)
        steps = [fact.step for fact in mismatch.difference.new if fact.step is not None]
        if steps and side.subject.is_graph and not broken.blame:
            place = side.version.steps()[steps[0]].location
            is_own = source.file_at(place) in self._task.upload.files
            broken.blame = place if is_own else ""
        return self._of_run(side, number, broken)

    def _of_run(self, side: Side, number: int, broken: Broken) -> Failure:
        """A failure of the latest run."""
        failure = self._failure(broken, side.module, side.folder)
        if not side.invocations:
            return failure
        is_usual = not (side.subject.takes("tool runtime") or side.subject.takes("call id"))
        program = reproduction.program(side, number) if is_usual else ""  # only a graph calls those
        shown = jsonable(reproduction.input_of(side, number))
        return replace(failure, input=shown, reproduce=jsonable(program))

    def _failure(self, broken: Broken, module: ModuleType, folder: Path) -> Failure:
        place, name = broken.blame, self._recorded.subject.name
        return Failure(
            property=self._id,
            message=broken.message,
            expected=broken.expected,
            actual=broken.actual,
            hint=tr(broken.hint),
            location=place if ":" in place else blame.definition(module, place or name, folder),
        )


def _hung(hang: Hang) -> Broken:
    kind: AccidentKind = "wait" if "waiting" in hang.what else "loop"
    hint, place = blame.ACCIDENT_HINTS[kind], blame.own_frame(hang.stack, FOLDER)
    return Broken(blame.accident(kind, hang.what), hint=hint, blame=place)
