"""The audit for users' own test suites."""

import os
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack

from hypothesis.strategies import SearchStrategy

from properties.api import running
from properties.api.result import shown
from properties.audit.core.options import DEFAULT_MIN_REACH, DEFAULT_TIMEOUT, Options
from properties.audit.core.results import AuditResult, FailOn
from properties.audit.rules.rule import Check
from properties.audit.targets import naming, real_inputs, settings
from properties.errors import UsageError
from properties.reports import audits
from properties.reports.audit_json import read_cases
from properties.reports.baselines import Baseline

Rules = Sequence[Check | str | PathLike[str]]


class ReplayOptions(TypedDict, total=False):
    context: Any
    contexts: Sequence[Any]
    setup: str | Callable[[], Any] | None
    answers: Sequence[Any]
    effects: Sequence[str]
    private: Sequence[str]
    real_tools: Sequence[str]
    allow_network: bool
    allow_writes: bool
    trust: Sequence[str]
    served: bool
    strict: bool
    ignore: Sequence[str]
    stubs: Mapping[str, Any] | None
    timeout: float
    rules: Rules


class CaseOptions(ReplayOptions, total=False):
    """The cases of an upgrade or a `diff` need its earlier version too."""

    old: Any
    since: str
    diff: bool
    old_python: str


class AuditOptions(ReplayOptions, total=False):
    inputs: SearchStrategy[Any] | Iterable[Any]
    values: Mapping[str, SearchStrategy[Any] | Sequence[Any]] | None
    checkpoints: str | PathLike[str] | None
    seed: int | None
    examples: int | None
    min_reach: float
    max_time: float | None
    turns: int | None
    baseline: str | PathLike[str] | None
    update_baseline: bool
    name: str | None


def audit_graph(
    graph: Any,
    *,
    inputs: SearchStrategy[Any] | Iterable[Any] = (),
    context: Any = None,
    contexts: Sequence[Any] = (),
    values: Mapping[str, SearchStrategy[Any] | Sequence[Any]] | None = None,
    setup: str | Callable[[], Any] | None = None,
    checkpoints: str | PathLike[str] | None = None,
    answers: Sequence[Any] = (),
    effects: Sequence[str] = (),
    private: Sequence[str] = (),
    stubs: Mapping[str, Any] | None = None,
    real_tools: Sequence[str] = (),
    allow_network: bool = False,
    ignore: Sequence[str] = (),
    seed: int | None = None,
    examples: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    allow_writes: bool = False,
    trust: Sequence[str] = (),
    served: bool = False,
    min_reach: float = DEFAULT_MIN_REACH,
    max_time: float | None = None,
    strict: bool = False,
    turns: int | None = None,
    rules: Rules = (),
    baseline: str | PathLike[str] | None = None,
    update_baseline: bool = False,
    name: str | None = None,
) -> AuditResult:
    """Audit a compiled graph, a `StateGraph`, a function that returns one, or a target's text.

    As `inputs`, a Hypothesis strategy takes the place of the schema's, and a list adds real
    inputs to the generated ones. The other options are those of `graphlaws audit`. `name` is what
    the report calls the graph, and which graph of a `baseline` it is if that has several.
    A target, such as "agent.py:graph", also gets its settings from pyproject.toml.
    """
    given = locals().copy()
    return searched(**_with_settings(given) if isinstance(graph, str) else given)


def _with_settings(given: dict[str, Any]) -> dict[str, Any]:
    """A keyword wins over a setting, unless it has its default."""
    defaults = audit_graph.__kwdefaults__ or {}
    given = {name: value for name, value in given.items() if value is not defaults.get(name)}
    if "context" in given:
        given.setdefault("contexts", ())
    target = naming.find_one(given["graph"])
    merged = given | settings.read().of(target, given)
    if "inputs" in merged.keys() - given.keys():
        merged["inputs"], merged["input_places"] = real_inputs.read(Path(merged["inputs"]))
    return merged


