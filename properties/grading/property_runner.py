"""In a worker: try inputs on a submission, confirm a failure, and shrink it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from properties import drawing
from properties.authoring import blame, spec_errors
from properties.authoring.expect import Broken
from properties.authoring.lab import Lab, Property, with_own_words
from properties.authoring.loader import IMPORT_SECONDS, HandIn
from properties.authoring.oracle import Input
from properties.authoring.submission import FOLDER, Noticed, Submission
from properties.compat.langgraph import watch
from properties.grading.results import Failure, not_imported
from properties.grading.step_job import NO_IMPORT, Draw, Progress, Tally
from properties.isolation import heartbeat
from properties.isolation.jobs import MEGABYTE
from properties.isolation.surroundings import Surroundings
from properties.language import tr, tr_case, translatable
from properties.safe_values import jsonable

_MAX_WORDS = 100
_LONG = 8
_MAX_PRINTED = MEGABYTE
_CONFIRMATIONS = 2
_SHRINK_TRIES = 40, 400
"""The fewest and the most tries. Between them, a property gets as many as it has inputs."""

_KEEP_TO_YOURSELF = translatable(
    "A function of the lab should only work out its result. Leave the working folder and the "
    "libraries as they are, and wait for any process that you start."
)


class NotImported(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def import_failure(module: str, broken: Broken, printed: str) -> Failure:
    return Failure(
        property=NO_IMPORT,
        message=not_imported(module, broken.message),
        hint=tr(broken.hint) or tr("Fix this first: no step can run until the module imports."),
        location=broken.blame,
        output=printed,
        reproduce=f"import {module}",
    )


class PropertyRunner:
    """One worker's dealings with one submission."""

    def __init__(self, lab: Lab, hand_in: HandIn, scratch: Path) -> None:
        self.tally = Tally()
        self.advice: list[str] = []
        self._lab = lab
        self._hand_in = hand_in
        self._scratch = scratch
        self._surroundings = Surroundings(scratch / FOLDER)
        self._always_afresh = self._ran_a_graph = False
        self._outcomes: dict[str, Failure | None] = {}
        self._import(shared=True)

    def check(self, prop: Property, draw: Draw) -> Failure | None:
        """The smallest failure of a property, if it has one."""
        self._outcomes.clear()
        try:
            for drawn, generated in self._inputs(prop, draw):
                if self._key(drawn) in self._outcomes:
                    continue
                self.tally.examples += 1
                failure = self._judge(prop, drawn)
                self.tally.graph_runs += self._ran_a_graph
                self.tally.histories += generated and isinstance(prop.source, type)
                if failure:
                    if not generated:
                        drawn = self._shorten(prop, self._own(drawn))
                    elif drawn is not draw.inputs[0]:  # the simplest that the strategy has
                        drawn = self._shrink(prop, draw, drawn)
                    return self._judge(prop, drawn)
        except Broken as broken:  # the learner's own words are unusable
            return self._failure(prop, None, broken)
        return None

    def fails_once(self, prop: Property, drawn: Input) -> bool:
        """Whether one try of an input fails. That is too little for a verdict."""
        return self._attempt(prop, self._own(drawn)) is not None

    def _inputs(self, prop: Property, draw: Draw) -> Iterator[tuple[Input, bool]]:
        yield from ((drawn, True) for drawn in draw.inputs)
        yield from ((edge, False) for edge in prop.edges)
        if prop.each_word:
            for word in self._words()[:_MAX_WORDS]:
                yield from ((edge, False) for edge in prop.each_word(word))

    def _own(self, drawn: Input) -> Input:
        own: Input = with_own_words(drawn, self._words_for_stand_ins)
        return own

    def _words(self) -> Sequence[str]:
        try:
            return self._lab.words(self.submission)
        except Exception as error:
            spec_errors.check(self._lab, self.submission, error)
            raise blame.explain(error, self._scratch / FOLDER, self._lab.error_hints) from None

    def _words_for_stand_ins(self) -> Sequence[str]:
        if not (words := self._words()):
            what = "its `words` gave none to put in place of STAND_INS. Have it `require` one."
            raise spec_errors.SpecError(Path(self._lab.author_file).name, what)
        return words

    def _key(self, drawn: Input) -> str:
        return repr(self._own(drawn))

    def _shrink(self, prop: Property, draw: Draw, failing: Input) -> Input:
        def fails(drawn: Input) -> bool:
            return self._judge(prop, drawn) is not None

        assert prop.source is not None
        fewest, most = _SHRINK_TRIES
        budget = max(fewest, min(4 * prop.examples, most))
        failing = drawing.shrink(prop.source, fails, draw.seed, draw.amount, budget) or failing
        # A short budget can end above an edge case that shows the same thing.
        shorter = (edge for edge in prop.edges if len(repr(edge)) < len(repr(failing)))
        return next(filter(fails, shorter), failing)

    def _shorten(self, prop: Property, edge: Input) -> Input:
        """Hypothesis cannot shrink what it did not draw, so find where a long edge case can end."""
        for key in edge:
            if isinstance(edge[key], str | list) and len(edge[key]) > _LONG:
                cuts = [{**edge, key: edge[key][:end]} for end in range(1, len(edge[key]) + 1)]
                edge = cuts[bisect_left(cuts, True, key=lambda cut: bool(self._judge(prop, cut)))]
        return edge

    def _judge(self, prop: Property, drawn: Input) -> Failure | None:
        input = self._own(drawn)
        key = repr(input)
        if key not in self._outcomes:
            self._outcomes[key] = self._confirmed(prop, input)
        return self._outcomes[key]

    def _confirmed(self, prop: Property, input: Input) -> Failure | None:
        """A failure counts once the same input has failed again, on a fresh import."""
        if self._always_afresh:
            self._import()
        if not (first := self._attempt(prop, input)):
            return None
        for _ in range(_CONFIRMATIONS):
            self._import()
            if again := self._attempt(prop, input):
                return again
        self._always_afresh = True
        self.submission.advise(
            tr(
                "{property} failed once and not again on a fresh import, so it does not count. A "
                "cache explains that. If you keep none, look for something that one call leaves "
                "in a global for the next, or for a race.",
                property=first.property,
            )
        )
        return None

    def _attempt(self, prop: Property, input: Input) -> Failure | None:
        submission = self.submission

        def progress() -> Progress:
            return Progress(prop.id, input, submission.program(), self.tally)

        submission.begin_example()
        submission.on_note = lambda: heartbeat.amend(progress())
        submission.on_call = self._on_call
        heartbeat.announce(progress())
        error: BaseException | None = None
        runs_before = watch.runs_made()
        try:
            prop.check(submission, **input)
        except Noticed:
            pass
        except BaseException as caught:
            spec_errors.check(self._lab, self.submission, caught)
            error = caught
        self._ran_a_graph = watch.runs_made() > runs_before
        if changes := self._surroundings.restore():
            error = Broken(
                tr_case("surroundings", "Your code {what}.", what=" and ".join(changes)),
                hint=_KEEP_TO_YOURSELF,
            )
        elif heartbeat.bytes_printed() > _MAX_PRINTED:
            megabytes = _MAX_PRINTED // MEGABYTE
            message = tr(
                "Your code printed more than {megabytes} MB for one input.", megabytes=megabytes
            )
            error = Broken(message, hint=tr("Look for a print inside a long loop."))
        return None if error is None else self._failure(prop, input, error)

    def _on_call(self, name: str, *arguments: Any) -> None:
        spec_errors.check_call(self._lab, name, *arguments)

    def _failure(self, prop: Property, input: Any, error: BaseException) -> Failure:
        broken = blame.explain(error, self._scratch / FOLDER, self._lab.error_hints)
        return Failure(
            property=prop.id,
            message=jsonable(self.submission.circumstances()) + broken.message,
            input=jsonable(input),
            expected=broken.expected,
            actual=broken.actual,
            hint=tr(broken.hint or prop.hint),
            location=self.submission.place(broken.blame),
            output=self._printed(),
            reproduce=jsonable(self.submission.program(broken.blame)),
        )

    def _import(self, *, shared: bool = False) -> None:
        program = f"import {self._hand_in.module}"
        progress = Progress(NO_IMPORT, None, program, self.tally)
        heartbeat.announce(progress, seconds=IMPORT_SECONDS, shared=shared)
        try:
            self.submission = Submission(self._hand_in, self._scratch, self.advice)
        except BaseException as error:
            self._surroundings.restore()
            broken = blame.explain(error, self._scratch / FOLDER, self._lab.error_hints)
            failure = import_failure(self._hand_in.module, broken, self._printed())
            raise NotImported(failure) from None
        for change in self._surroundings.restore():
            self.submission.advise(
                tr("While it was imported, your code {change}. That was undone.", change=change)
            )

    def _printed(self) -> str:
        return heartbeat.printed().replace(f"{self._scratch / FOLDER}/", "")
