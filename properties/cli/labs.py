"""`graphlaws labs` and `graphlaws init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from properties.cli.lab_argument import (
    LabArgument,
    LabOption,
    LanguageOption,
    ReferenceOption,
    lab_first,
    refuse_two_labs,
)
from properties.language import speaking, tr
from properties.safe_values import printable


def labs(lab: LabArgument = None, file: LabOption = None, lang: LanguageOption = None) -> None:
    """List the labs, or one lab's steps with the names they need and what is checked."""
    with speaking(lang):
        lines = _all_labs() if lab is None and file is None else _steps(lab_first(file, lab)[0])
    print(printable("\n".join(lines)))


def _all_labs() -> list[str]:
    from properties.grading.registry import LABS

    lines = []
    for lab in LABS.values():
        steps = tr("{count} steps", count=len(lab.steps))
        lines.append(f"{lab.id:8} {steps}  {tr(lab.title)}")
    return [
        *lines,
        "",
        tr("For one lab's steps: graphlaws labs ID"),
        tr("To start on one: graphlaws init ID FOLDER"),
    ]


def _steps(name: str) -> list[str]:
    from properties.grading.registry import find_lab

    lab = find_lab(name)
    lines = [f"{lab.id}: {tr(lab.title)}", tr("Files: {files}", files=", ".join(lab.files))]
    for step in lab.steps:
        needed = ", ".join([*step.names, *step.files])
        needs = tr("Needs {names}", names=needed) if needed else tr("Needs no name")
        lines += ["", step.heading, f"  {needs}"]
        lines += [f"  - {tr(prop.title)}\n    ({prop.id})" for prop in step.properties]
    return lines


def init(
    lab: LabArgument = None,
    folder: Annotated[str | None, typer.Argument(show_default="the current folder")] = None,
    file: LabOption = None,
    reference: ReferenceOption = None,
    lang: LanguageOption = None,
) -> None:
    """Write a lab's starter files. A file that exists is left as it is."""
    from properties.authoring import starter
    from properties.grading.registry import find_lab

    if reference:
        from properties.grading.options import start_pool
        from properties.reference.plan import lab_of

        refuse_two_labs(reference, file, folder and lab)
        with start_pool(1, for_a_reference=True) as pool:
            found, folder = lab_of(reference, pool), lab
        named = ["--reference", str(reference)]
    else:
        lab, (folder,) = lab_first(file, lab, folder)
        found = find_lab(lab)
        named = ["--lab", lab] * bool(found.author_file)
    target = Path(folder or ".")
    command = ["graphlaws", "grade", str(target), *named]
    command += ["--lang", lang] if lang else []
    with speaking(lang):
        lines = [
            tr("wrote {path}", path=path)
            if written
            else tr("kept  {path}, which exists", path=path)
            for path, written in starter.write(found, target).items()
        ]
        lines += ["", tr("To check your work: {command}", command=shlex.join(command))]
    print(printable("\n".join(lines)))
