"""`graphlaws audit`."""

from typing import Annotated, Any

import typer

from properties.audit.targets import naming, settings
from properties.cli import audit_options, streams
from properties.cli.audit_options import Subject


@audit_options.taken_by
def audit(
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[TARGET]",
            help="file.py:name, package.module:name or langgraph.json.",
            show_default="those in pyproject.toml, else ./langgraph.json",
        ),
    ] = None,
    **options: Any,
) -> None:
    """Run a graph on generated inputs and model replies, and report the laws that it breaks.

    Each option can also be set in pyproject.toml, in the table tool.graphlaws.
    """
    project = settings.read()
    graphs = project.targets() if target is None else naming.find(target)
    for line in dict.fromkeys(line for graph in graphs for line in graph.skipped):
        streams.complain(line)
    audit_options.run(project, [Subject(each, ["audit", each.name]) for each in graphs], **options)
