"""One page that needs no other file: submissions against steps."""

import base64
import hashlib
import html
from collections.abc import Iterable, Sequence
from importlib.resources import files

from properties.grading.results import Failure, Report, Result, StepResult
from properties.reports.grades import explain
from properties.reports.grades.summary import LabSummary, summarise
from properties.safe_values import printable

_MARKS = {"passed": "✓", "failed": "✗", "missing": "–", "error": "!"}


class _Markup(str):
    """HTML. Any other string that goes into the page is escaped."""


def _tag(name: str, /, *children: str, **attributes: object) -> _Markup:
    written = "".join(
        f' {key.strip("_").replace("_", "-")}="{_escape(str(value))}"'
        for key, value in attributes.items()
    )
    body = "".join(child if isinstance(child, _Markup) else _escape(child) for child in children)
    end = "" if name in ("input", "meta") else f"</{name}>"
    return _Markup(f"<{name}{written}>{body}{end}")


def _escape(text: str) -> str:
    return html.escape(printable(text))


def render(report: Report) -> str:
    style, script = _asset("page.css"), _asset("page.js")
    policy = f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}"
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", http_equiv="Content-Security-Policy", content=policy),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", "graphlaws results"),
        _tag("style", style),
    )
    panels = _Panels()
    summaries = summarise(report.results)
    sections = [_lab(summary, number, panels) for number, summary in enumerate(summaries)]
    if empty := [result for result in report.results if result.lab is None]:
        sections.append(_no_module(empty))
    main = _tag("main", *sections, *panels.elements)
    body = _tag("body", _header(report, summaries), main, _tag("script", script))
    return f"<!doctype html>\n{_tag('html', head, body, lang='en')}\n"


def _asset(name: str) -> _Markup:
    return _Markup(files(__package__).joinpath(name).read_text(encoding="utf-8"))


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


class _Panels:
    """What the cells open. They are popovers, so they open where scripts are blocked too."""

    def __init__(self) -> None:
        self.elements: list[_Markup] = []

    def add(self, heading: str, subheading: str, content: Iterable[str]) -> str:
        name = f"p{len(self.elements)}"
        close = _tag(
            "button", "Close", popovertarget=name, popovertargetaction="hide", autofocus=""
        )
        self.elements.append(
            _tag(
                "div",
                close,
                _tag("h2", heading),
                _tag("p", subheading, class_="muted"),
                *content,
                id=name,
                popover="",
                role="dialog",
                aria_label=heading,
            )
        )
        return name


def _header(report: Report, summaries: Sequence[LabSummary]) -> _Markup:
    passed = sum(result.passed for result in report.results)
    facts = (
        f"{explain.counted(len(report.results), 'result')}, {passed:,} passed. "
        f"graphlaws {report.graphlaws}, langgraph {report.langgraph}, seed {report.seed}."
    )
    links = [_tag("a", lab.lab, href=f"#lab{number}") for number, lab in enumerate(summaries)]
    if empty := sum(result.lab is None for result in report.results):
        links.append(_tag("a", f"no module ({empty:,})", href="#no-module"))
    controls = _tag(
        "div",
        _tag("label", "Find ", _tag("input", id="find", type="search")),
        _tag("label", _tag("input", id="failing", type="checkbox"), " Hide those that pass"),
        _tag("label", _tag("input", id="by-score", type="checkbox"), " Lowest score first"),
        _tag("output", id="shown", class_="muted"),
        id="controls",
        hidden="",
    )
    return _tag(
        "header",
        _tag("h1", "Results"),
        _tag("p", facts, class_="muted"),
        _tag("p", explain.INTERRUPTED, class_="error") if report.interrupted else "",
        _tag("nav", *links, aria_label="Labs") if len(links) > 1 else "",
        controls,
    )


