"""The JSON report of an audit: write it, and read it back to replay its findings."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

from properties.audit import baseline
from properties.audit.core.options import Options
from properties.audit.core.results import CASE_FORMAT, AuditResult, FailOn
from properties.decoding import read_text
from properties.errors import UsageError
from properties.reports import views
from properties.version import __version__

T = TypeVar("T")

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
            "results": [{**_fields(each), **_outcome(each, fail_on)} for each in results],
        }
    )


def _fields(result: AuditResult) -> dict[str, Any]:
    findings = tuple(baseline.with_passing(finding, []) for finding in result.findings)
    fields = asdict(replace(result, findings=findings, live_options={}))
    del fields["live_options"], fields["completed"]
    return fields


def _outcome(result: AuditResult, fail_on: FailOn) -> dict[str, Any]:
    verdict = result.verdict_at(fail_on)
    return {"finished": result.finished, "verdict": verdict, "passed": verdict == "passed"}


def read_cases(path: Path) -> tuple[list[AuditResult], FailOn]:
    """The results that have a case to replay, and the least severity that failed them."""
    from pydantic import TypeAdapter

    with reading(path, "an audit's report"):
        document = json.loads(read_text(path))
        _count_finished_runs(document)
        report = validated(path, document, _Report, _FORMAT)
        for result in report.results:
            TypeAdapter(Options).validate_python({**result.options, "seed": result.seed})
            for finding in result.findings:
                check_case(path, finding.case)
    results = [result for result in report.results if any(f.case for f in result.findings)]
    if not results:
        old = any(result.findings for result in report.results)
        why = "It was written by an earlier version: audit again." if old else "It has no finding."
        raise UsageError(f"{path} has no cases to replay. {why}")
    return results, report.fail_on


def _count_finished_runs(document: Any) -> None:
    """What a report calls `finished` is a result's `completed`."""
    results = document.get("results") if isinstance(document, dict) else None
    if isinstance(results, list):
        for result in results:
            if isinstance(result, dict) and "finished" in result:
                result.setdefault("completed", result["finished"])


@contextmanager
def reading(path: Path | str, title: str) -> Iterator[None]:
    """Say what keeps the file from being `title`."""
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "its top"
        raise UsageError(f"{path} is not {title}: at {where}: {first['msg']}.") from None
    except (json.JSONDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}.") from None


def validated(path: Path | str, part: Any, kind: type[T], known_format: int) -> T:
    from pydantic import TypeAdapter

    if isinstance(part, dict) and (given := part.get("format", known_format)) != known_format:
        is_later = type(given) is int and given > known_format
        advice = "Upgrade graphlaws to read it" if is_later else f"It should be {known_format}"
        raise UsageError(f"{path} has format {given!r}. {advice}.")
    return TypeAdapter(kind).validate_python(part)


def check_case(path: Path | str, case: dict[str, Any] | None) -> None:
    if case is not None:
        validated(path, case, _Case, CASE_FORMAT)