def searched(graph: Any, **given: Any) -> AuditResult:
    """An audit or an upgrade, with any of the keywords of `audit_graph` and of `Options`."""
    inputs, baseline = given.pop("inputs", ()), given.pop("baseline", None)
    update_baseline, name = given.pop("update_baseline", False), given.pop("name", None)
    if isinstance(inputs, str | Mapping):
        raise UsageError("inputs takes a list of inputs or a Hypothesis strategy, not one input.")
    if update_baseline and baseline is None:
        raise UsageError("update_baseline needs a baseline, the path of its file.")
    kept = None if baseline is None else Baseline.read(Path(baseline), updating=update_baseline)
    if kept and isinstance(graph, str):
        name = name or kept.name_of(naming.find_one(graph))
    name = name or _name_in(kept, running.name_of(graph))
    given = as_options(**given)
    if "seed" not in given:
        given |= {"seed": secrets.randbelow(1_000_000), "uses_cache": True}
    if isinstance(inputs, SearchStrategy):
        given["strategy"] = inputs
    else:
        given["inputs"] = list(inputs)
    old = given.pop("old", None)
    options = Options(
        **given,
        reproduce=f"the same call, with seed={given['seed']}",
        baseline=kept.findings(name) if kept else (),
        accepted_unreached=kept.unreached.get(name, ()) if kept else (),
    )
    result = running.result_of(name, graph, options, old=old)
    if kept and update_baseline:
        result = kept.update(name, result)
        kept.write()
    return shown(result)


def assert_sound(
    graph: Any, *, fail_on: FailOn = "warning", **options: Unpack[AuditOptions]
) -> AuditResult:
    """Audit a graph, with the options of `audit_graph`, and raise its report unless it passes."""
    __tracebackhide__ = True
    return asserted(lambda: audit_graph(graph, **options), fail_on)


def asserted(audit: Callable[[], AuditResult], fail_on: FailOn) -> AuditResult:
    __tracebackhide__ = True
    if fail_on not in ("fault", "warning"):
        raise UsageError(f"fail_on must be 'fault' or 'warning', not {fail_on!r}.")
    if not (result := audit()).passed(fail_on):
        raise AssertionError(audits.render("text", [result], fail_on))
    return result


def replay(
    report: AuditResult | str | PathLike[str], graph: Any, **options: Unpack[CaseOptions]
) -> AuditResult:
    """Run on `graph` the case of each finding in a result, or in the JSON report at a path.

    It uses the audit's own options. With a report, give those again that were not plain JSON. For
    an upgrade of a graph, give the `old` one too.
    """
    results = [report] if isinstance(report, AuditResult) else read_cases(Path(report))[0]
    if results[1:]:
        raise UsageError(f"{report} has the findings of several graphs. Use `graphlaws replay`.")
    if not (findings := results[0].findings):
        raise UsageError("The result has no finding, so there is no case to replay.")
    given = as_options(**options)
    old = given.pop("old", None)
    recorded = Options.to_replay(results[0], **given)
    return shown(running.result_of(running.name_of(graph), graph, recorded, findings, old))


def as_options(**given: Any) -> dict[str, Any]:
    """The keywords that were given, as `Options` takes them."""
    options = {name: value for name, value in given.items() if value is not None}
    if "checkpoints" in options:
        options["checkpoints"] = os.fspath(options["checkpoints"])
    if (rules := options.get("rules")) is not None:
        if isinstance(rules, str | PathLike) or callable(rules):
            raise UsageError("rules takes a list of rules, or of the files that hold them.")
        rules = list(rules)
        options["rules"] = [os.fspath(each) for each in rules if isinstance(each, str | PathLike)]
        options["rule_functions"] = [e for e in rules if not isinstance(e, str | PathLike)]
    return options


def _name_in(baseline: Baseline | None, own: str) -> str:
    names = list({**baseline.graphs, **baseline.unreached}) if baseline else []
    if baseline and names[1:] and own not in names:
        raise UsageError(f"{baseline.path} has several graphs. Give one as name: {names}.")
    return names[0] if len(names) == 1 else own
