"""The options that `audit` and `upgrade` share, and the audits that they make of them."""

import inspect
import json
import secrets
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from properties.audit.core.options import DEFAULT_MIN_REACH, DEFAULT_TIMEOUT, Options
from properties.audit.core.results import FailOn
from properties.audit.targets import naming
from properties.cli import auditing, output, real_inputs, settings
from properties.errors import UsageError

_REPLAY_WITH_NO_REPORT = "graphlaws replay audit.json  # once --output audit.json has written it"
_SINGULAR = {f"{flag}s": flag for flag in ("answer", "effect", "stub", "real_tool")}


def _repeated(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=f"{text} Can be repeated.")


def _switch(name: str, text: str) -> Any:
    """Its other half undoes a setting."""
    return typer.Option(f"--{name}/--no-{name}", help=text, show_default=False)


def _number(metavar: str, text: str, default: float) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=f"{default:g}")


class Subject(NamedTuple):
    """A graph, the words of the command that lead to it, and the options of an upgrade."""

    graph: naming.Target
    words: Sequence[str]
    versions: Mapping[str, Any] = {}


def taken_by(command: Callable[..., None]) -> Callable[..., None]:
    """Have Typer give a command the options of `run`, in place of its `**options`."""
    *own, _ = inspect.signature(command).parameters.values()
    _, _, *shared = inspect.signature(run).parameters.values()
    vars(command)["__signature__"] = inspect.Signature([*own, *shared])
    command.__annotations__ = {each.name: each.annotation for each in (*own, *shared)}
    return command


