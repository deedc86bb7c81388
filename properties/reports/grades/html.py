"""One page that needs no other file: submissions against steps."""

import base64
import functools
import hashlib
from collections.abc import Iterable
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from properties.grading.results import Report, Result
from properties.reports.grades import explain
from properties.reports.grades.summary import summarise
from properties.safe_values import printable

_JINJA = Environment(
    loader=PackageLoader(__package__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(report: Report) -> str:
    return page(
        "page.html.jinja",
        report=report,
        summaries=summarise(report.results),
        script=Markup(_asset("page.js")),
        step_titles=_step_titles,
    )


def page(template: str, **values: object) -> str:
    shared = {"style": Markup(_asset("page.css")), "explain": explain, "digest": _digest}
    return f"{printable(_JINJA.get_template(template).render(**shared, **values))}\n"


@functools.cache
def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    """How a Content-Security-Policy names the one style or script that may run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _step_titles(results: Iterable[Result]) -> dict[int, str]:
    return dict(sorted((step.step, step.title) for result in results for step in result.steps))
