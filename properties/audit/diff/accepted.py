"""Which changes a baseline's differences stand for."""

from collections.abc import Sequence
from dataclasses import replace

from properties.audit.core.results import Finding
from properties.audit.diff.changes import Change, Changes

_CHANGES = "changes"


class Accepted:
    """A finding's case lists the changes that there were when it was found.

    Once a value differs from the old version's, a comparison cannot show that a later edit acts on
    it too. So an accepted finding stands for those changes, and for no other.
    """

    def __init__(self, findings: Sequence[Finding]) -> None:
        self._changes: dict[str, list[str]] = {
            finding.id: finding.case.get(_CHANGES, [])
            for finding in findings
            if finding.known and finding.case
        }

    def came_later(self, finding_ids: Sequence[str], changes: Sequence[Change]) -> list[Change]:
        """Those of the changes that were made since one of these findings was accepted."""
        lists = [self._changes[id] for id in finding_ids if id in self._changes]
        return [change for change in changes if any(change.id not in ids for ids in lists)]

    def stamped(self, finding: Finding, changes: Changes) -> Finding:
        """The finding, with the changes that it stands for."""
        if finding.case is None:
            return finding
        ids = self._changes.get(finding.id) or sorted({change.id for change in changes.all})
        return replace(finding, case={**finding.case, _CHANGES: ids})
