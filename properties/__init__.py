"""graphlaws: property-based verification for LangGraph.

The names in `__all__` are the public API. All else in this package is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from properties.errors import UsageError
from properties.version import __version__

if TYPE_CHECKING:
    from properties import strategies
    from properties.api.audit import assert_sound, audit_graph, replay
    from properties.api.diff import assert_equivalent, diff_graphs
    from properties.api.mended import assert_mended
    from properties.api.model import StandInModel
    from properties.api.reducers import assert_reducer
    from properties.api.upgrade import assert_upgradable, audit_upgrade
    from properties.audit.rules.history import History
    from properties.audit.rules.rule import rule
    from properties.grading.vectors import assert_vector, oracle, oracle_vectors

__all__ = [
    "History",
    "StandInModel",
    "UsageError",
    "__version__",
    "assert_equivalent",
    "assert_mended",
    "assert_reducer",
    "assert_sound",
    "assert_upgradable",
    "assert_vector",
    "audit_graph",
    "audit_upgrade",
    "diff_graphs",
    "oracle",
    "oracle_vectors",
    "replay",
    "rule",
    "strategies",
]

# Imported on first use, so that the oracles never wait for LangGraph.
_HOMES = {
    "History": "audit.rules.history",
    "StandInModel": "api.model",
    "assert_equivalent": "api.diff",
    "assert_mended": "api.mended",
    "assert_reducer": "api.reducers",
    "assert_sound": "api.audit",
    "assert_upgradable": "api.upgrade",
    "assert_vector": "grading.vectors",
    "audit_graph": "api.audit",
    "audit_upgrade": "api.upgrade",
    "diff_graphs": "api.diff",
    "oracle": "grading.vectors",
    "oracle_vectors": "grading.vectors",
    "replay": "api.audit",
    "rule": "audit.rules.rule",
}


def __getattr__(name: str) -> Any:
    if name == "strategies":
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