def run(
    project: settings.Settings,
    subjects: Sequence[Subject],
    inputs: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Real inputs to add, as JSON Lines or an array."),
    ] = None,
    context: Annotated[
        str | None, typer.Option(metavar="JSON", help="The runtime context, or configurable.")
    ] = None,
    answers: Annotated[
        list[str] | None, _repeated("--answer", "JSON", "An answer to an interrupt().")
    ] = None,
    effects: Annotated[
        list[str] | None, _repeated("--effect", "NAME", "A function to record, not to run.")
    ] = None,
    private: Annotated[
        list[str] | None, _repeated("--private", "KEY", "A key that callers must not see.")
    ] = None,
    stubs: Annotated[
        list[str] | None, _repeated("--stub", "NAME=JSON", "What a function or tool returns.")
    ] = None,
    real_tools: Annotated[
        list[str] | None, _repeated("--real-tool", "NAME", "An installed package's tool to run.")
    ] = None,
    allow_network: Annotated[
        bool | None, _switch("allow-network", "Let the graph open connections.")
    ] = None,
    allow_writes: Annotated[
        bool | None, _switch("allow-writes", "Let the graph change files and run programs.")
    ] = None,
    trust: Annotated[
        list[str] | None,
        _repeated("--trust", "LIBRARY", "A native library to run where it cannot be confined."),
    ] = None,
    served: Annotated[
        bool | None, _switch("served", "A server supplies the checkpointer and the store.")
    ] = None,
    strict: Annotated[bool | None, _switch("strict", "Make each hardening note a warning.")] = None,
    turns: Annotated[
        int | None,
        typer.Option(min=1, help="The most turns of a thread.", show_default="as the code needs"),
    ] = None,
    ignore: Annotated[list[str] | None, _repeated("--ignore", "LAW", "A law to leave out.")] = None,
    rules: Annotated[
        list[str] | None, _repeated("--rules", "FILE", "A Python file with rules of your own.")
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Known findings, which do not fail the run.")
    ] = None,
    update_baseline: Annotated[
        bool, typer.Option("--update-baseline", help="Accept this audit's findings as known.")
    ] = False,
    fail_on: Annotated[
        FailOn | None, typer.Option(help="The least severity that exits 1.", show_default="warning")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="The same seed gives the same audit.", show_default="drawn")
    ] = None,
    examples: Annotated[
        int | None,
        typer.Option(help="Generated inputs.", show_default="100, or up to 600 to reach branches"),
    ] = None,
    timeout: Annotated[
        float | None, _number("SECONDS", "CPU time for one superstep.", DEFAULT_TIMEOUT)
    ] = None,
    min_reach: Annotated[
        float | None,
        _number("PERCENT", "The share of nodes and tools that a pass needs.", DEFAULT_MIN_REACH),
    ] = None,
    max_time: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="For one graph. Then it reports.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="How many graphs to audit at once.",
            show_default="the cores",
        ),
    ] = None,
    verbose: Annotated[
        bool | None,
        typer.Option("--verbose/--no-verbose", "-v", help="Also show the routine notes and skips."),
    ] = None,
    format: auditing.Format = None,
    outputs: auditing.Outputs = None,
) -> None:
    from properties.audit.targets.batch import Audit
    from properties.reports.baselines import Baseline

    typed: dict[str, Any] = {
        "allow_network": allow_network,
        "allow_writes": allow_writes,
        "trust": trust,
        "served": served,
        "strict": strict,
        "inputs": inputs,
        "context": context,
        "answers": answers,
        "effects": effects,
        "private": private,
        "stubs": stubs,
        "real_tools": real_tools,
        "ignore": ignore,
        "rules": rules,
        "baseline": baseline,
        "examples": examples,
        "turns": turns,
        "timeout": timeout,
        "min_reach": min_reach,
        "seed": seed,
    }
    flags = _given(
        typed
        | {
            "context": None if context is None else _parse_object(context),
            "answers": [_parse(each, "--answer") for each in answers or ()] or None,
            "stubs": dict(map(_parse_stub, stubs or ())),
            "max_time": max_time,
            "fail_on": fail_on,
        }
    )
    whole = project.shared | _given({"jobs": jobs, "verbose": verbose, "fail_on": fail_on})
    # The two flags are one choice, so neither is mixed with a setting. An upgrade takes no such
    # setting, or it would replace the audit's reports.
    if format or outputs or subjects[0].versions:
        whole |= {"format": format, "outputs": outputs or []}
    paths = list(map(Path, whole.get("outputs", ())))
    destinations = output.choose(whole.get("format"), paths, settings.FORMATS)
    least, drawn = whole.get("fail_on", "warning"), secrets.randbelow(1_000_000)
    audits: list[Audit] = []
    read: list[Path] = [settings.FILE]
    baselines: dict[Path, Baseline] = {}
    to_update: dict[str, tuple[Baseline, str]] = {}
    for graph, words, versions in subjects:
        values = {**project.of(graph, flags), **versions}
        if "seed" not in values:
            values |= {"seed": drawn, "uses_cache": True}
        read += [Path(values["checkpoints"])] if values.get("checkpoints") else []
        if values.get("fail_on") == least:
            del values["fail_on"]
        if file := values.pop("inputs", None):
            read.append(Path(file))
            values["inputs"], values["input_places"] = real_inputs.read(Path(file))
        command = ["graphlaws", *words, *_arguments(typed | {"seed": values["seed"]})]
        if file := values.pop("baseline", None):
            read.append(path := Path(file))
            kept = Baseline.read(path, updating=update_baseline)
            kept = baselines.setdefault(path.resolve(), kept)
            values["baseline"] = kept.findings(kept.name_of(graph))
            values["accepted_unreached"] = kept.unreached.get(kept.name_of(graph), ())
            to_update |= {graph.name: (kept, kept.name_of(graph))} if update_baseline else {}
        values["served"] = values.get("served", graph.served)
        options = Options(
            **values,
            store_index=graph.store_index,
            server=graph.server,
            reproduce=shlex.join(command),
        )
        audits.append(Audit(graph, options))
    if update_baseline and not to_update:
        raise UsageError("--update-baseline needs --baseline FILE, or `baseline` in the settings.")
    for path in destinations.files:
        if path.resolve() in baselines:
            raise UsageError(f"--output {path} is the baseline. Give another name.")
    report = next((str(path) for path, name in destinations.files.items() if name == "json"), "")
    replay = f"graphlaws replay {shlex.quote(report)}" if report else _REPLAY_WITH_NO_REPORT
    auditing.carry_out(
        audits,
        destinations,
        least,
        read,
        replay,
        jobs=whole.get("jobs"),
        verbose=whole.get("verbose", False),
        to_update=to_update,
    )


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _arguments(typed: dict[str, Any]) -> Iterator[str]:
    """The flags as they were typed. The settings apply again by themselves."""
    for name, value in _given(typed).items():
        flag = _SINGULAR.get(name, name).replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        else:
            for each in value if isinstance(value, list) else [value]:
                yield from (f"--{flag}", f"{each:g}" if isinstance(each, float) else str(each))


def _parse(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        advice = f" For a text, write '\"{text}\"'." if text.isalpha() else ""
        raise UsageError(f"{where} is not valid JSON: {error.msg}.{advice}") from error


def _parse_object(text: str) -> dict[str, Any]:
    if not isinstance(context := _parse(text, "--context"), dict):
        raise UsageError('--context takes a JSON object, such as {"user_id": "u1"}.')
    return context


def _parse_stub(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise UsageError(f"--stub takes NAME=JSON, such as search='[]', not {text!r}.")
    return name, _parse(value, f"--stub {name}")
