"""The report for a terminal: one learner in full, or a class in summary."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len

from properties.grading.results import Report, Result, StepResult, total
from properties.language import tr
from properties.reports.grades import explain
from properties.reports.grades.summary import LabSummary, some_of, summarise
from properties.reports.views import (
    Line,
    Span,
    block,
    line,
    one_line,
    plain,
    print_lines,
    text_lines,
)

if TYPE_CHECKING:
    from rich.console import Console

_STYLES = {"passed": "green", "failed": "bold red", "missing": "yellow", "error": "bold magenta"}
_MARKS = {"passed": ".", "failed": "F", "missing": "-", "error": "E"}
_NAME_WIDTH = 50


def render(report: Report) -> str:
    return plain(_lines(report))


def print_report(report: Report, console: "Console") -> None:
    print_lines(_lines(report), console)


def _lines(report: Report) -> Iterator[Line]:
    results = report.results
    labs = {result.lab for result in results} - {None}
    if len(results) <= 1 or len(labs) == len(results):
        for result in results:
            yield from _learner(result)
            yield line()
        if len(results) > 1:
            yield line((tr("Total:") + " ", "bold"), _total(results))
    else:
        yield from _class(results)
    if report.interrupted:
        yield line((tr(explain.INTERRUPTED), "bold yellow"))
    versions = f"graphlaws {report.graphlaws}, langgraph {report.langgraph}"
    yield line((f"{versions}, seed {report.seed}", "dim"))


def _learner(result: Result) -> Iterator[Line]:
    yield line((explain.title(result), "bold"))
    if result.reason is not None:
        yield line(("  " + tr("No step could run."), "bold red"))
        yield from explain.reason_lines(result)
    else:
        for step in result.steps:
            status = (explain.padded(tr(step.status), 7), _STYLES[step.status])
            remark = _earlier_cause(step) or _effort(step)
            yield line("  ", status, f" {step.step:2}  {step.title}", (remark, "dim"))
        first = next((step for step in result.steps if step.failures), None)
        for step in result.steps:
            in_full = step is first or step.status == "error"
            if step.failures and (in_full or step.has_own_mistake):
                explained = explain.failure_lines if in_full else explain.failure_in_brief
                yield line()
                yield line((explain.heading(step), _STYLES[step.status]))
                yield from explained(step.failures[0])
    if result.advice:
        yield line()
        yield from explain.advice_lines(result)
    yield line()
    if result.score is None:
        yield line((tr(explain.NO_SCORE), _STYLES["error"]))
    else:
        yield line((tr("Score:") + " ", "bold"), _score(result))


def _earlier_cause(step: StepResult) -> str:
    if step.blocked_by is not None:
        return " " + tr("(blocked by step {step})", step=step.blocked_by)
    if step.waits_for is not None:
        return " " + tr("(fix step {step} first)", step=step.waits_for)
    return ""


def _effort(step: StepResult) -> str:
    parts = [explain.inputs(step.examples)]
    if step.graph_runs:
        parts.append(tr("{count:,} on a graph", count=step.graph_runs))
    if step.histories:
        parts.append(tr("{count:,} from the state machine", count=step.histories))
    return f" ({', '.join(parts)})" if step.examples else ""


def _score(result: Result, width: int = 0) -> Span:
    return explain.score_text(result).rjust(width), "bold green" if result.passed else "bold red"


def _total(results: Sequence[Result]) -> str:
    if any(result.score is None for result in results):
        return tr("no score")
    return f"{total(r.score or 0 for r in results)}/{total(r.max_score for r in results)}"


def _class(results: Sequence[Result]) -> Iterator[Line]:
    name_width = min(_NAME_WIDTH, max(cell_len(one_line(r.submission)) for r in results))
    lab_width = max(len(result.lab or "-") for result in results)
    score_width = max(len(explain.score_text(result)) for result in results)
    steps_width = max(len(result.steps) for result in results)
    for result in results:
        padding = " " * (name_width - cell_len(one_line(result.submission)))
        yield line(
            f"{result.submission}{padding}  {result.lab or '-':{lab_width}}  ",
            _score(result, score_width),
            "  ",
            *map(_mark, result.steps),
            f"{' ' * (steps_width - len(result.steps))}  {note}" if (note := _note(result)) else "",
        )
    legend = [f"{mark} {status}" for status, mark in _MARKS.items()]
    if any(step.blocked_by for result in results for step in result.steps):
        legend.append("b blocked by an earlier step")
    yield line((", ".join(legend), "dim"))
    for summary in summarise(results):
        yield line()
        yield from _lab(summary)
    yield line()
    totals = f"{explain.counted(len(results), 'result')}: {sum(r.passed for r in results):,} passed"
    if empty := sum(not result.has_module for result in results):
        totals += f", {empty:,} with no module"
    if errors := sum(result.score is None for result in results):
        totals += f", {errors:,} with no score because a step could not be judged"
    yield line((totals + ".", "bold"))
    if not all(result.passed for result in results):
        yield line(
            "To see a failure in full, grade that submission alone or add --output FILE.html."
        )


def _mark(step: StepResult) -> Span:
    return ("b", "red") if step.blocked_by else (_MARKS[step.status], _STYLES[step.status])


def _note(result: Result) -> str:
    if result.reason is not None:
        return " ".join(result.reason.split())
    if (step := result.step_to_explain) is None:
        return ""
    return f"step {step.step}: {text_lines(step.failures[0].message.strip())[0]}"


def _lab(summary: LabSummary) -> Iterator[Line]:
    yield line((f"Lab {summary.lab}: ", "bold"), summary.scores)
    for rate in summary.steps:
        width = len(str(rate.graded))
        share = f"{rate.percent:3}%  {rate.passed:{width}}/{rate.graded}"
        yield line(f"  step {rate.step:<2} {share}  {rate.title}")
    if summary.mistakes:
        yield line()
        yield line(("  Commonest first mistakes", "bold"))
    for mistake in summary.mistakes:
        rows = [
            f"step {mistake.step}, {mistake.example.property}",
            mistake.problem,
        ]
        rows += [f"input: {mistake.input}"] if mistake.input else []
        yield from block(f"{mistake.count:,} x".rjust(8), "\n".join(rows))
    if summary.alike:
        yield line()
        yield line(("  The same code but for names and comments", "bold"))
        yield line((f"  {explain.ALIKE}", "dim"))
    for group in summary.alike:
        yield from block(f"{len(group):,} x".rjust(8), some_of(group))
