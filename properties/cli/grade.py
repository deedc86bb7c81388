"""`graphlaws grade`."""

import re
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from properties.cli import output, pages, streams
from properties.cli.invocation import Invocation
from properties.cli.lab_argument import LanguageOption, ReferenceOption, refuse_two_labs
from properties.errors import UsageError
from properties.grading.options import DEFAULT_SEED, DEFAULT_TIMEOUT, start_pool
from properties.grading.results import Report, Result, total
from properties.isolation.pool import Pool
from properties.language import speaking, tr
from properties.reports import grades

if TYPE_CHECKING:
    from properties.grading.plan import Plan

_STEP_RANGE = re.compile(r"\s*(\d{1,3})\s*(?:-\s*(\d{1,3})\s*)?")
_POINTS = re.compile(r"\s*([1-9]\d{0,2})\s*=\s*(\d{1,6}(?:\.\d{1,6})?|\.\d{1,6})\s*")


def grade(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="A module, a submission's folder, a zip, or a folder or zip of many.",
            show_default="the current folder",
        ),
    ] = None,
    lab: Annotated[
        str | None, typer.Option(metavar="ID|FILE.py", help="Grade only this lab, or your own.")
    ] = None,
    reference: ReferenceOption = None,
    steps: Annotated[
        str | None, typer.Option(metavar="1-4,7", help="Run and score only these steps.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same inputs.")] = DEFAULT_SEED,
    examples: Annotated[
        int | None,
        typer.Option(min=1, help="Generated inputs for each property, beside its edge cases."),
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=0.01, metavar="SECONDS", help="CPU time for one input.")
    ] = DEFAULT_TIMEOUT,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Workers at a time.", show_default="one per core")
    ] = None,
    format: Annotated[
        Literal["text", "json", "junit", "gradescope", "csv", "html", "canvas", "moodle"] | None,
        typer.Option(help="The format of stdout, or of the --output files."),
    ] = None,
    outputs: Annotated[
        list[Path] | None,
        typer.Option("--output", metavar="FILE", help="Write a report here. Can be repeated."),
    ] = None,
    points: Annotated[
        str | None, typer.Option(metavar="1=2,5=3", help="What steps are worth. Others give 1.")
    ] = None,
    feedback: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write each learner's own page here.")
    ] = None,
    follow_through: Annotated[
        bool,
        typer.Option(
            "--follow-through",
            help="A step that fails only by an earlier mistake earns its points.",
        ),
    ] = False,
    helpers: Annotated[
        Path | None,
        typer.Option("--with", metavar="FOLDER", help="Add the course's files to each submission."),
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Grade again on each save, until Ctrl-C.")
    ] = False,
    lang: LanguageOption = None,
) -> None:
    """Judge submissions step by step, and show the smallest input that breaks each."""
    started = time.monotonic()
    refuse_two_labs(reference, lab)
    chosen = None if steps is None else _parse_steps(steps)
    weights = {} if points is None else _parse_points(points)
    if feedback:
        pages.require_free(feedback)
    destinations = output.choose(format, outputs or [], grades.FORMATS)
    results: list[Result] = []

    plans: list[Plan] = []

    def make_plan(pool: Pool) -> "Plan":
        from properties.grading.plan import Plan

        plan = Plan(
            seed=seed,
            timeout=timeout,
            examples=examples,
            steps=chosen,
            lab=lab,
            points=weights,
            follow_through=follow_through,
            helpers=helpers,
        )
        if reference is None:
            return plan
        from properties.reference.plan import plan_for

        return plan_for(reference, plan, pool)

    def grade_once(stack: ExitStack, pool: Pool) -> None:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="graphlaws-"))
        # Imported while the pool's host imports LangGraph on another core.
        from properties.cli.protection import protect_uploads
        from properties.grading import grader

        plans[:] = [plan := make_plan(pool)]  # the lab's own file may be what was saved
        uploads = grader.collect(
            paths or [Path()], Path(scratch), plan, [feedback] if feedback else []
        )
        protect_uploads(destinations.files, paths or [], uploads, plan.labs)
        is_class = len({upload.lab for upload in uploads}) < len(uploads)
        coming = grader.grade(uploads, replace(plan, is_class=is_class), pool)
        for result in _tracked(coming, len(uploads), stack):
            results.append(result)
            _log_progress(len(results), len(uploads))

    def deliver(since: float, interrupted: bool) -> None:
        from properties.grading.grader import make_report

        report = make_report(results, plans[0], time.monotonic() - since, interrupted)
        _deliver(report, run, destinations, feedback)

    def grade_on_each_save(pool: Pool) -> None:
        from properties.cli.watching import saves

        watched = [*(paths or [Path()]), *filter(None, [helpers, reference])]
        watched += [Path(lab)] if lab and Path(lab).is_file() else []
        for number, _ in enumerate(
            saves(watched, [*destinations.files, *filter(None, [feedback])])
        ):
            saved = time.monotonic()
            try:
                with ExitStack() as stack:
                    grade_once(stack, pool)
                deliver(saved, interrupted=False)
            except UsageError as error:
                if number == 0:
                    raise
                streams.complain(error)
            finally:
                results.clear()  # an earlier report is worth more than one that was cut short
            print(f"\n{tr('Waiting for the next save. Ctrl-C stops.')}\n", file=sys.stderr)

    def work(stack: ExitStack) -> None:
        pool = stack.enter_context(start_pool(jobs, for_a_reference=bool(reference)))
        if watch:
            grade_on_each_save(pool)
        else:
            grade_once(stack, pool)

    with speaking(lang), Invocation() as run:
        run.work(work)
        if results:
            deliver(started, interrupted=not run.finished)
        elif not watch:
            destinations.withhold(run)
    raise typer.Exit(run.exit_code(_verdict(results)))


def _parse_steps(text: str) -> set[int]:
    steps: set[int] = set()
    for part in text.split(","):
        found = _STEP_RANGE.fullmatch(part)
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not 1 <= first <= last:
            raise UsageError(f"--steps takes numbers and ranges, such as 1-4,7, not {part!r}.")
        steps.update(range(first, last + 1))
    return steps


def _parse_points(text: str) -> dict[int, float]:
    weights: dict[int, float] = {}
    for part in text.split(","):
        if not (found := _POINTS.fullmatch(part)):
            raise UsageError(f"--points takes STEP=POINTS, such as 1=2,5=0.5, not {part!r}.")
        if int(found[1]) in weights:
            raise UsageError(f"--points names step {found[1]} twice.")
        weights[int(found[1])] = total([float(found[2])])
    return weights


def _tracked(coming: Iterator[Result], count: int, stack: ExitStack) -> Iterable[Result]:
    """The results, counted by a progress bar on a terminal."""
    if not sys.stderr.isatty():
        return coming
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    progress = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
    )
    return stack.enter_context(progress).track(coming, count, description="Grading")


def _log_progress(done: int, count: int) -> None:
    """A log cannot show a bar, so it gets a line for each tenth of a class."""
    if count >= 10 and not sys.stderr.isatty() and 10 * done // count > 10 * (done - 1) // count:
        print(f"Graded {done} of {count}", file=sys.stderr)


def _deliver(
    report: Report, run: Invocation, destinations: output.Destinations, feedback: Path | None
) -> None:
    from properties.reports.grades.text import print_report

    if feedback:
        pages.write(report, feedback, run)
    destinations.deliver(run, partial(grades.render, report), partial(print_report, report))


def _verdict(results: Sequence[Result]) -> int:
    if any(result.score is None for result in results):
        return 2
    return 0 if results and all(result.passed for result in results) else 1
