"""Read `[tool.graphlaws]` in pyproject.toml: which graphs to audit, and with which options."""

import difflib
import json
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from properties.audit.core import flags
from properties.audit.core.options import FLAGS, Options
from properties.audit.targets import naming
from properties.audit.targets.naming import Target
from properties.decoding import read_text
from properties.errors import UsageError

FILE = Path("pyproject.toml")
FormatName = Literal["text", "json", "junit", "html", "sarif", "markdown"]
FORMATS = get_args(FormatName)

_TABLE = "tool.graphlaws"
_SERVERS_FILE = "langgraph.json"
_NO_TARGET = (
    "Say which graph to audit: give a TARGET such as agent.py:graph, list it under `targets` in "
    f"[{_TABLE}] of {FILE}, or run this beside a {_SERVERS_FILE}."
)
_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]{0,20})(\.[0-9]+)?", re.IGNORECASE | re.ASCII)
Values = dict[str, Any]
"""Options by their keywords in Python."""


OF_A_GRAPH = {name: flag.kind for name, flag in FLAGS.items()}
OF_THE_RUN = {
    "targets": flags.NAMES,
    "graphs": flags.TABLE,
    "jobs": flags.COUNT,
    "verbose": flags.SWITCH,
    "format": flags.one_of(*FORMATS),
    "outputs": flags.NAMES,
}


@dataclass(frozen=True)
class Settings:
    """`shared` is for every graph. `own` has each graph's table, under its target."""

    shared: Values = field(default_factory=dict)
    own: dict[str, Values] = field(default_factory=dict)

    def targets(self) -> list[Target]:
        """Each graph once, though it may be named twice."""
        if "targets" in self.shared:
            named = [(spec, f"{_TABLE}.targets") for spec in self.shared["targets"]]
        else:
            served = [_SERVERS_FILE] if Path(_SERVERS_FILE).is_file() else []
            named = [(spec, "") for spec in served] + [(s, _table_of(s)) for s in self.own]
        found: dict[object, Target] = {}
        for target in (each for spec, place in named for each in _find(spec, place)):
            found.setdefault((target.module, target.attribute), target)
        if not found:
            raise UsageError(_NO_TARGET + _elsewhere())
        # Or a slip in a table's name would lose its options, and nobody would know.
        for spec in self.own:
            if not any((t.module, t.attribute) in found for t in _find(spec, _table_of(spec))):
                close = difflib.get_close_matches(spec, [each.name for each in found.values()], 1)
                advice = f" Did you mean {_shown(close[0])}?" if close else ""
                raise _error(_table_of(spec), f"that graph is not among the targets.{advice}")
        return list(found.values())

    def of(self, target: Target, given: Values) -> Values:
        """What is given wins over the graph's table, and that over the shared one."""
        tables = [
            table
            for spec, table in self.own.items()
            if any(map(target.is_same_graph, _find(spec, _table_of(spec))))
        ]
        values: Values = {}
        for layer in (self.shared, *tables, given):
            for key, value in layer.items():
                if key in FLAGS:
                    values[key] = _added(values.get(key), value) if FLAGS[key].adds_up else value
        if isinstance(values.get("contexts"), dict):
            values["contexts"] = [values["contexts"]]
        return values


def _added(earlier: Any, later: Any) -> Any:
    if isinstance(later, Mapping):
        return {**(earlier or {}), **later}
    return list(dict.fromkeys([*(earlier or ()), *later]))


def read() -> Settings:
    table = _table_in(FILE)
    shared = _checked(table, _TABLE, OF_A_GRAPH | OF_THE_RUN)
    own = {
        spec: _checked(each, _table_of(spec), OF_A_GRAPH)
        for spec, each in shared.pop("graphs", {}).items()
    }
    return Settings(shared, own)


