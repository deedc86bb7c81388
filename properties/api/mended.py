"""What the tests of `graphlaws write-test` call."""

import contextlib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from properties.api import running
from properties.api.audit import CaseOptions, as_options
from properties.audit.core.options import Options
from properties.audit.core.results import Finding
from properties.reports import audit_json, audits


def assert_mended(
    graph: Any,
    finding: Mapping[str, Any],
    *,
    folder: str | PathLike[str] = ".",
    **options: Unpack[CaseOptions],
) -> None:
    """Replay one finding, as a JSON report has it, and raise unless its case passes.

    `graph` is a graph, or a target such as "agent.py:graph", which is loaded as the command loads
    it: in a process of its own. Paths start at `folder`.
    """
    __tracebackhide__ = True
    with audit_json.reading("The second argument", "a finding"):
        case = audit_json.validated("The finding", {"message": "", **finding}, Finding, 1)
        audit_json.check_case("The case", case.case)
    given = as_options(**options)
    old = given.pop("old", None)
    how = Options(others=finding.get("others", ()), **given)
    with contextlib.chdir(Path(folder)):
        result = running.result_of(running.name_of(graph), graph, how, [case], old)
    # Whatever its severity, and also if the case no longer fits: a test must be able to fail.
    if result.findings or [each.outcome for each in result.replayed] != ["passes"]:
        raise AssertionError(audits.render("text", [result], "warning", "", verbose=True))
