"""Audit targets so that those that are done survive whatever stops the rest."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from properties.audit.batch import _job, _result
from properties.audit.laws import LAWS
from properties.audit.options import Options
from properties.audit.results import AuditResult, Skip
from properties.audit.targets import Target
from properties.engine.pool import Pool, available_cores
from properties.errors import UsageError


def audit_each(
    targets: Sequence[Target], options: Options, stack: ExitStack
) -> Iterator[tuple[str, AuditResult | UsageError]]:
    """Each target's name with its result or why it has none, as they finish.

    `options.reproduce` holds the command's arguments but the target. `stack` ends the workers.
    """
    jobs = [_job(target, options) for target in targets]
    pool = Pool(min(len(jobs), available_cores()), preload=["properties.audit.job"])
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
