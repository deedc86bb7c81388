"""`graphlaws diff`, for users' own test suites."""

import os
from os import PathLike
from typing import Any, Unpack

from properties.api.audit import AuditOptions, asserted, searched
from properties.api.upgrade import of_two_versions
from properties.audit.core.results import AuditResult, FailOn
from properties.errors import UsageError


class _DiffOptions(AuditOptions, total=False):
    since: str
    old_python: str | PathLike[str]


def diff_graphs(old: Any, new: Any = None, **options: Unpack[_DiffOptions]) -> AuditResult:
    """Find the cases on which the `old` graph and the `new` one behave differently.

    Both are graphs, or both are targets such as "agent.py:graph". With `since`, a revision of
    git's, give one target. So too with `old_python`, the interpreter of the environment to
    compare with. The other options are those of `audit_graph`.
    """
    for unknown in options.keys() - _DiffOptions.__annotations__.keys():
        raise TypeError(f"A diff has no option {unknown!r}.")
    given: dict[str, Any] = {**options, "diff": True}
    if (python := given.get("old_python")) is not None:
        if not isinstance(old, str):
            raise UsageError('With old_python, give a target such as "agent.py:graph".')
        given["old_python"] = os.fspath(python)
        if new is None and given.get("since") is None:
            return searched(old, **given)
    return of_two_versions(old, new, given)


def assert_equivalent(
    old: Any, new: Any = None, *, fail_on: FailOn = "warning", **options: Unpack[_DiffOptions]
) -> AuditResult:
    """Do as `diff_graphs` does, and raise its report unless it passes."""
    __tracebackhide__ = True
    return asserted(lambda: diff_graphs(old, new, **options), fail_on)
