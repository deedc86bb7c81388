"""Audit each target in a worker of its own, so that nothing it does can take the command down."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from properties.audit.core.law import LAWS
from properties.audit.core.options import Options
from properties.audit.core.results import AuditResult, Finding, Skip
from properties.audit.source import innermost
from properties.audit.targets.naming import Target
from properties.errors import UsageError
from properties.isolation.jobs import MEGABYTE, Accident, Bug, Job, Outcome
from properties.isolation.pool import Pool, available_cores

_MEMORY = 4096 * MEGABYTE
_SECRET = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD)$")
_WORKERS_OWN = re.compile(r"PYTHON|COVERAGE|LANG(SMITH|CHAIN)_TRACING")


def audit_each(
    targets: Sequence[Target], options: Options, stack: ExitStack
) -> Iterator[tuple[str, AuditResult | UsageError]]:
    """Each target's name with its result or why it has none, as they finish.

    `options.reproduce` holds the command's arguments but the target. `stack` ends the workers.
    """
    jobs = [_job(target, options) for target in targets]
    pool = Pool(min(len(jobs), available_cores()), preload=["properties.audit.targets.worker"])
    for job, outcome in stack.enter_context(pool).run(jobs):
        yield job.argument[0].name, _result(job, outcome)


def unfinished(target: Target, options: Options) -> AuditResult:
    """What stands in a report for a graph whose audit never ended. It is not a pass."""
    reason = "Interrupted: the run ended before this graph was audited."
    return AuditResult(
        graph=target.name,
        seed=options.seed,
        examples=0,
        completed=0,
        findings=(),
        skipped=tuple(Skip(law, reason) for law in LAWS),
    )


def _job(target: Target, options: Options) -> Job:
    command = f"graphlaws audit {shlex.quote(target.name)} {options.reproduce}"
    own = replace(options, served=target.served, reproduce=command)
    task = (target, own, Path.cwd(), _variables(target, options))
    return Job("properties.audit.targets.worker:run", task, options.timeout, memory=_MEMORY)


def _variables(target: Target, options: Options) -> dict[str, str]:
    """The caller's settings. Secrets are of use only with the network, so they go only with it."""
    return {
        name: "placeholder" if _SECRET.search(name) and not options.allow_network else value
        for name, value in {**target.variables, **os.environ}.items()
        if not _WORKERS_OWN.match(name)
    }


def _result(job: Job, outcome: Outcome) -> AuditResult | UsageError:
    target, options, *_ = job.argument
    if isinstance(outcome, Bug):
        return UsageError(f"The audit of {target.name} went wrong.\n{outcome.traceback}")
    if not isinstance(outcome, Accident):
        value: AuditResult | UsageError = outcome.value
        return value
    location = innermost(outcome.stack)
    if outcome.note is None:
        at = f", at {location}" if location else ""
        return UsageError(f"{target.name} does not load: it {outcome.what}{at}.")
    finding = Finding(
        law="completes",
        severity="fault",
        message=f"The graph {outcome.what}.",
        input=outcome.note["input"],
        hint="Let every node return, or raise an ordinary exception.",
        location=location or target.name,
        reproduce=options.reproduce,
    )
    reason = f"The audit was cut short, because the graph {outcome.what}."
    return AuditResult(
        graph=target.name,
        seed=options.seed,
        examples=1,
        completed=0,
        findings=(finding,),
        skipped=tuple(Skip(law, reason) for law in LAWS if law != finding.law),
    )
