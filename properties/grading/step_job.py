"""What the grader and a worker tell each other about one step of one submission."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from properties.authoring.lab import Step
from properties.authoring.spec_errors import SpecError
from properties.grading.results import Failure, Status, StepResult
from properties.grading.uploads import Upload
from properties.language import Language, tr

# Ids for the failures that belong to no property.
NO_MODULE = "module-found"
NO_IMPORT = "module-imports"
ABSENT = "names-and-files-present"
CHECKER = "checker"


class Draw(NamedTuple):
    """A property's generated inputs, and what it takes to generate them again."""

    seed: int
    amount: int
    inputs: Sequence[Any]


@dataclass(frozen=True)
class StepJob:
    """`draws` has each property's pickled Draw, the same bytes for a whole class.

    `author_file` is where the lab comes from, unless it is built in.
    """

    upload: Upload
    lab: str
    step: int
    draws: Mapping[str, bytes]
    keep_going: bool
    author_file: str
    language: Language

    def files_to_read(self) -> list[Path]:
        """The files that the step rests on. If one vanishes, the step is an error."""
        spec = [Path(self.author_file)] if self.author_file else []
        return [*self.upload.files.values(), *spec]


@dataclass(frozen=True)
class Retrial(StepJob):
    """`first` is how the step went, and `earlier` has the steps before it that failed."""

    first: StepResult
    earlier: tuple[StepResult, ...]


@dataclass(frozen=True)
class Verdict:
    result: StepResult
    advice: tuple[str, ...] = ()


@dataclass
class Tally:
    """What a step's properties have shown so far."""

    examples: int = 0
    graph_runs: int = 0
    histories: int = 0
    held: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    def result(self, step: Step, unless_passed: Status = "failed") -> StepResult:
        return StepResult(
            step=step.number,
            title=step.title,
            status="passed" if self.held and not self.failures else unless_passed,
            examples=self.examples,
            graph_runs=self.graph_runs,
            histories=self.histories,
            failures=tuple(self.failures),
            held=tuple(self.held),
        )


class Progress(NamedTuple):
    """What a worker is busy with, for the case that it never comes back."""

    property: str
    input: Mapping[str, Any] | None
    program: str
    tally: Tally


def spec_mistake(step: Step, error: SpecError) -> Verdict:
    hint = tr(
        "That says nothing about the submission: tell the lab's author. If the line takes a "
        "learner's result apart, it needs an expect or a require before it."
    )
    return no_verdict(step, str(error), hint, error.location)


def no_verdict(step: Step, message: str, hint: str, location: str = "") -> Verdict:
    """The step is an error, for a cause that is not the learner's."""
    failure = Failure(property=CHECKER, message=message, location=location, hint=hint)
    return Verdict(Tally(failures=[failure]).result(step, "error"))
