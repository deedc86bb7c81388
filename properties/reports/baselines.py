"""The file of a baseline: each graph's known and fixed findings, with their cases."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from properties import files
from properties.audit import baseline
from properties.audit.core.results import UNRUN_CHANGE, AuditResult, Finding, Severity
from properties.audit.targets.naming import Target
from properties.decoding import read_text
from properties.errors import UsageError
from properties.reports import audit_json, views
from properties.reports.locking import locked

_FORMAT = 1
_SHARED = ("id", "law", "severity", "message", "node", "key", "nodes", "also", "case")
_A_LINE = re.compile(r"(?<=\.py):\d+")


@dataclass(kw_only=True)
class _Entry:
    """It has no line number and no seed. `why` is the team's, to say why it is accepted.

    The entry of a rule has cases that were `passing` when it was accepted.
    """

    id: str
    status: Literal["known", "mended"]
    why: str = ""
    law: str
    severity: Severity
    message: str = ""
    node: str | None = None
    key: str | None = None
    nodes: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    case: dict[str, Any] | None = None
    passing: tuple[dict[str, Any], ...] = ()


@dataclass
class _Document:
    format: int
    graphs: dict[str, list[_Entry]]
    unreached: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Baseline:
    """`unreached` has, for each graph, the nodes, tools and changes that a pass does not need.

    `_changes` has each entry that was updated since it was read, or None if it was dropped.
    """

    path: Path
    graphs: dict[str, list[_Entry]] = field(default_factory=dict)
    unreached: dict[str, list[str]] = field(default_factory=dict)
    _accepted: dict[str, list[str]] = field(default_factory=dict)
    _changes: dict[tuple[str, str], _Entry | None] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path, *, updating: bool) -> "Baseline":
        if not os.path.exists(path):  # noqa: PTH110 (it never raises)
            if not updating:
                raise UsageError(f"There is no baseline {path}. Write it with --update-baseline.")
            return cls(path)
        text = read_text(path)
        if updating and not text.strip():
            return cls(path)
        if re.search("^<{7} ", text, re.MULTILINE):
            raise UsageError(f"{path} has a merge conflict. Take either side, and update it.")
        with audit_json.reading(path, "a baseline"):
            document = audit_json.validated(path, json.loads(text), _Document, _FORMAT)
            for entry in (each for entries in document.graphs.values() for each in entries):
                for case in (entry.case, *entry.passing):
                    audit_json.check_case(path, case)
        return cls(path, document.graphs, document.unreached)

    def name_of(self, target: Target) -> str:
        """The same from any folder, and whether or not a langgraph.json leads to the graph."""
        if isinstance(target.module, str):
            return f"{target.module}:{target.attribute}"
        file = os.path.relpath(target.module, self.path.resolve().parent)
        return f"{Path(file).as_posix()}:{target.attribute}"

    def findings(self, graph: str) -> list[Finding]:
        """What an audit of the graph replays."""
        findings = []
        for entry in self.graphs.get(graph, ()):
            findings.append(Finding(**_shared(entry), known=entry.status == "known"))
            if entry.status == "known":
                passing = baseline.PassingCase(**_shared(entry))
                findings += [replace(passing, case=case) for case in entry.passing]
        return findings

    def update(self, graph: str, result: AuditResult) -> AuditResult:
        """Accept the result's findings, and give it as it then stands."""
        if result.finished and not result.interrupted:
            missed = _unreached(result, self.unreached.get(graph, ()))
            self._accepted[graph] = self.unreached[graph] = missed
            result = replace(result, accepted_unreached=tuple(missed))
            result = replace(result, obstacles=()) if result.is_conclusive("warning") else result
        before = {entry.id: entry for entry in self.graphs.get(graph, ())}
        whys = {entry.id: entry.why for entry in before.values()}
        findings = baseline.updated(list(map(_finding, before.values())), result)
        after = {finding.id: _entry(finding, whys.get(finding.id, "")) for finding in findings}
        for id in before.keys() | after.keys():
            if before.get(id) != after.get(id):
                self._changes[graph, id] = after.get(id)
        self.graphs[graph] = list(after.values())
        return baseline.accepted(result)

    def write(self) -> None:
        """Make the changes in the file as it is now, which another run may have updated too."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with locked(self.path):
                files.replace(self.path, self._merged().encode())
        except OSError as error:
            raise UsageError(f"Cannot write {self.path}: {error.strerror}.") from error
        self._changes.clear()

    def _merged(self) -> str:
        current = Baseline.read(self.path, updating=True)
        stored = current.graphs
        entries = {(graph, entry.id): entry for graph in stored for entry in stored[graph]}
        graphs = defaultdict(list)
        for (graph, _), entry in sorted((entries | self._changes).items()):
            if entry:
                graphs[graph].append(fields := asdict(entry))
                for optional in ("nodes", "passing"):
                    if not fields[optional]:
                        del fields[optional]
        document = {"format": _FORMAT, "graphs": dict(graphs)}
        listed = sorted((current.unreached | self._accepted).items())
        if unreached := {graph: names for graph, names in listed if names}:
            document["unreached"] = unreached
        return views.json_text(document)


def _unreached(result: AuditResult, accepted: Sequence[str]) -> list[str]:
    """Commands can share a file. An audit renews its nodes and tools, and a diff its changes."""
    changes = {name for name in accepted if name.startswith(UNRUN_CHANGE)}
    parts = {*result.nodes_not_reached, *result.tools_not_returned}
    if result.is_upgrade or result.is_diff:
        parts |= set(accepted) - changes
    if result.is_diff:
        changes = {line.name for line in result.changed_not_run}
    return sorted(parts | changes)


def _shared(source: _Entry | Finding) -> dict[str, Any]:
    return {name: getattr(source, name) for name in _SHARED}


def _finding(entry: _Entry) -> Finding:
    finding = Finding(**_shared(entry), known=entry.status == "known")
    return baseline.with_passing(finding, list(entry.passing))


def _entry(finding: Finding, why: str) -> _Entry:
    values = _shared(baseline.with_passing(finding, []))
    values["passing"] = tuple(baseline.passing_of(finding))
    values["message"] = _A_LINE.sub("", finding.message)
    return _Entry(**values, why=why, status="known" if finding.known else "mended")