def _table_in(path: Path) -> Any:
    """A file that does not speak of graphlaws is none of our business, however broken."""
    if not os.path.isfile(path):  # noqa: PTH113 (it never raises)
        return {}
    try:
        text = read_text(path)
    except UsageError:
        if os.access(path, os.R_OK) and b"graphlaws" not in path.read_bytes():
            return {}
        raise
    try:
        document = tomllib.loads(re.sub("\r\n?", "\n", text))
    except (ValueError, RecursionError) as error:
        if _TABLE not in text:
            return {}
        raise UsageError(f"{path} is not valid TOML: {error}.") from None
    tools = tools if isinstance(tools := document.get("tool"), dict) else {}
    if "graphlaws" not in tools:
        slips = [f"tool.{name}" for name in tools if _is_our_name(name)]
        slips += [name for name in document if _is_our_name(name)]
        slips += ["tools.graphlaws"] * bool(re.search(r"^\s*\[tools\.graphlaws", text, re.M))
        if slips:
            raise UsageError(f"{path} has a table [{slips[0]}]. Did you mean [{_TABLE}]?")
    return tools.get("graphlaws", {})


def _is_our_name(name: str) -> bool:
    return difflib.SequenceMatcher(None, name.lower(), "graphlaws").ratio() > 0.85


def _checked(table: Any, place: str, kinds: Mapping[str, flags.Kind]) -> Values:
    if not isinstance(table, dict):
        raise _error(place, f"it takes a table of options, not {_shown(table)}.")
    values: Values = {}
    for key, value in table.items():
        # An option may be spelt as its flag or as its keyword: `real-tool`, `real_tools`.
        spelt = key.replace("-", "_")
        name = next((each for each in (spelt, f"{spelt}s") if each in OF_A_GRAPH | OF_THE_RUN), "")
        at = f"{place}.{key}"
        if name in values:
            raise _error(at, f"{name.replace('_', '-')} is set twice, in two spellings.")
        if name and name not in kinds:
            raise _error(at, f"it is for the whole run. Move it to [{_TABLE}].")
        if not name:
            raise _error(at, f"there is no such option. {_advice_on_key(key, value, kinds)}")
        _require_kind(name, value, kinds[name], at)
        values[name] = value
    return values


def _advice_on_key(key: str, value: Any, kinds: Mapping[str, flags.Kind]) -> str:
    if key.replace("_", "-") == "update-baseline":
        return "It would accept every new finding, so it is only a flag."
    if ":" in key and isinstance(value, dict):
        return f"Did you mean [{_table_of(key)}]?"
    keys = sorted(each.replace("_", "-") for each in kinds)
    close = difflib.get_close_matches(key.lower().replace("_", "-"), keys, 1)
    return f"Did you mean {close[0]}?" if close else f"The options: {', '.join(keys)}."


def _require_kind(name: str, value: Any, kind: flags.Kind, at: str) -> None:
    if not kind.holds(value):
        raise _error(at, f"it takes {kind.title}, not {_shown(value)}.{_advice_on(value, kind)}")
    try:
        if name != "graphs":
            json.dumps(value, allow_nan=False)
        if kind is flags.NUMBER:
            Options(**{name: value})
    except UsageError as error:
        raise _error(at, f"{str(error)[0].lower()}{str(error)[1:]}") from None
    except (TypeError, ValueError):
        raise _error(at, "JSON cannot hold a date, a time, nan or inf. Put it in quotes.") from None


def _advice_on(value: Any, kind: flags.Kind) -> str:
    guesses: list[Any] = [[value], *(value if isinstance(value, list) and not value[1:] else ())]
    if isinstance(value, str):
        guesses += difflib.get_close_matches(value.lower(), kind.words, 1)
        guesses += [json.loads(value.lower())] if _LITERAL.fullmatch(value) else []
    return next((f" Did you mean {_shown(each)}?" for each in guesses if kind.holds(each)), "")


def _find(spec: str, place: str) -> list[Target]:
    try:
        return naming.find(spec)
    except UsageError as error:
        raise (_error(place, str(error)) if place else error) from None


def _elsewhere() -> str:
    """Paths in the settings, and in what they lead to, start at the folder of the run."""
    for folder in Path.cwd().parents:
        try:
            if _table_in(folder / FILE):
                return f" {folder / FILE} has such a table: run this in that folder."
        except UsageError:
            continue
    return ""


def _table_of(spec: str) -> str:
    return f"{_TABLE}.graphs.{_shown(spec)}"


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _error(place: str, words: str) -> UsageError:
    return UsageError(f"{FILE}, at {place}: {words}")
