"""Read a `TARGET`: `file.py:name`, `package.module:name` or a `langgraph.json`."""

import io
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from properties.compat.langgraph.server import Server
from properties.decoding import read_text
from properties.errors import UsageError

_FORMS = "Give file.py:name, package.module:name or a langgraph.json."
_KINDS: dict[str, tuple[Any, str]] = {
    "dependencies": (list, "a list"),
    "env": (str | dict, "a file's name or an object"),
    "store": (dict, "an object"),
    "index": (dict, "an object"),
    "auth": (dict, "an object"),
    "checkpointer": (dict, "an object"),
    "serde": (dict, "an object"),
}
_JAVASCRIPT = (".ts", ".mts", ".cts", ".js", ".mjs", ".cjs")


@dataclass(frozen=True)
class Target:
    """One graph. `module` is a file's absolute path or a dotted name; `folders` go on the path.

    `config_files` are the langgraph.json that lists it, and the file of its variables.
    `skipped` has a line for each graph there that is not in Python.
    """

    name: str
    module: Path | str
    attribute: str
    folders: tuple[Path, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    served: bool = False
    store_index: dict[str, Any] | None = None
    config_files: tuple[Path, ...] = ()
    server: Server | None = None
    skipped: tuple[str, ...] = ()

    def is_same_graph(self, other: "Target") -> bool:
        return (self.module, self.attribute) == (other.module, other.attribute)


def find(spec: str) -> list[Target]:
    path = Path(spec)
    if (path / "langgraph.json").is_file():
        return _listed_in(path / "langgraph.json")
    if path.suffix == ".json":
        return _listed_in(path)
    config, _, name = spec.rpartition(":")
    if not config.endswith(".json"):
        if not (parts := _split(spec, Path.cwd())):
            raise UsageError(f"{spec} does not say which graph to audit. {_FORMS}")
        module, attribute = parts
        if isinstance(module, Path) and not module.is_file():
            raise UsageError(f"There is no file {config}.")
        return [Target(spec, module, attribute)]
    listed = _listed_in(Path(config))
    chosen = [replace(target, skipped=()) for target in listed if target.name == spec]
    if not chosen:
        raise UsageError(
            f"{config} has no graph {name!r}. It has {', '.join(t.name for t in listed)}."
            + "".join(f" {line}" for line in listed[0].skipped)
        )
    return chosen


def find_one(spec: str) -> Target:
    target, *others = find(spec)
    if others:
        raise UsageError(f"{spec} has several graphs. Name one, such as {target.name}.")
    return target


def _split(spec: str, folder: Path) -> tuple[Path | str, str] | None:
    module, _, attribute = spec.rpartition(":")
    if not module or not all(part.isidentifier() for part in attribute.split(".")):
        return None
    if all(part.isidentifier() for part in module.split(".")) and not module.endswith(".py"):
        return module, attribute
    return (folder / module).resolve(), attribute


def _listed_in(path: Path) -> list[Target]:
    text = read_text(path)
    try:
        config = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}.") from error
    graphs = config.get("graphs") if isinstance(config, dict) else None
    if not graphs or not isinstance(graphs, dict):
        raise UsageError(f'{path} lists no "graphs".')
    home, env = path.resolve().parent, _setting(path, config, "env")
    dependencies = _setting(path, config, "dependencies") or ()
    local = [home / each for each in dependencies if isinstance(each, str)]
    folders = [part for each in [home, *local] for part in (each, each / "src") if part.is_dir()]
    serde = _setting(path, _setting(path, config, "checkpointer") or {}, "serde") or {}
    has_auth = bool(_setting(path, config, "auth"))
    served: dict[str, Any] = {
        "server": Server(has_auth=has_auth, pickles=bool(serde.get("pickle_fallback", True))),
        "folders": tuple(folders),
        "variables": _variables(env, home),
        "served": True,
        "store_index": _setting(path, _setting(path, config, "store") or {}, "index"),
        "config_files": (path, home / env) if isinstance(env, str) else (path,),
    }
    targets, skipped = [], []
    for name, entry in graphs.items():
        spec = entry.get("path") if isinstance(entry, dict) else entry
        if isinstance(spec, str) and (spec.rpartition(":")[0] or spec).endswith(_JAVASCRIPT):
            skipped.append(f"{path}:{name} is skipped: it is in TypeScript or JavaScript.")
            continue
        if not (parts := _split(spec, home) if isinstance(spec, str) else None):
            raise UsageError(f'In {path}, the graph {name!r} needs a path such as "app.py:graph".')
        targets.append(Target(f"{path}:{name}", *parts, **served))
    if not targets:
        raise UsageError(f"{path} lists no graph in Python. {' '.join(skipped)}")
    return [replace(target, skipped=tuple(skipped)) for target in targets]


def _setting(path: Path, holder: dict[str, Any], key: str) -> Any:
    kind, title = _KINDS[key]
    if (value := holder.get(key)) and not isinstance(value, kind):
        raise UsageError(f'In {path}, "{key}" takes {title}, not {json.dumps(value)}.')
    return value or None


def _variables(env: dict[str, Any] | str | None, home: Path) -> dict[str, str]:
    """The file may be absent, since it is seldom committed."""
    if isinstance(env, dict):
        return {name: str(value) for name, value in env.items()}
    if env is None or not (home / env).is_file():
        return {}
    from dotenv import dotenv_values

    values = dotenv_values(stream=io.StringIO(read_text(home / env), newline=None))
    return {name: value for name, value in values.items() if value is not None}
