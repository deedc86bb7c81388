"""Audit results as one page that needs no other file: each graph drawn, and each finding's case."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from properties.audit.core.results import AuditResult, FailOn, Finding
from properties.reports import audit_case, audits, pages, views
from properties.reports.audit_page.layout import Layout, laid_out
from properties.version import __version__

_LABELS = {"answer": "pause", "mishap": "injected", "earlier run": "before"}


@dataclass(frozen=True)
class _Shown:
    """A finding, with its anchor in the page and its steps turn by turn."""

    anchor: str
    finding: Finding
    turns: dict[int, list[dict[str, Any]]]

    @property
    def tone(self) -> str:
        return "known" if self.finding.known else self.finding.severity

    def visits(self, path: str) -> bool:
        return any(step["node"] == path for steps in self.turns.values() for step in steps)


@dataclass(frozen=True)
class _Graph:
    result: AuditResult
    findings: list[_Shown]
    descriptions: list[Finding]
    layout: Layout | None

    def blamed(self, path: str) -> list[_Shown]:
        """The gravest first."""
        return [each for each in self.findings if path in (each.finding.node, *each.finding.nodes)]

    def state(self, path: str) -> str:
        if blamed := self.blamed(path):
            return blamed[0].tone
        if path in self.result.nodes_reached:
            return "reached"
        return "unreached" if path in self.result.nodes_not_reached else "unjudged"


def render(results: Sequence[AuditResult], fail_on: FailOn, replay: str) -> str:
    anchors = (f"finding-{number}" for number in count(1))
    graphs = []
    for result in results:
        descriptions = [each for each in result.findings if result.laws.get(each.law) == "note"]
        others = [each for each in result.findings if each not in descriptions]
        others.sort(key=lambda each: (each.severity == "note", each.known))
        findings = [_Shown(next(anchors), each, _turns(each)) for each in others]
        layout = laid_out(result.outline) if result.outline else None
        graphs.append(_Graph(result, findings, descriptions, layout))
    # With no script: pointing at a finding lights up the nodes of its case.
    paths = "".join(
        f"section:has(#{each.anchor}:hover) .in-{each.anchor} > rect {{ stroke-width: 3.5; }}\n"
        for graph in graphs
        for each in graph.findings
    )
    return pages.render(
        __package__,
        "page.html.jinja",
        paths,
        graphs=graphs,
        replay=replay,
        version=__version__,
        labels=_LABELS,
        cut_short=audits.CUT_SHORT,
        verdict=lambda result: result.verdict_at(fail_on),
        summary=lambda result: views.plain([audits.summary(result, fail_on)]),
        standing=audits.standing,
        subtitle=audits.subtitle,
        fates=audits.fates,
        barriers=audits.barriers_in,
        circumstances=audit_case.circumstances,
    )


def _turns(finding: Finding) -> dict[int, list[dict[str, Any]]]:
    """A finding that needs no run, or whose run ended the process, has only its input."""
    alone: dict[str, Any] = {
        "turn": 0,
        "node": "",
        "kind": "input",
        "text": views.show_value(finding.input),
    }
    turns: dict[int, list[dict[str, Any]]] = {}
    for step in finding.story or [alone] * (finding.input is not None):
        turns.setdefault(step["turn"], []).append(step)
    return turns
