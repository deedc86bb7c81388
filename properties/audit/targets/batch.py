"""Audit each target in a worker of its own, so that nothing it does can take the command down."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from properties.audit import baseline, masking
from properties.audit.core import trouble
from properties.audit.core.options import Options
from properties.audit.core.results import AuditResult, Finding, Skip, finding_id
from properties.audit.secrets import hidden
from properties.audit.source import innermost
from properties.audit.targets.earlier import Earlier, Sources
from properties.audit.targets.naming import Target
from properties.audit.targets.status import Status
from properties.errors import UsageError
from properties.isolation.cores import available_cores
from properties.isolation.jobs import MEGABYTE, Accident, Bug, Job, Outcome
from properties.isolation.pool import Pool
from properties.safe_values import jsonable

_MEMORY = 4096 * MEGABYTE
# These set up Python, coverage.py or tracing. A graph may well have a COVERAGE_LIMIT of its own.
_WORKERS_OWN = re.compile(
    r"PYTHON[A-Z]+$|COVERAGE_(PROCESS_\w+|FILE|RCFILE)$|LANG(SMITH|CHAIN)_TRACING"
)


class Audit(NamedTuple):
    """One graph's audit, or the replay of some of its findings."""

    target: Target
    options: Options
    replaying: Sequence[Finding] = ()


class Task(NamedTuple):
    """An audit, with the folder and the environment in which a worker does it.

    An upgrade also has its `earlier` version.
    """

    audit: Audit
    status: Status
    folder: Path
    variables: dict[str, str]
    earlier: Earlier | None = None


def audit_of(target: Target, options: Options, findings: Sequence[Finding]) -> Audit:
    """With what the target's langgraph.json says."""
    served = options.served or target.served
    options = replace(options, served=served, store_index=target.store_index, server=target.server)
    return Audit(target, options, findings)


def audit_each(
    audits: Sequence[Audit], statuses: Sequence[Status], jobs: int | None, stack: ExitStack
) -> Iterator[tuple[str, AuditResult | UsageError]]:
    """Each target's name with its result or why it has none, as they finish.

    `stack` ends the workers.
    """
    tasks, sources = [], Sources(stack)
    for audit, status in zip(audits, statuses, strict=True):
        target, options, _ = audit
        try:
            earlier = sources.earlier(target, options)
            audit = audit._replace(options=sources.with_threads(options))
        except UsageError as error:
            yield target.name, error
        else:
            tasks.append(Task(audit, status, Path.cwd(), _variables(target, options), earlier))
    if not tasks:
        return
    cores = jobs or available_cores()
    work = "properties.audit.targets.worker"
    todo = [Job(f"{work}:run", task, task.audit.options.timeout, memory=_MEMORY) for task in tasks]
    # LangGraph reads these as it is imported, which is before any worker starts.
    early = {
        k: v for task in tasks for k, v in task.variables.items() if k.startswith("LANGGRAPH_")
    }
    pool = Pool(min(len(todo), cores), preload=[work], variables=early)
    for job, outcome in stack.enter_context(pool).run(todo):
        target, options, _ = job.argument.audit
        result = result_from(target.name, options, outcome)
        variables = _environment(target)
        if isinstance(result, UsageError):
            yield target.name, UsageError(masking.without_withheld(str(result), variables))
        else:
            yield target.name, masking.without_withheld(result, variables)


def unfinished(audit: Audit) -> AuditResult:
    """What stands in a report for a graph whose audit never ended. It is not a pass."""
    reason = "Interrupted: the run ended before this graph was audited."
    return replace(_cut_short(audit.target.name, audit.options, reason), interrupted=True)


def _environment(target: Target) -> dict[str, str]:
    """As in LangGraph's server, the `env` of a langgraph.json wins over the shell."""
    return {**os.environ, **target.variables}


def _variables(target: Target, options: Options) -> dict[str, str]:
    """The caller's settings. Secrets are of use only with the network, so they go only with it."""
    return {
        name: value if options.allow_network else hidden(name, value)
        for name, value in _environment(target).items()
        if not _WORKERS_OWN.match(name)
    }


def result_from(name: str, options: Options, outcome: Outcome) -> AuditResult | UsageError:
    """What came of the process that audited the graph `name`."""
    if isinstance(outcome, Bug):
        return UsageError(masking.masked(f"The audit of {name} went wrong.\n{outcome.traceback}"))
    if not isinstance(outcome, Accident):
        value: AuditResult | UsageError = outcome.value
        return value
    if _struck_our_own_work(outcome):
        return trouble.stopped(outcome.what, outcome.stack)
    location = innermost(outcome.stack)
    if outcome.note is None:
        at = f", at {location}" if location else ""
        return UsageError(f"{name} does not load: it {outcome.what}{at}.")
    reason = f"The audit was cut short, because the graph {outcome.what}."
    if options.is_upgrade or options.diff:  # it may be either version, and with any thread
        return _cut_short(name, options, reason)
    origin = options.origin_of(outcome.note.get("origins", ()))
    case = {part: held for part, held in outcome.note.items() if part != trouble.BETWEEN_RUNS}
    finding = Finding(
        id=finding_id("completes", ("process",)),
        law="completes",
        severity="fault",
        message=f"The graph {outcome.what}.",
        input=None if origin else case["decisions"]["turn 0/input"],
        case=None if origin else case,
        origin=origin,
        hint="Let every node return, or raise an ordinary exception.",
        location=location or name,
        reproduce=masking.masked(options.reproduce),
    )
    return baseline.compared(_cut_short(name, options, reason, finding), options.known)


def _struck_our_own_work(accident: Accident) -> bool:
    """What a run has printed or written may be noticed only once it is over."""
    note = accident.note or {}
    if trouble.BETWEEN_RUNS in note:
        return accident.kind not in ("flood", "disk") or len(note) == 1
    return accident.kind in ("loop", "wait") and trouble.is_at_work(accident.stack)


def _cut_short(name: str, options: Options, reason: str, *findings: Finding) -> AuditResult:
    return AuditResult(
        graph=name,
        seed=options.seed,
        examples=len(findings),
        completed=0,
        findings=findings,
        skipped=(Skip("completes", reason),),
        obstacles=(reason,),
        laws={"completes": "fault"},
        options=masking.masked(jsonable(options.recorded(), whole=True)),
    )
