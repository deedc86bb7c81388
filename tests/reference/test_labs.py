"""The wrong solutions under labs/ that once passed. docs/measurements.md runs the whole set."""

from pathlib import Path

import pytest

from properties.grading import grader
from properties.grading.plan import Plan
from properties.reference.plan import plan_for

LABS = Path(__file__).with_name("labs")


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("lab", "step", "wrong"),
    [
        ("memory", 4, ["w08", "w10"]),
        pytest.param("memory", 1, ["w06"], marks=pytest.mark.bulk),
        pytest.param("map_reduce", 4, ["w05"], marks=pytest.mark.bulk),
    ],
)
def test_a_former_miss_fails_its_step(pool, tmp_path, lab, step, wrong):
    plan = plan_for(LABS / lab / f"{lab}.py", Plan(steps={step}), pool)
    uploads = grader.collect([LABS / lab / "wrong" / name for name in wrong], tmp_path, plan)
    results = list(grader.grade(uploads, plan, pool))
    assert [result.steps[0].status for result in results] == ["failed"] * len(wrong)
    assert {result.first_failure.property for result in results} == set(plan.recorded)
