"""The flags that `audit`, `diff` and `upgrade` share, and the audits that they make of them."""

import inspect
import secrets
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from properties.audit.core.flags import Flag
from properties.audit.core.options import FLAGS, Options
from properties.audit.stored import urls
from properties.audit.targets import naming, real_inputs, settings
from properties.cli import auditing, output
from properties.errors import UsageError

_REPLAY_WITH_NO_REPORT = "graphlaws replay audit.json  # once --output audit.json has written it"


class Subject(NamedTuple):
    """A graph, the words of the command that lead to it, and the options of an upgrade."""

    graph: naming.Target
    words: Sequence[str]
    versions: Mapping[str, Any] = {}


def taken_by(command: Callable[..., None]) -> Callable[..., None]:
    """Have Typer give a command the flags of an audit, in place of its `**options`."""
    *own, _ = inspect.signature(command).parameters.values()
    _, _, *of_the_run, _ = inspect.signature(run).parameters.values()
    parameters = [*own, *(_parameter(name, flag) for name, flag in FLAGS.items()), *of_the_run]
    vars(command)["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _parameter(name: str, flag: Flag) -> inspect.Parameter:
    kind = flag.kind
    option = typer.Option(
        # The other half of a switch undoes a setting.
        f"{flag.spelt}/{_undoing(flag)}" if kind.typed is bool else flag.spelt,
        help=f"{flag.help} Can be repeated." if kind.typed == list[str] else flag.help,
        metavar=flag.metavar or kind.metavar,
        min=kind.least,
        show_default=flag.usual or False,
    )
    annotation: Any = Annotated[*(kind.typed | None, option)]
    return inspect.Parameter(
        name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=annotation
    )


def _undoing(switch: Flag) -> str:
    return f"--no-{switch.spelt.removeprefix('--')}"


def run(
    project: settings.Settings,
    subjects: Sequence[Subject],
    update_baseline: Annotated[
        bool, typer.Option("--update-baseline", help="Accept this audit's findings as known.")
    ] = False,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, help="How many graphs to audit at once.", show_default="the cores"),
    ] = None,
    verbose: Annotated[
        bool | None,
        typer.Option("--verbose/--no-verbose", "-v", help="Also show the routine notes and skips."),
    ] = None,
    format: auditing.Format = None,
    outputs: auditing.Outputs = None,
    **typed: Any,
) -> None:
    from properties.audit.targets.batch import Audit
    from properties.reports.baselines import Baseline

    typed, fail_on = _given(typed), typed.get("fail_on")
    flags = {name: FLAGS[name].kind.parse(typed[name], FLAGS[name].spelt) for name in typed}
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
        if values.get("checkpoints") and not urls.is_connection(values["checkpoints"]):
            read.append(Path(values["checkpoints"]))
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
    return {name: value for name, value in values.items() if value not in (None, [])}


def _arguments(typed: dict[str, Any]) -> Iterator[str]:
    """The flags as they were typed. The settings apply again by themselves."""
    for name in filter(typed.__contains__, FLAGS):
        flag, value = FLAGS[name], typed[name]
        if isinstance(value, bool):
            yield flag.spelt if value else _undoing(flag)
        elif name == "checkpoints":
            yield from (flag.spelt, urls.without_password(value))
        elif name not in ("fail_on", "max_time"):  # neither changes what is found on a case
            for item in value if isinstance(value, list) else [value]:
                yield from (flag.spelt, f"{item:g}" if isinstance(item, float) else str(item))
