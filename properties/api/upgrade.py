"""`graphlaws upgrade`, for users' own test suites."""

from typing import Any, Unpack

from properties.api.audit import AuditOptions, asserted, searched
from properties.audit.core.results import AuditResult, FailOn
from properties.audit.targets import earlier, naming
from properties.errors import UsageError


class _UpgradeOptions(AuditOptions, total=False):
    since: str


def audit_upgrade(old: Any, new: Any = None, **options: Unpack[_UpgradeOptions]) -> AuditResult:
    """Find the threads that the `old` graph can leave at rest and the `new` one breaks.

    Both are graphs, or both are targets such as "agent.py:graph". With `since`, a revision of
    git's, give one target. The other options are those of `audit_graph`.
    """
    given: dict[str, Any] = dict(options)
    for unknown in given.keys() - _UpgradeOptions.__annotations__.keys():
        raise TypeError(f"An upgrade has no option {unknown!r}.")
    return of_two_versions(old, new, given)


def of_two_versions(old: Any, new: Any, given: dict[str, Any]) -> AuditResult:
    """An upgrade or a diff: of two graphs, two targets, or one target `since` a revision."""
    if (since := given.get("since")) is None and new is not None:
        return searched(new, old=old, **given)
    if since is None or new is not None or not isinstance(old, str):
        raise UsageError('Give an old and a new version, or a target with since="REVISION".')
    return searched(old, **given | {"since": earlier.commit(naming.find_one(old), since)})


def assert_upgradable(
    old: Any, new: Any = None, *, fail_on: FailOn = "warning", **options: Unpack[_UpgradeOptions]
) -> AuditResult:
    """Do as `audit_upgrade` does, and raise its report unless it passes."""
    __tracebackhide__ = True
    return asserted(lambda: audit_upgrade(old, new, **options), fail_on)
