"""In a worker: describe what a failing submission does, so that a class can be grouped by it."""

import pickle
from dataclasses import replace
from pathlib import Path

from properties.authoring.lab import STAND_INS
from properties.grading import step as first_trial
from properties.grading.property_runner import PropertyRunner
from properties.grading.results import StepResult
from properties.grading.step_job import Retrial

_DRAWN = 8


def describe(task: Retrial) -> StepResult:
    """The first result, with the `behaviour` of its failure.

    Two different mistakes may fail alike on the smallest input. So that is joined by which of the
    property's edge cases fail, or if it has none, which of its first inputs.
    """
    lab, hand_in = first_trial.prepare(task)
    runner = PropertyRunner(lab, hand_in, Path.cwd())
    failure, *others = task.first.failures
    [prop] = (prop for prop in lab.steps[task.step - 1].properties if prop.id == failure.property)
    smallest = f"{failure.input!r} {failure.message}"
    for word in sorted(filter(None, lab.words(runner.submission)), key=len, reverse=True):
        smallest = smallest.replace(word, STAND_INS[0])
    inputs = prop.edges or pickle.loads(task.draws[prop.id]).inputs[:_DRAWN]
    pattern = "".join("F" if runner.fails_once(prop, input) else "." for input in inputs)
    failure = replace(failure, behaviour=f"{pattern} {smallest}")
    return replace(task.first, failures=(failure, *others))
