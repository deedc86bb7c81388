"""A lab is named by a command's first argument, or by --lab."""

from typing import Annotated

import typer

from properties.errors import UsageError

LabArgument = Annotated[
    str | None, typer.Argument(metavar="LAB", help="A lab's id, or the FILE.py of your own.")
]
LabOption = Annotated[
    str | None, typer.Option("--lab", metavar="FILE.py", help="The lab, in place of LAB.")
]


def lab_first(option: str | None, *arguments: str | None) -> tuple[str, list[str | None]]:
    """The lab, and the other arguments. With --lab, a LAB beside it has to be that lab's id."""
    first, *rest = arguments
    if option is None:
        if first is None:
            raise UsageError("Name a lab: its id, or a FILE.py. `graphlaws labs` lists the ids.")
        return first, rest
    if arguments[-1] is None:
        return option, list(arguments[:-1])
    from properties.grading.registry import find_lab

    if first != (id := find_lab(option).id):
        raise UsageError(f"{option} is the lab {id}, not {first}. Name it once.")
    return option, rest
