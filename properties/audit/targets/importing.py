"""Import a target's module, again if need be, and find the target in it."""

import ast
import functools
import importlib
import importlib.machinery
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from properties.audit import source, syntax
from properties.audit.laws.wording import describe
from properties.audit.targets import packages
from properties.audit.targets.factories import is_graph
from properties.audit.targets.loading import Loaded
from properties.audit.targets.naming import Target
from properties.compat.langgraph import graphs
from properties.errors import UsageError


def extend_path(target: Target, folder: Path) -> None:
    file = target.module if isinstance(target.module, Path) else None
    first = [packages.root_of(file)] if file else []
    sys.path[:0] = [str(each) for each in (*first, *target.folders, folder)]
    sys.path += map(str, packages.folders_within(file) if file else ())


def claim_package(target: Target) -> None:
    """A target in an installed package is the user's code from its import on."""
    top = str(target.module).partition(".")[0]
    spec = importlib.machinery.PathFinder.find_spec(top) if isinstance(target.module, str) else None
    source.count_as_own([(spec and spec.origin) or str(target.module)])


def forget_users_modules(keep: set[str]) -> None:
    for name in sorted(sys.modules.keys() - keep):
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
        is_orphan = (parent := name.rpartition(".")[0]) and parent not in sys.modules
        if source.is_own(file) if file else is_orphan and hasattr(sys.modules[name], "__path__"):
            del sys.modules[name]


def load(target: Target) -> Loaded:
    """An error after the graph is made, as in a demonstration at the end, does not stop it."""
    if isinstance(target.module, Path) and not target.module.is_file():
        raise UsageError(f"{target.name}: there is no file {target.module}.")
    first, ending = target.attribute.partition(".")[0], None
    try:
        namespace = vars(_import(target.module))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        namespace, ending = _made_before(error, target.module, first), error
        if not namespace:
            at = source.at_place_of(error)
            raise UsageError(f"{target.name} does not load: {describe(error)}{at}.") from error
    module = sys.modules.get(namespace["__name__"]) if not ending else None
    try:
        found = functools.reduce(
            getattr, target.attribute.split("."), module or SimpleNamespace(**namespace)
        )
    except AttributeError:
        names = [name for name, value in namespace.items() if is_graph(value)]
        others = f" Its graphs: {', '.join(names)}." if names else ""
        raise UsageError(
            f"{target.name}: the module has no {target.attribute!r}.{others}"
        ) from None
    file = namespace.get("__file__") or ""
    return Loaded(
        found, namespace, source.place(file, max(_bindings(file, first), default=1)), ending
    )


def _made_before(error: BaseException, module: Path | str, name: str) -> dict[str, Any]:
    """The module's namespace, if `name` had its final value by then and is no builder."""
    for frame, line in traceback.walk_tb(error.__traceback__):
        space, file = frame.f_globals, frame.f_code.co_filename
        if frame.f_code.co_name == "<module>" and module in (space.get("__name__"), Path(file)):
            is_whole = any(map(graphs.is_compiled, space.values()))
            finished = name in space and max(_bindings(file, name), default=0) < line
            if is_whole and finished and not hasattr(space[name], "add_node"):
                # As if the import had ended well, so that its classes come back from storage.
                vars(sys.modules.setdefault(space["__name__"], ModuleType(""))).update(space)
                return space
    return {}


def _bindings(file: str, name: str) -> list[int]:
    """The lines at which the module's top level gives `name` a value."""
    lines = []
    for statement in getattr(syntax.of(file), "body", ()):
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            lines += [statement.lineno] * (statement.name == name)
        elif "__main__" not in ast.unparse(getattr(statement, "test", ast.Pass())):
            stored = (n for n in ast.walk(statement) if isinstance(n, ast.Name) and n.id == name)
            lines += [node.lineno for node in stored if isinstance(node.ctx, ast.Store)]
    return lines


def _import(module: Path | str) -> ModuleType:
    if isinstance(module, str):
        return importlib.import_module(module)
    name = packages.module_name(module)
    if packages.root_of(module) != module.parent:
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
