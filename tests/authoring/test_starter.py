import ast
import inspect
import json
from importlib import import_module

import pytest

from properties.authoring import starter
from properties.grading.registry import LABS
from tests.solutions.unfinished import stages
from tests.support import ROOT, grade, statuses


@pytest.mark.any_langgraph
@pytest.mark.parametrize("lab", LABS)
def test_starter_has_all_that_is_needed_and_earns_nothing(lab, tmp_path, grading_pool):
    starter.write(LABS[lab], tmp_path / "work")
    result = grade(grading_pool, tmp_path / "work")
    assert (result.reason, result.score) == (None, 0)
    assert all("`...`" in s.failures[0].message for s in result.steps if s.status == "missing")
    worked = import_module(f"labs.{lab}.{lab}")
    for node in ast.parse((tmp_path / "work" / f"{lab}.py").read_bytes()).body:
        if isinstance(node, ast.FunctionDef):
            parameters = inspect.signature(getattr(worked, node.name)).parameters
            assert [each.arg for each in node.args.args] == list(parameters)


@pytest.mark.any_langgraph
@pytest.mark.parametrize("lab", ["state", "stream", "approve"])
def test_templates_have_the_reports_headings_and_keys(lab, tmp_path):
    starter.write(LABS[lab], tmp_path)
    ours, worked = (
        (
            [n for n in (at / f"{lab}_report.md").read_text("utf-8").split("\n") if n[:3] == "## "],
            list(json.loads((at / f"{lab}_report.json").read_bytes())),
        )
        for at in (tmp_path, ROOT / "labs" / lab)
    )
    assert ours == worked


@pytest.mark.bulk
@pytest.mark.any_langgraph
@pytest.mark.parametrize("stage", stages(), ids=lambda each: f"{each.lab}-{each.name}")
def test_stubs_that_are_left_cost_no_finished_step(stage, tmp_path, grading_pool):
    starter.write(LABS[stage.lab], tmp_path / "work")
    with (tmp_path / "work" / f"{stage.lab}.py").open("a", encoding="utf-8") as module:
        module.write(stage.source())
    result = grade(grading_pool, tmp_path / "work", scale=0.1)
    assert statuses(result).startswith("p" * stage.done) and result.score == stage.done