def _lab(summary: LabSummary, number: int, panels: _Panels) -> _Markup:
    titles = {step.step: step.title for result in summary.results for step in result.steps}
    steps = sorted(titles)
    head = _tag(
        "tr",
        _tag("th", "Submission", scope="col"),
        _tag("th", "Score", scope="col"),
        *(_tag("th", str(step), scope="col", title=titles[step]) for step in steps),
        _tag("th", "Advice", scope="col"),
    )
    rows = (_row(result, steps, panels) for result in summary.results)
    legend = ", ".join(f"{mark} {status}" for status, mark in _MARKS.items())
    table = _tag(
        "table",
        _tag("caption", f"{legend}. Select a cell to see why.", class_="muted"),
        _tag("thead", head),
        _tag("tbody", *rows),
        class_="results",
    )
    return _tag(
        "section",
        _tag("h2", f"Lab {summary.lab}", id=f"lab{number}"),
        _tag("p", summary.scores),
        _tag("div", _figures(summary), table, class_="columns"),
    )


def _figures(summary: LabSummary) -> _Markup:
    rates = (
        _tag(
            "tr",
            _tag("th", f"{rate.step}. {rate.title}", scope="row"),
            _tag("td", _tag("meter", value=rate.passed, max=rate.graded, aria_hidden="true")),
            _tag("td", f"{rate.percent}%"),
        )
        for rate in summary.steps
    )
    mistakes = [
        _tag(
            "li",
            _tag("b", f"{mistake.count:,} × step {mistake.step} "),
            _tag("code", mistake.property),
            _tag("div", mistake.hint),
        )
        for mistake in summary.mistakes
    ]
    return _tag(
        "div",
        _tag("h3", "Pass rate of each step"),
        _tag("table", *rates, class_="rates"),
        *((_tag("h3", "Commonest first mistakes"), _tag("ol", *mistakes)) if mistakes else ()),
        class_="figures",
    )


def _row(result: Result, numbers: Sequence[int], panels: _Panels) -> _Markup:
    shared = None
    if result.reason is not None:
        failure = result.first_failure
        content = [_failure(failure)] if failure else []
        if failure is None or result.reason not in failure.message:
            content.insert(0, _tag("pre", result.reason))
        shared = panels.add("No step could run", explain.title(result), content)
    steps = {step.step: step for step in result.steps}
    cells = [_cell(result, steps[n], shared, panels) if n in steps else _tag("td") for n in numbers]
    advice = ""
    if result.advice:
        notes = (_tag("pre", note) for note in result.advice)
        panel = panels.add("Advice, which is not scored", explain.title(result), notes)
        label = f"Advice for {result.submission}"
        advice = _tag("button", str(len(result.advice)), popovertarget=panel, aria_label=label)
    return _tag(
        "tr",
        _tag("th", result.submission, scope="row"),
        _tag("td", explain.score_text(result)),
        *cells,
        _tag("td", advice),
        data_score="" if result.score is None else result.score,
        data_passed=int(result.passed),
    )


def _cell(result: Result, step: StepResult, shared: str | None, panels: _Panels) -> _Markup:
    mark = _MARKS[step.status]
    if step.status == "passed":
        return _tag("td", mark, class_="passed", title=explain.counted(step.examples, "input"))
    panel = shared or panels.add(
        f"Step {step.step}: {step.title}",
        f"{explain.title(result)}, {step.status}",
        map(_failure, step.failures),
    )
    label = f"{result.submission}, step {step.step}, {step.status}"
    return _tag(
        "td", _tag("button", mark, popovertarget=panel, aria_label=label), class_=step.status
    )


def _failure(failure: Failure) -> _Markup:
    parts = []
    for label, text in [*explain.facts(failure), ("reproduce", failure.reproduce)]:
        if text.strip():
            parts += [_tag("dt", label), _tag("dd", text.replace("\r\n", "\n"), class_=label)]
    return _tag("dl", *parts)


def _no_module(results: Sequence[Result]) -> _Markup:
    columns = (_tag("th", name, scope="col") for name in ("Submission", "Score", "Reason"))
    rows = (
        _tag(
            "tr",
            _tag("th", result.submission, scope="row"),
            _tag("td", explain.score_text(result)),
            _tag("td", result.reason or "", class_="reason"),
            data_score=0,
            data_passed=0,
        )
        for result in results
    )
    table = _tag(
        "table", _tag("thead", _tag("tr", *columns)), _tag("tbody", *rows), class_="results"
    )
    return _tag("section", _tag("h2", "No module", id="no-module"), table)
