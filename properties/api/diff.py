"""`graphlaws diff`, for users' own test suites."""

from typing import Any, Unpack

from properties.api.audit import AuditOptions, asserted
from properties.api.upgrade import of_two_versions
from properties.audit.core.results import AuditResult, FailOn


class _DiffOptions(AuditOptions, total=False):
    since: str


def diff_graphs(old: Any, new: Any = None, **options: Unpack[_DiffOptions]) -> AuditResult:
    """Find the cases on which the `old` graph and the `new` one behave differently.

    Both are graphs, or both are targets such as "agent.py:graph". With `since`, a revision of
    git's, give one target. The other options are those of `audit_graph`.
    """
    for unknown in options.keys() - _DiffOptions.__annotations__.keys():
        raise TypeError(f"A diff has no option {unknown!r}.")
    return of_two_versions(old, new, {**options, "diff": True})


def assert_equivalent(
    old: Any, new: Any = None, *, fail_on: FailOn = "warning", **options: Unpack[_DiffOptions]
) -> AuditResult:
    """Do as `diff_graphs` does, and raise its report unless it passes."""
    __tracebackhide__ = True
    return asserted(lambda: diff_graphs(old, new, **options), fail_on)
