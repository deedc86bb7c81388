"""`graphlaws replay`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from properties.audit.core.options import Options
from properties.audit.targets import naming, settings
from properties.cli import auditing, output
from properties.errors import UsageError


def replay(
    report: Annotated[
        Path, typer.Argument(metavar="REPORT.json", help="The JSON report of an audit.")
    ],
    target: Annotated[
        str | None, typer.Option("--target", metavar="TARGET", help="Replay on another graph.")
    ] = None,
    pdb: Annotated[bool, typer.Option("--pdb", help="Open the debugger at each failure.")] = False,
    format: auditing.Format = None,
    outputs: auditing.Outputs = None,
) -> None:
    """Run the case of each finding in a report once more, and say which still fail."""
    from properties.audit.targets.batch import audit_of
    from properties.reports import audit_json

    destinations = output.choose(format, outputs or [], settings.FORMATS)
    results, fail_on = audit_json.read_cases(report)
    if target and len(results) > 1:
        names = ", ".join(result.graph for result in results)
        raise UsageError(f"--target takes a report with one graph's findings. This has {names}.")
    audits = [
        audit_of(
            naming.find_one(target or each.graph), Options.to_replay(each, pdb=pdb), each.findings
        )
        for each in results
    ]
    command = ["graphlaws", "replay", str(report), *(["--target", target] if target else [])]
    auditing.carry_out(
        audits, destinations, fail_on, [report], shlex.join(command), jobs=1, verbose=True
    )
