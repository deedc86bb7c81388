"""`graphlaws labs` and `graphlaws init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from properties.cli.lab_argument import LabArgument, LabOption, lab_first
from properties.safe_values import printable


def labs(lab: LabArgument = None, file: LabOption = None) -> None:
    """List the labs, or one lab's steps with the names they need and what is checked."""
    from properties.grading.registry import LABS, find_lab

    if lab is None and file is None:
        for each in LABS.values():
            print(f"{each.id:8} {len(each.steps)} steps  {each.title}")
        print("\nFor one lab's steps: graphlaws labs ID\nTo start on one: graphlaws init ID FOLDER")
        return
    found = find_lab(lab_first(file, lab)[0])
    lines = [f"{found.id}: {found.title}\nFiles: {', '.join(found.files)}"]
    for step in found.steps:
        needed = ", ".join([*step.names, *step.files])
        lines.append(f"\nStep {step.number}: {step.title}\n  Needs {needed or 'no name'}")
        lines += [f"  - {prop.title}\n    ({prop.id})" for prop in step.properties]
    print(printable("\n".join(lines)))


def init(
    lab: LabArgument = None,
    folder: Annotated[str | None, typer.Argument(show_default="the current folder")] = None,
    file: LabOption = None,
) -> None:
    """Write a lab's starter files. A file that exists is left as it is."""
    from properties.authoring import starter
    from properties.grading.registry import find_lab

    lab, (folder,) = lab_first(file, lab, folder)
    found, target = find_lab(lab), Path(folder or ".")
    for path, written in starter.write(found, target).items():
        print(printable(f"wrote {path}" if written else f"kept  {path}, which exists"))
    command = ["graphlaws", "grade", str(target), *["--lab", lab] * bool(found.author_file)]
    print(printable(f"\nTo check your work: {shlex.join(command)}"))
