"""`graphlaws diff`."""

from typing import Annotated, Any

import typer

from properties.audit.targets import naming, settings
from properties.cli import audit_options
from properties.cli.audit_options import Subject
from properties.cli.upgrade import versions_named


@audit_options.taken_by
def diff(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="OLD NEW | [TARGET]",
            help="The two versions, named as for `audit`. With --since or --old-python, one.",
            show_default=False,
        ),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="REVISION", help="The commit to compare with.")
    ] = None,
    old_python: Annotated[
        str | None,
        typer.Option(
            metavar="PATH", help="The Python of another environment, for the old version."
        ),
    ] = None,
    **options: Any,
) -> None:
    """Show what a change does: the cases on which two versions of a graph behave differently."""
    project, named = settings.read(), targets or []
    versions: list[tuple[naming.Target, list[str], dict[str, str]]]
    if old_python is not None and since is None and len(named) < 2:
        graphs = naming.find(named[0]) if named else project.targets()
        versions = [(graph, [graph.name], {}) for graph in graphs]
    else:
        versions = versions_named(project, named, since)
    more = [] if old_python is None else ["--old-python", old_python]
    subjects = [
        Subject(graph, ["diff", *words, *more], {**old, "diff": True, "old_python": old_python})
        for graph, words, old in versions
    ]
    audit_options.run(project, subjects, **options)
