"""`graphlaws prove`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from properties.cli.lab_argument import ReferenceOption, refuse_two_labs
from properties.errors import UsageError
from properties.grading.options import DEFAULT_SEED, start_pool
from properties.safe_values import printable


def prove(
    lab: Annotated[
        str,
        typer.Argument(metavar="LAB", help="The FILE.py of a lab, or an id. Not with --reference."),
    ],
    solutions: Annotated[
        Path | None,
        typer.Argument(help="A folder with right*.py and wrong_STEP*.py, or such folders."),
    ] = None,
    reference: ReferenceOption = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same inputs.")] = DEFAULT_SEED,
) -> None:
    """Show that right solutions pass, the starter earns nothing, and wrong ones fail their step."""
    if reference:  # the only argument is the folder
        refuse_two_labs(reference, lab if solutions else None)
        solutions = Path(lab)
    if solutions is None:
        raise UsageError("Name a lab and a folder of solutions, or a --reference and the folder.")
    with (
        start_pool(for_a_reference=bool(reference)) as pool,
        tempfile.TemporaryDirectory(prefix="graphlaws-") as scratch,
    ):
        from properties.grading import proof
        from properties.grading.plan import Plan
        from properties.reference.plan import plan_for
        from properties.reports.grades.explain import step_text

        plan = plan_for(reference, Plan(seed=seed), pool) if reference else Plan(lab=lab, seed=seed)
        found = plan.only
        assert found
        listed = proof.solutions_in(solutions, found, Path(scratch), reference)
        results = list(proof.graded(listed, plan, pool, Path(scratch)))
    complaints = 0
    for solution, result in results:
        complaint, step = solution.complaint(result)
        complaints += bool(complaint)
        mark = "NOT" if complaint else "ok"
        print(printable(f"{mark:4}{solution.name} {complaint or solution.due}"))
        if step:
            print(step_text(step))
    for step_number in sorted({s.number for s in found.steps} - {each.step for each in listed}):
        print(f"No wrong solution shows that step {step_number} can fail.")
    print(
        f"Not proved: {complaints} of {len(results)} went otherwise." if complaints else "Proved."
    )
    unjudged = any(result.score is None for _, result in results)
    raise typer.Exit(2 if unjudged else min(complaints, 1))
