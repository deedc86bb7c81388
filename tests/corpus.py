"""Every right, unfinished and wrong solution that is kept here, with the verdict that it is due."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from properties.grading import grader
from properties.grading.plan import Plan
from properties.grading.registry import LABS
from tests.mistakes.mistake import all_mistakes, fair_edits
from tests.solutions.unfinished import stages

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Entry:
    name: str
    write: Callable
    must_pass: range
    must_not_pass: range

    def without_earlier_steps(self):
        """The same solution, with no claim on the steps before the first that it has to fail."""
        return replace(self, must_pass=range(0)) if self.must_not_pass else self

    def complaint(self, result):
        """What is wrong with a verdict, or None."""
        for step in result.steps:
            if step.status == "error" or (step.step in self.must_pass and step.status != "passed"):
                return f"false alarm at step {step.step}: {step.failures[0]}"
            if step.step in self.must_not_pass and step.status == "passed":
                return f"miss at step {step.step}"
        return None


def copier(source):
    return lambda folder: shutil.copytree(source, folder, ignore=shutil.ignore_patterns("__*"))


def entries():
    found = []
    for lab in LABS.values():
        every_step = range(1, len(lab.steps) + 1)
        others = sorted((ROOT / "tests" / "solutions" / lab.id).glob("[!_]*"))
        for name, source in [("reference", ROOT / "labs" / lab.id), *((p.name, p) for p in others)]:
            found.append(Entry(f"right-{lab.id}-{name}", copier(source), every_step, range(0)))
    for each in fair_edits():
        every_step = range(1, len(LABS[each.lab].steps) + 1)
        found.append(Entry(f"right-{each.lab}-{each.name}", each.write, every_step, range(0)))
    for stage in stages():
        done, rest = range(1, stage.done + 1), range(stage.done + 1, len(LABS[stage.lab].steps) + 1)
        found.append(Entry(f"unfinished-{stage.lab}-{stage.name}", stage.write, done, rest))
    for each in (mistake for mistake in all_mistakes() if mistake.applies):
        earlier = range(0) if each.fatal else range(1, each.step)
        name = f"wrong-{each.lab}-{each.name}"
        found.append(Entry(name, each.write, earlier, range(each.step, each.step + 1)))
    return found


def grade_entries(chosen, folder, pool, **options):
    """Each entry's result by name, for the steps that it has a claim on."""
    batches = {}
    for entry in chosen:
        if not (folder / entry.name).exists():
            entry.write(folder / entry.name)
        steps = frozenset([*entry.must_pass, *entry.must_not_pass])
        batches.setdefault(steps, []).append(folder / entry.name)
    results = {}
    for steps, paths in batches.items():
        plan = Plan(steps=steps, **options)
        for result in grader.grade(grader.collect(paths, folder / "scratch", plan), plan, pool):
            results[Path(result.submission).name] = result
    return results
