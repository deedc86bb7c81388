"""One test for each property of each lab that was handed in."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from hypothesis import settings

from properties.authoring.lab import Property, Step
from properties.errors import UsageError
from properties.grading import grader
from properties.grading.plan import Plan
from properties.grading.results import Result
from properties.grading.uploads import Upload
from properties.isolation.pool import Pool
from properties.language import speaking, tr
from properties.reports.grades.explain import blocked_lines, failure_lines
from properties.reports.views import plain

__all__ = ["learners_language", "pytest_generate_tests", "pytestmark", "result_of", "test_property"]

pytestmark = pytest.mark.properties
ResultOf = Callable[[Upload], tuple[Result, bool]]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    config = metafunc.config
    scratch = tempfile.TemporaryDirectory(prefix="graphlaws-")
    config.add_cleanup(scratch.cleanup)
    try:
        plan = Plan(lab=config.option.lab)
        own = (plan.only and plan.only.author_file) or metafunc.module.__name__ == __name__
        folder = Path(config.option.submission or ("." if own else config.rootpath / "labs"))
        with speaking(config.option.lang):
            uploads = grader.collect([folder], Path(scratch.name), plan)
    except UsageError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    several = len({upload.lab for upload in uploads}) < len(uploads)
    cases = []
    for upload in uploads:
        prefix = f"{upload.submission}-" if several else ""
        if upload.lab is None:
            cases.append(pytest.param(upload, None, None, id=f"{prefix}module-found"))
            continue
        for step in plan.labs[upload.lab].steps:
            for prop in step.properties:
                name = f"{prefix}{upload.lab}-step{step.number}-{prop.check.__name__}"
                cases.append(pytest.param(upload, step, prop, id=name))
    metafunc.parametrize(("upload", "step", "prop"), cases)


@pytest.fixture(autouse=True)
def learners_language(pytestconfig: pytest.Config) -> Iterator[None]:
    with speaking(pytestconfig.option.lang):
        yield


@pytest.fixture(scope="module")
def result_of(request: pytest.FixtureRequest, grading_pool: Pool) -> ResultOf:
    """Grades an upload once for all its selected tests, so that its steps run side by side."""
    items: list[Any] = request.session.items
    tests = [item for item in items if item.module is request.module]
    plan = Plan(
        seed=request.config.option.seed,
        scale=settings().max_examples / 100,
        properties={prop.id for test in tests if (prop := test.callspec.params["prop"])},
        keep_going=True,
        lab=request.config.option.lab,
    )
    results: dict[tuple[str, str | None], Result] = {}

    def result_of(upload: Upload) -> tuple[Result, bool]:
        key = upload.submission, upload.lab
        is_first = key not in results
        if is_first:
            (results[key],) = grader.grade([upload], plan, grading_pool)
        return results[key], is_first

    return result_of


def test_property(upload: Upload, step: Step | None, prop: Property, result_of: ResultOf) -> None:
    if step is None:
        pytest.fail(upload.problem or "", pytrace=False)
    result, is_first = result_of(upload)
    if result.reason is not None and not is_first:
        pytest.fail(tr("No step could run: see the first failure of this lab."), pytrace=False)
    (outcome,) = (each for each in result.steps if each.step == step.number)
    others = {each.id for each in step.properties} - {prop.id}
    for failure in outcome.failures:
        if failure.property not in others:
            pytest.fail(plain([*blocked_lines(outcome), *failure_lines(failure)]), pytrace=False)
    if prop.id not in outcome.held:
        pytest.fail(
            tr("Not reached: another property of this step stopped the worker."), pytrace=False
        )
