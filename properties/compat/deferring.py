"""Put off the parts of LangGraph's import that only a client of its online services needs."""

import importlib.util
import sys
from typing import Any

# LangGraph needs one small module of each, but their `__init__` imports every other too.
_PACKAGES = ("langsmith.types", "langgraph_sdk")


def defer_clients() -> None:
    for name in _PACKAGES:
        defer(name)


def defer(name: str) -> None:
    """Run a package's `__init__` only when one of its names is wanted. Its modules import as ever.

    `importlib.util.LazyLoader` would run it for those too, since they ask for its `__path__`.
    """
    spec = None if name in sys.modules else importlib.util.find_spec(name)
    if spec is None or spec.loader is None or spec.submodule_search_locations is None:
        return
    package, loader = importlib.util.module_from_spec(spec), spec.loader

    def load(attribute: str) -> Any:
        del package.__getattr__
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load
    sys.modules[name] = package
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, package)
