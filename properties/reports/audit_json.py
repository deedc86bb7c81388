"""The JSON report of an audit: write it, and read it back to replay its findings."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from properties.audit.core.options import Options
from properties.audit.core.results import CASE_FORMAT, AuditResult, FailOn
from properties.decoding import read_text
from properties.errors import UsageError
from properties.reports import views
from properties.version import __version__

_FORMAT = 1


@dataclass
class _Report:
    results: list[AuditResult]
    fail_on: FailOn = "warning"


@dataclass
class _Case:
    real: bool
    exact: bool
    decisions: dict[str, Any]


def render(results: Sequence[AuditResult], fail_on: FailOn) -> str:
    return views.json_text(
        {
            "format": _FORMAT,
            "graphlaws": __version__,
            "langgraph": metadata.version("langgraph"),
            "seed": results[0].seed,
            "fail_on": fail_on,
            "results": [{**asdict(each), **_outcome(each, fail_on)} for each in results],
        }
    )


def _outcome(result: AuditResult, fail_on: FailOn) -> dict[str, Any]:
    verdict = result.verdict_at(fail_on)
    return {"finished": result.finished, "verdict": verdict, "passed": verdict == "passed"}


def read_cases(path: Path) -> tuple[list[AuditResult], FailOn]:
    """The results that have a case to replay, and the least severity that failed them."""
    from pydantic import TypeAdapter, ValidationError

    try:
        document = json.loads(read_text(path))
        _require_format(path, document, _FORMAT)
        report = TypeAdapter(_Report).validate_python(document)
        for result in report.results:
            TypeAdapter(Options).validate_python({**result.options, "seed": result.seed})
        for case in (each.case for result in report.results for each in result.findings):
            if case is not None:
                _require_format(path, case, CASE_FORMAT)
                TypeAdapter(_Case).validate_python(case)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "its top"
        raise UsageError(f"{path} is not an audit's report: at {where}: {first['msg']}.") from None
    except (json.JSONDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}.") from None
    results = [result for result in report.results if any(f.case for f in result.findings)]
    if not results:
        old = any(result.findings for result in report.results)
        why = "It was written by an earlier version: audit again." if old else "It has no finding."
        raise UsageError(f"{path} has no cases to replay. {why}")
    return results, report.fail_on


def _require_format(path: Path, part: Any, known: int) -> None:
    if isinstance(part, dict) and part.get("format", known) != known:
        raise UsageError(f"{path} has format {part['format']!r}. Upgrade graphlaws to read it.")
