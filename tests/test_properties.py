"""The labs' properties as pytest tests, on labs/ or on --submission."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from properties import UsageError
from properties.grading import grader
from properties.grading.plan import Plan
from properties.grading.specs import LABS
from properties.reports.grades.explain import failure_lines
from properties.reports.views import plain

pytestmark = pytest.mark.properties


def pytest_generate_tests(metafunc):
    config = metafunc.config
    scratch = tempfile.TemporaryDirectory(prefix="graphlaws-")
    config.add_cleanup(scratch.cleanup)
    folder = Path(config.option.submission or config.rootpath / "labs")
    try:
        uploads = grader.collect([folder], Path(scratch.name), Plan())
    except UsageError as error:
        pytest.fail(str(error), pytrace=False)
    several = len({upload.lab for upload in uploads}) < len(uploads)
    cases = []
    for upload in uploads:
        prefix = f"{upload.submission}-" if several else ""
        if upload.lab is None:
            cases.append(pytest.param(upload, None, None, id=f"{prefix}module-found"))
            continue
        for step in LABS[upload.lab].steps:
            for prop in step.properties:
                name = f"{prefix}{upload.lab}-step{step.number}-{prop.check.__name__}"
                cases.append(pytest.param(upload, step, prop, id=name))
    metafunc.parametrize(("upload", "step", "prop"), cases)


@pytest.fixture(scope="module")
def result_of(request, grading_pool):
    """Grades an upload once for all its selected tests, so that its steps run side by side."""
    tests = [item for item in request.session.items if item.module is request.module]
    plan = Plan(
        seed=request.config.option.seed,
        scale=settings.default.max_examples / 100,
        properties={prop.id for test in tests if (prop := test.callspec.params["prop"])},
        keep_going=True,
    )
    results = {}

    def result_of(upload):
        key = upload.submission, upload.lab
        is_first = key not in results
        if is_first:
            (results[key],) = grader.grade([upload], plan, grading_pool)
        return results[key], is_first

    return result_of


def test_property(upload, step, prop, result_of):
    if step is None:
        pytest.fail(upload.problem, pytrace=False)
    result, is_first = result_of(upload)
    if result.reason is not None and not is_first:
        pytest.fail("No step could run: see the first failure of this lab.", pytrace=False)
    (outcome,) = (each for each in result.steps if each.step == step.number)
    others = {each.id for each in step.properties} - {prop.id}
    for failure in outcome.failures:
        if failure.property not in others:
            pytest.fail(plain(failure_lines(failure)), pytrace=False)
    if prop.id not in outcome.held:
        pytest.fail("Not reached: another property of this step stopped the worker.", pytrace=False)
