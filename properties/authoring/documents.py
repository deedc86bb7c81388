"""Read the reports that a learner hands in."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from markdown_it import MarkdownIt

from properties.authoring.expect import Broken, expect, require
from properties.authoring.submission import Submission
from properties.language import tr

# A rule under a paragraph is seldom meant as a heading, and HTML must not hide the headings in it.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).disable("lheading")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


def json_report(lab: Submission, name: str) -> dict[str, Any]:
    hint = tr("Write the report with json.dump, as one object.")
    try:
        report = json.loads(lab.text(name))
    except (ValueError, RecursionError) as error:
        place = f"{name}:{getattr(error, 'lineno', 1)}"
        message = tr("{name} is not valid JSON: {error}", name=name, error=error)
        raise Broken(message, hint=hint, blame=place) from None
    require(
        isinstance(report, dict),
        tr("{name} does not hold a JSON object.", name=name),
        hint=hint,
        blame=name,
    )
    return dict(report)


def entry(report: Mapping[str, Any], name: str, key: str) -> Any:
    require(
        key in report,
        tr("{name} lacks {key!r}.", name=name, key=key),
        hint=tr("Add it from a real run."),
        blame=name,
    )
    return report[key]


def expect_entries(
    report: Mapping[str, Any], name: str, answers: Mapping[str, Any], *, hint: str = ""
) -> None:
    for key, answer in answers.items():
        what = tr("{key!r} in {name}", key=key, name=name)
        expect(what, entry(report, name, key), answer, hint=hint, blame=name)


def require_sections(lab: Submission, name: str, headings: Iterable[str]) -> None:
    sections = _sections(lab.text(name))
    for heading in headings:
        bodies = [has_text for title, has_text in sections if title.startswith(heading)]
        require(
            bodies,
            tr("{name} lacks the heading '## {heading}'.", name=name, heading=heading),
            blame=name,
        )
        message = tr("{name} has no text under '## {heading}'.", name=name, heading=heading)
        require(any(bodies), message, hint=tr("Write your answer under this heading."), blame=name)


def _sections(markdown: str) -> list[tuple[str, bool]]:
    """Each second-level heading, and whether any text stands under it."""
    sections = [("", False)]
    tokens = _MARKDOWN.parse(_COMMENT.sub("", markdown))
    for before, token in zip([None, *tokens], tokens, strict=False):
        if before and before.type == "heading_open":
            if before.tag in ("h1", "h2"):
                title = " ".join(token.content.split())
                sections.append((title if before.tag == "h2" else "", False))
        elif token.content.strip():
            sections[-1] = sections[-1][0], True
    return sections
