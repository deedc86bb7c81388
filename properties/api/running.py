"""Carry out an audit for Python: a graph in a confined fork, and a target in a worker."""

import contextlib
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from properties.audit import source
from properties.audit.core.budget import Budget
from properties.audit.core.options import Options
from properties.audit.core.results import AuditResult, Finding
from properties.audit.generate import offering
from properties.audit.targets import batch, naming, worker
from properties.audit.targets.diffing import diff_target
from properties.audit.targets.earlier import Sources
from properties.audit.targets.harness import audit_target
from properties.audit.targets.loading import Loaded, prepared
from properties.audit.targets.status import Status
from properties.audit.targets.upgrading import upgrade_target
from properties.errors import UsageError
from properties.isolation import forked, processes
from properties.isolation.mailbox import Mailbox


def result_of(
    name: str, graph: Any, options: Options, cases: Sequence[Finding] = (), old: Any = None
) -> AuditResult:
    """With `cases` it is a replay. `old` is the earlier version, in place of the options' own."""
    if old is not None:
        options = replace(options, old=name_of(old), since=None)
    if isinstance(graph, str) and isinstance(old, str | None):
        return _in_a_worker(graph, options, cases)
    with contextlib.ExitStack() as stack:
        options = Sources(stack).with_threads(options)
        if options.is_upgrade or options.diff:
            return _of_two_versions(name, old, graph, options, cases)
        load = _loader(graph)
        result = _confined(name, options, lambda: audit_target(name, load, options, cases))
    return replace(result, live_options=options.live())


def name_of(graph: Any) -> str:
    own = graph if isinstance(graph, str) else getattr(graph, "__name__", None)
    return own or getattr(graph, "name", None) or "graph"


def _confined(name: str, options: Options, audit: Callable[[], AuditResult]) -> AuditResult:
    """Without a fork, the stand-ins alone protect the calling program."""
    if not processes.can_fork() or (options.allow_writes and options.allow_network):
        return audit()

    def work(mailbox: Mailbox) -> AuditResult:
        worker.confine(options, mailbox.work, [mailbox.folder])
        return audit()

    keeping = {"keep_files": options.allow_writes, "keep_connections": options.allow_network}
    result = batch.result_from(name, options, forked.call(work, options.timeout, **keeping))
    if isinstance(result, BaseException):
        raise result
    return result


def _in_a_worker(spec: str, options: Options, cases: Sequence[Finding]) -> AuditResult:
    if options.rule_functions:
        raise UsageError("With a target, give rules as the files that hold them.")
    if callable(options.setup):
        raise UsageError('With a target, give setup as "FILE.py:FUNCTION".')
    if options.strategy is not None:
        raise UsageError("With a target, give inputs as a list. A strategy cannot reach it.")
    options = replace(options, values=offering.as_lists(options.values, options.seed))
    audit = batch.audit_of(naming.find_one(spec), options, cases)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="graphlaws-")))
        [(_, outcome)] = batch.audit_each([audit], [Status(folder, 0)], 1, stack)
    if isinstance(outcome, UsageError):
        raise outcome
    return outcome


def _of_two_versions(
    name: str, old: Any, new: Any, options: Options, cases: Sequence[Finding]
) -> AuditResult:
    if isinstance(old, str | None) or isinstance(new, str):
        command = "A diff" if options.diff else "An upgrade"
        raise UsageError(
            f'{command} takes an old and a new graph, or else targets such as "agent.py:graph".'
        )
    if not processes.can_fork():
        raise UsageError('This system cannot fork. Give targets, such as "agent.py:graph".')
    load_old, load_new, no_inputs = _loader(old), _loader(new), options.without_inputs()
    # Only the side that leads the search reads real inputs.
    of_old, of_new = (no_inputs, options) if options.diff else (options, no_inputs)
    arguments = (
        name,
        lambda on_unknown: prepared(name_of(old), load_old, of_old, None, on_unknown),
        lambda on_unknown: prepared(name, load_new, of_new, None, on_unknown),
        cases,
        Budget(options.max_time),
    )
    compare = diff_target if options.diff else upgrade_target
    return _confined(name, options, lambda: compare(*arguments))


def _loader(graph: Any) -> Callable[[], Loaded]:
    home = source.called_from()
    return lambda: Loaded(graph, home=home)
