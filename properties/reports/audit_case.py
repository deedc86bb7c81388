"""A finding's case as text: its input, its steps and its circumstances."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from properties.audit.core.results import Finding
from properties.reports import views
from properties.reports.views import Line, block, show_value

_ORDER_SITES = ("/order", "/order of tools")
_WIDTH = 86
_STORY_ENDS = 8
_STORY_LINES = 24
_INPUT_LINES = 8
_FLAG = re.compile(r"""(--stub (?:(?:'[^']*'|"'")+|\S+=\S+))""")
_NAMES = 3


def case_lines(finding: Finding, *, whole: bool = True) -> list[Line]:
    """What is wrong, and the case that shows it. Unless `whole`, long parts are cut."""
    around = circumstances(finding, whole=whole)
    return [
        *prose("what", finding.message),
        *prose("nodes", ", ".join(_first_of(finding.nodes, whole=whole))),
        *_story_lines(finding, whole=whole),
        *(row for label, words in around for row in block(label, words)),
    ]


def circumstances(finding: Finding, *, whole: bool = True) -> Iterator[tuple[str, str]]:
    """What a case holds beside its steps, each with a label."""
    decisions = _decisions(finding)
    if finding.origin:
        yield (
            "from",
            f"{finding.origin}{', reduced to what the finding needs' * bool(finding.case)}",
        )
    if finding.context:
        yield "context", show_value(finding.context)
    variables = {s.rpartition(" ")[2]: v for s, v in decisions.items() if "/variable " in s and v}
    yield from (("variable", f"{name}={value}") for name, value in variables.items())
    for site, order in decisions.items():
        if site.endswith(_ORDER_SITES) and order:
            told = ", then ".join(_first_of(order, whole=whole))
            yield "order", "\n".join(views.wrapped(told, _WIDTH))


def _first_of(names: Sequence[str], *, whole: bool) -> Sequence[str]:
    if whole or len(names) <= 2 * _NAMES:
        return names
    return [*names[:_NAMES], f"{len(names) - _NAMES} more (--verbose)"]


def _decisions(finding: Finding) -> dict[str, Any]:
    return finding.case["decisions"] if finding.case else {}


def _story_lines(finding: Finding, *, whole: bool) -> list[Line]:
    """A long story is told by its beginning and its end."""
    steps = [step for step in finding.story if step["kind"] != "node"]
    has_turns = any(step["turn"] or step["kind"] == "deploy" for step in steps)
    told = []
    for step in steps or [{"kind": "input"}]:
        if step["kind"] == "input" and not has_turns:
            rows = block(
                "input", show_value(finding.input) if finding.case or finding.input else ""
            )
            if not whole and (more := len(rows) - _INPUT_LINES) > 1:
                rows[_INPUT_LINES:] = block("", f"... {more} more lines (--verbose)")
            told.append(rows)
            continue
        labels = {
            "input": f"turn {step['turn'] + 1}",
            "mishap": "injected",
            "earlier run": "before",
        }
        words = ": ".join(filter(None, [step["node"], step["text"]]))
        told.append(prose(labels.get(step["kind"]) or step["kind"], words))
    ends = _STORY_ENDS
    while not whole and ends > 2 and len(_with_ends(told, ends)) > _STORY_LINES:
        ends -= 1
    return _with_ends(told, ends)


def _with_ends(steps: list[list[Line]], ends: int) -> list[Line]:
    if (left_out := len(steps) - 2 * ends) > 1:
        steps = [*steps[:ends], prose("...", f"{left_out} more steps"), *steps[-ends:]]
    return [row for rows in steps for row in rows]


def prose(label: str, words: str, style: str = "") -> list[Line]:
    """A flag to paste gets a line of its own, unbroken."""
    rows: list[str] = []
    for place, part in enumerate(_FLAG.split(views.one_line(words))):
        rows += [part] if place % 2 else views.wrapped(part.strip(), _WIDTH)
    return block(label, "\n".join(rows), style)
