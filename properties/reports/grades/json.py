"""The JSON report. report.schema.json describes it."""

from typing import Any

from properties.grading.results import Report, Result, StepResult
from properties.reports.views import json_text

FORMAT = 1
_FAILURE_FIELDS = (
    *("property", "message", "input", "expected", "actual"),
    *("hint", "location", "output", "reproduce"),
)


def render(report: Report) -> str:
    return json_text(
        {
            "format": FORMAT,
            "graphlaws": report.graphlaws,
            "langgraph": report.langgraph,
            "hypothesis": report.hypothesis,
            "seed": report.seed,
            "interrupted": report.interrupted,
            "results": [_result(result) for result in report.results],
        }
    )


def _result(result: Result) -> dict[str, Any]:
    """In format 1, a result with no module has no `lab` and no steps."""
    learner = result.learner
    return {
        "submission": result.submission,
        "sha256": result.sha256,
        "lab": result.lab if result.has_module else None,
        "due_lab": result.lab,
        "learner": learner and learner.name,
        "learner_id": learner and learner.id,
        "late": learner and learner.late,
        "passed": result.passed,
        "score": result.score,
        "max_score": result.max_score,
        "reason": result.reason,
        "steps": [_step(step) for step in result.steps if result.has_module],
        "advice": list(result.advice),
    }


def _step(step: StepResult) -> dict[str, Any]:
    return {
        "step": step.step,
        "title": step.title,
        "status": step.status,
        "points": step.points,
        "blocked_by": step.blocked_by,
        "examples": step.examples,
        "graph_runs": step.graph_runs,
        "histories": step.histories,
        "failures": [
            {name: getattr(failure, name) for name in _FAILURE_FIELDS} for failure in step.failures
        ],
    }
