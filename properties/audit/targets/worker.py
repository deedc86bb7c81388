"""In a worker: import one target and audit it."""

import functools
import importlib
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from langgraph.graph import StateGraph

from properties.audit import source
from properties.audit.core.results import AuditResult
from properties.audit.laws.wording import describe
from properties.audit.targets.batch import Audit
from properties.audit.targets.harness import audit_target
from properties.audit.targets.naming import Target
from properties.compat.langgraph import graphs
from properties.errors import UsageError
from properties.isolation import heartbeat

_IMPORT_SECONDS = 20.0


def run(task: tuple[Audit, Path, dict[str, str]]) -> AuditResult | UsageError:
    (target, options, replaying), folder, variables = task
    os.chdir(folder)
    os.environ.update(variables)
    home = (
        [_package_root(target.module), target.module.parent]
        if isinstance(target.module, Path)
        else []
    )
    sys.path[:0] = [str(each) for each in (*home[:1], *target.folders, folder)]
    sys.path += [str(each) for each in home[1:]]
    heartbeat.announce(None, seconds=max(options.timeout, _IMPORT_SECONDS))
    try:
        with _room_for_a_namesake():
            return audit_target(target.name, lambda: _load(target), options, replaying)
    except UsageError as error:
        return UsageError(str(error))


@contextmanager
def _room_for_a_namesake() -> Iterator[None]:
    """The target's project may have a `properties` of its own. Ours is fully loaded by now."""
    ours = {name: each for name, each in sys.modules.items() if name.split(".")[0] == "properties"}
    found = importlib.machinery.PathFinder.find_spec("properties")
    if found and found.origin != ours["properties"].__file__:
        for name in ours:
            del sys.modules[name]
    try:
        yield
    finally:
        sys.modules.update(ours)


def _load(target: Target) -> tuple[Any, dict[str, Any]]:
    try:
        module = _import(target.module)
    except (Exception, SystemExit) as error:
        where = source.raised_at(error)
        at = f" at {where}" if where else ""
        raise UsageError(f"{target.name} does not load: {describe(error)}{at}.") from error
    try:
        return functools.reduce(getattr, target.attribute.split("."), module), vars(module)
    except AttributeError:
        names = [
            name
            for name, value in vars(module).items()
            if isinstance(value, StateGraph) or graphs.is_compiled(value)
        ]
        others = f" Its graphs: {', '.join(names)}." if names else ""
        raise UsageError(
            f"{target.name}: the module has no {target.attribute!r}.{others}"
        ) from None


def _import(module: Path | str) -> ModuleType:
    if isinstance(module, str):
        return importlib.import_module(module)
    name = ".".join(module.relative_to(_package_root(module)).with_suffix("").parts)
    if (module.parent / "__init__.py").is_file():
        return importlib.import_module(name.removesuffix(".__init__"))
    if getattr(sys.modules.get(name), "__file__", None) == str(module):
        return sys.modules[name]
    # Under its own name if that is free, so that its classes can come back from a checkpoint.
    name = f"audited_{name.replace('.', '_')}" if name in sys.modules or "." in name else name
    loader = importlib.machinery.SourceFileLoader(name, str(module))
    spec = importlib.util.spec_from_file_location(name, module, loader=loader)
    assert spec is not None
    sys.modules[name] = loaded = importlib.util.module_from_spec(spec)
    loader.exec_module(loaded)
    return loaded


def _package_root(file: Path) -> Path:
    return next(folder for folder in file.parents if not (folder / "__init__.py").is_file())
