"""JUnit XML: a suite for each submission and lab, a case for each step."""

from properties.grading.results import Report, Result, StepResult
from properties.reports.grades import explain, fold
from properties.reports.views import TestCase, TestSuite, junit_xml, plain


def render(report: Report) -> str:
    suites = [_suite(result, report) for result in report.results]
    if report.interrupted:
        stop = TestCase(
            name="every submission is graded", outcome="error", message=explain.INTERRUPTED
        )
        suites.append(TestSuite(name="graphlaws", cases=[stop]))
    return junit_xml("graphlaws grade", suites, report.seconds)


def _suite(result: Result, report: Report) -> TestSuite:
    properties = {
        "submission": result.submission,
        "lab": result.lab,
        "sha256": result.sha256,
        "score": result.score,
        "max_score": result.max_score,
        "seed": report.seed,
        "graphlaws": report.graphlaws,
        "langgraph": report.langgraph,
    }
    # A suite with no cases would pass.
    nothing = TestCase(
        name="a module is handed in", outcome="failure", kind="missing", message=result.reason or ""
    )
    return TestSuite(
        name=explain.title(result),
        cases=[_case(step) for step in result.steps] or [nothing],
        properties=[(key, str(value)) for key, value in properties.items() if value is not None],
        output=plain(explain.advice_lines(result)),
    )


def _case(step: StepResult) -> TestCase:
    name = f"step {step.step}: {step.title}"
    if step.status == "passed":
        return TestCase(name=name)
    return TestCase(
        name=name,
        outcome="error" if step.status == "error" else "failure",
        kind=step.status,
        message=fold.text(step.failures[0].message) if step.failures else step.status,
        details=explain.step_text(step),
    )
