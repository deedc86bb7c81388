"""What `audit`, `upgrade` and `replay` share: run the audits, write the report, and exit."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from properties.audit.core.results import AuditResult, FailOn
from properties.audit.targets.settings import FormatName
from properties.audit.targets.status import Status
from properties.cli import output, progress
from properties.cli.invocation import Invocation
from properties.errors import UsageError
from properties.isolation.console import Relay
from properties.isolation.scratch import scratch_folder

if TYPE_CHECKING:
    from properties.audit.targets.batch import Audit
    from properties.reports.baselines import Baseline

Format = Annotated[
    FormatName | None,
    typer.Option(help="The format of stdout, or of the --output files."),
]
Outputs = Annotated[
    list[Path] | None,
    typer.Option("--output", metavar="FILE", help="Write a report here. Can be repeated."),
]


def carry_out(
    audits: Sequence["Audit"],
    destinations: output.Destinations,
    fail_on: FailOn,
    read: Sequence[Path],
    replay: str,
    *,
    jobs: int | None = None,
    verbose: bool = False,
    to_update: Mapping[str, tuple["Baseline", str]] | None = None,
) -> NoReturn:
    """`read` are the files that the command has read, which no report may replace.

    `replay` is the command that replays the findings. `to_update` has, by target, the baseline
    that is to accept its findings, and the graph's name there.
    """
    from properties.audit.targets import batch, naming
    from properties.cli.protection import protect_graphs
    from properties.reports import audits as reports
    from properties.reports import views

    olds = [naming.find_one(each.options.old) for each in audits if each.options.old]
    protect_graphs(destinations.files, [*olds, *(each.target for each in audits)], read)
    done: dict[str, AuditResult | UsageError] = {}

    def work(stack: ExitStack) -> None:
        folder = stack.enter_context(scratch_folder())
        statuses = {each.target.name: Status(folder, n) for n, each in enumerate(audits)}
        invocation.wind_down = Status(folder, 0).cancel_all
        shown = audits
        if any(audit.replaying for audit in audits):
            # Prints go to stderr, which leaves stdout to the report.
            stack.enter_context(Relay(folder, sys.stderr).pumping())
            shown = [a._replace(options=replace(a.options, console=str(folder))) for a in audits]
        else:
            stack.enter_context(
                progress.shown(
                    lambda: {k: v.latest() for k, v in statuses.items() if k not in done}
                )
            )
        for name, outcome in batch.audit_each(shown, list(statuses.values()), jobs, stack):
            done[name] = outcome

    with Invocation() as invocation:
        invocation.work(work)
        if to_update and not invocation.interrupted:
            _update(to_update, done, invocation)
        outcomes = [done.get(each.target.name) or batch.unfinished(each) for each in audits]
        results = [each for each in outcomes if isinstance(each, AuditResult)]
        for error in (each for each in outcomes if isinstance(each, UsageError)):
            invocation.fail(error)
        if any(isinstance(each, AuditResult) for each in done.values()):
            destinations.deliver(
                invocation,
                lambda name: reports.render(name, results, fail_on, replay, verbose=verbose),
                lambda console: views.print_lines(
                    reports.text(results, fail_on, replay, verbose=verbose), console
                ),
            )
        else:
            destinations.withhold(invocation)
    failed = [each for each in results if not each.passed(fail_on)]
    only_unfit = all(each.replayed and not each.failures(fail_on) for each in failed)
    raise typer.Exit(invocation.exit_code(0 if not failed else 2 if only_unfit else 1))


def _update(
    baselines: Mapping[str, tuple["Baseline", str]],
    done: dict[str, AuditResult | UsageError],
    invocation: Invocation,
) -> None:
    """A finding counts as known only once the file says so."""
    for target, (baseline, name) in baselines.items():
        if isinstance(result := done.get(target), AuditResult):
            with output.attempt(invocation, baseline.path):
                accepted = baseline.update(name, result)
                baseline.write()
                done[target] = accepted
