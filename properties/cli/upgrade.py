"""`graphlaws upgrade`."""

from typing import Annotated, Any

import typer

from properties.audit.targets import naming, settings
from properties.audit.targets.naming import Target
from properties.cli import audit_options
from properties.cli.audit_options import Subject
from properties.errors import UsageError


@audit_options.taken_by
def upgrade(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="OLD NEW | [TARGET]",
            help="The two versions, named as for `audit`. With --since, only the new one.",
            show_default=False,
        ),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="REVISION", help="The commit that is deployed now.")
    ] = None,
    **options: Any,
) -> None:
    """Find the waiting and finished threads that a new version of a graph would break."""
    project = settings.read()
    versions = versions_named(project, targets or [], since)
    subjects = [Subject(graph, ["upgrade", *words], old) for graph, words, old in versions]
    audit_options.run(project, subjects, **options)


def versions_named(
    project: settings.Settings, named: list[str], since: str | None
) -> list[tuple[Target, list[str], dict[str, str]]]:
    """Each new version, with the command's words for it and the option that names the old one."""
    from properties.audit.targets import earlier

    versions: list[tuple[Target, list[str], dict[str, str]]] = []
    if since is None and len(named) == 2:
        for old, new in _paired(*named):
            versions.append((new, [old.name, new.name], {"old": old.name}))
    elif since is not None and len(named) < 2:
        for new in naming.find(named[0]) if named else project.targets():
            commit = earlier.commit(new, since)
            versions.append((new, [new.name, "--since", commit[:12]], {"since": commit}))
    else:
        raise UsageError("Give OLD and NEW, or else one TARGET with --since REVISION.")
    return versions


def _paired(old: str, new: str) -> list[tuple[Target, Target]]:
    """The graphs of two langgraph.json files go by their names. One that is new has no threads."""
    olds, news = naming.find(old), naming.find(new)
    if len(olds) == len(news) == 1:
        return [(olds[0], news[0])]
    pairs = [(a, b) for b in news for a in olds if _own_name(a) == _own_name(b)]
    if not pairs:
        raise UsageError(f"{old} and {new} have no graph of the same name. Name one of each.")
    return pairs


def _own_name(target: Target) -> str:
    return target.name.rpartition(":")[2]
