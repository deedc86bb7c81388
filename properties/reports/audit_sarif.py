"""Audit results as SARIF 2.1.0, which code scanning reads."""

import hashlib
import linecache
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from properties.audit.core.results import AuditResult, FailOn, Finding, Severity
from properties.reports import views
from properties.safe_values import printable
from properties.version import __version__

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {"fault": "error", "warning": "warning", "note": "note"}


def render(results: Sequence[AuditResult], fail_on: FailOn) -> str:
    """A note that only describes the graph is no alert, so it is left out."""
    found = [(r, each) for r in results for each in r.findings if r.laws.get(each.law) != "note"]
    laws = {each.law: result.laws.get(each.law, each.severity) for result, each in found}
    findings = [finding for _, finding in found]
    rules = [_rule(law, laws[law], findings) for law in sorted(laws)]
    root = _repository()
    # Findings that are missing from such a run are not thereby fixed.
    partial = [each for each in results if each.interrupted or not each.is_conclusive(fail_on)]
    run = {
        "tool": {"driver": {"name": "graphlaws", "version": __version__, "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": not partial,
                "toolExecutionNotifications": list(map(_notification, partial)),
            }
        ],
        "results": [_result(result, each, root) for result, each in found],
    }
    return views.json_text({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(law: str, severity: Severity, findings: Sequence[Finding]) -> dict[str, Any]:
    """GitHub requires both descriptions and the help, and takes no empty text for any."""
    hints = dict.fromkeys(finding.hint for finding in findings if finding.law == law)
    description = (
        f"The graph breaks the law {law}, which graphlaws checks by running it on generated "
        "inputs, replies and failures. Each alert has the smallest case that was found."
    )
    how = "To see a whole case, run the command after Reproduce in the alert."
    return {
        "id": law,
        "shortDescription": _message(f"The graph breaks the law {law}."),
        "fullDescription": _message(description),
        "help": _message("\n".join([*filter(None, hints), how])),
        "defaultConfiguration": {"level": _LEVELS[severity]},
    }


def _result(result: AuditResult, finding: Finding, root: Path) -> dict[str, Any]:
    place = _place(finding.location, result.graph, root)
    # The graph's own name, so that how its file is spelt on the command line has no say.
    graph = result.graph.rpartition(":")[2]
    fingerprint = hashlib.sha256(ascii((graph, finding.id)).encode()).hexdigest()[:32]
    node = [{"fullyQualifiedName": f"{graph}/{finding.node}"}] if finding.node else []
    shown = f"Input: {views.show_value(finding.input)}" if finding.input is not None else ""
    again = f"Reproduce: {finding.reproduce}" if finding.reproduce else ""
    what = f"Accepted in the baseline: {finding.message}" if finding.known else finding.message
    return {
        "ruleId": finding.law,
        # GitHub ignores a suppression, and would fail a pull request for an error.
        "level": "note" if finding.known else _LEVELS[finding.severity],
        "message": _message("\n".join(filter(None, [what, finding.hint, shown, again]))),
        "locations": [{"physicalLocation": place, "logicalLocations": node}],
        # GitHub reads this one name alone.
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
        "suppressions": [{"kind": "external", "justification": "In the baseline."}] * finding.known,
        "properties": {"id": finding.id, "graph": result.graph},
    }


def _place(location: str, graph: str, root: Path) -> dict[str, Any]:
    """Code scanning refuses a result with no file, so one with no line gets the graph's file."""
    file, _, line = location.rpartition(":")
    if not (line.isdecimal() and file):
        file, line = graph.rpartition(":")[0], "1"
        file = file if os.path.isfile(file) else f"{file.replace('.', '/')}.py"  # noqa: PTH113
    path = Path(file).resolve()
    if path.is_relative_to(root):
        uri = quote(os.fsencode(path.relative_to(root).as_posix()))
        artifact = {"uri": uri, "uriBaseId": "%SRCROOT%"}
    else:
        artifact = {"uri": path.as_uri()}
    number = max(int(line), 1)
    end = len(linecache.getline(str(path), number).rstrip()) + 1
    region = {"startLine": number, "startColumn": 1, "endLine": number, "endColumn": end}
    return {"artifactLocation": artifact, "region": region}


def _repository() -> Path:
    here = Path.cwd().resolve()
    return next((each for each in (here, *here.parents) if (each / ".git").exists()), here)


def _notification(result: AuditResult) -> dict[str, Any]:
    words = " ".join([f"The audit of {result.graph} did not see enough.", *result.obstacles])
    return {"level": "error", "message": _message(words)}


def _message(text: str) -> dict[str, str]:
    """In SARIF, braces make a placeholder and brackets make a link."""
    text = re.sub(r"[{}]", r"\g<0>\g<0>", printable(text))
    return {"text": re.sub(r"(\\*)([\[\]])", r"\1\1\\\2", text)}
