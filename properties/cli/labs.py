"""`graphlaws labs`."""

from typing import Annotated

import typer


def labs(
    lab: Annotated[str | None, typer.Argument(metavar="[ID]", help="Show this lab.")] = None,
) -> None:
    """List the labs, or one lab's steps with the names they need and what is checked."""
    from properties.grading.specs import LABS, find_lab

    if lab is None:
        for each in LABS.values():
            print(f"{each.id:8} {len(each.steps)} steps  {each.title}")
        print("\nFor one lab's steps: graphlaws labs ID")
        return
    found = find_lab(lab)
    print(f"{found.id}: {found.title}\nFiles: {', '.join(found.files)}")
    for step in found.steps:
        print(f"\nStep {step.number}: {step.title}\n  Needs {', '.join(step.names + step.files)}")
        for prop in step.properties:
            print(f"  - {prop.title}\n    ({prop.id})")
