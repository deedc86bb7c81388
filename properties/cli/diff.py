"""`graphlaws diff`."""

from typing import Annotated, Any

import typer

from properties.cli import audit_options, settings
from properties.cli.audit_options import Subject
from properties.cli.upgrade import versions_named


@audit_options.taken_by
def diff(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="OLD NEW | [TARGET]",
            help="The two versions, named as for `audit`. With --since, only the new one.",
            show_default=False,
        ),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="REVISION", help="The commit to compare with.")
    ] = None,
    **options: Any,
) -> None:
    """Show what a change does: the cases on which two versions of a graph behave differently."""
    project = settings.read()
    subjects = [
        Subject(graph, ["diff", *words], {**old, "diff": True})
        for graph, words, old in versions_named(project, targets or [], since)
    ]
    audit_options.run(project, subjects, **options)
