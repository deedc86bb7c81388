"""What a retrial takes for granted has to be something that it can try."""

import inspect
import pickle
from importlib import import_module
from types import SimpleNamespace

import pytest

from properties.grading.plan import Plan
from properties.grading.registry import LABS
from properties.grading.specs.premises import PREMISES

pytestmark = pytest.mark.any_langgraph


def worked_solution(lab):
    module = import_module(f"labs.{lab}.{lab}")

    def call(name, *arguments):
        return getattr(module, name)(*arguments)

    return SimpleNamespace(module=module, call=call, graph=call)


@pytest.mark.parametrize("lab", LABS)
def test_each_premise_is_a_property_with_an_input_that_it_takes(lab):
    solution, steps = worked_solution(lab), LABS[lab].steps
    checks = {prop.check.__name__: prop.check for step in steps for prop in step.properties}
    premises = []
    for step in steps[1:]:
        draws = Plan().draws(step)
        for prop in step.properties:
            for input in [*pickle.loads(draws[prop.id]).inputs[:3], *prop.edges]:
                premises += PREMISES[lab](solution, prop.check.__name__, input)
    assert premises
    for name, input in premises:
        inspect.signature(checks[name]).bind(solution, **input)
