"""A lab is named by a command's first argument, or by --lab. Its language is --lang."""

from pathlib import Path
from typing import Annotated

import typer

from properties.errors import UsageError
from properties.language import Language

LabArgument = Annotated[
    str | None, typer.Argument(metavar="LAB", help="A lab's id, or the FILE.py of your own.")
]
LabOption = Annotated[
    str | None, typer.Option("--lab", metavar="FILE.py", help="The lab, in place of LAB.")
]
ReferenceOption = Annotated[
    Path | None,
    typer.Option(metavar="SOLUTION.py", help="Make the lab from this solution, with no spec."),
]
LanguageOption = Annotated[
    Language | None,
    typer.Option(help="The language of what learners read.", show_default="the locale's"),
]


def refuse_two_labs(reference: Path | None, *others: str | None) -> None:
    if reference and (named := next(filter(None, others), None)):
        raise UsageError(f"--reference makes the lab, so {named} is one too many. Name one lab.")


def lab_first(
    option: str | None, *arguments: str | None, function_next: bool = False
) -> tuple[str, list[str | None]]:
    """The lab, and the other arguments. With --lab, a LAB beside it has to be that lab's id.

    Where there is room for either, the id is LAB only if it cannot be the next argument: a folder
    may have that name, but a function only if the lab has one.
    """
    first, *rest = arguments
    if option is None:
        if first is None:
            raise UsageError("Name a lab: its id, or a FILE.py. `graphlaws labs` lists the ids.")
        return first, rest
    from properties.grading.registry import find_lab

    lab = find_lab(option)
    named_twice = function_next and first == lab.id and first not in lab.oracles
    if arguments[-1] is None and not named_twice:
        return option, list(arguments[:-1])
    if first != lab.id:
        raise UsageError(f"{option} is the lab {lab.id}, not {first}. Name it once.")
    return option, rest
