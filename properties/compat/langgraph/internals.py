"""Reach LangGraph's private parts, with a clear error if one has moved."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib import metadata
from typing import Any
from unittest import mock

import langgraph.pregel  # noqa: F401 (it imports the modules that are looked up)

from properties.errors import UsageError


def unsupported(symptom: str) -> UsageError:
    return UsageError(
        f"graphlaws cannot watch the graphs of langgraph {metadata.version('langgraph')}: "
        f"{symptom}. No verdict would mean anything. Upgrade graphlaws, or install an earlier "
        "langgraph."
    )


def module(name: str) -> Any:
    """A module of `langgraph.pregel`, whose name has an underscore in newer versions."""
    for path in (f"langgraph.pregel._{name}", f"langgraph.pregel.{name}"):
        if path in sys.modules:
            return sys.modules[path]
    raise unsupported(f"it has no module langgraph.pregel._{name}")


def wrapped(owner: Any, name: str, wrap: Callable[[Any], Any]) -> AbstractContextManager[Any]:
    """Replace a function by `wrap(function)` for a while."""
    if not hasattr(owner, name):
        raise unsupported(f"{owner.__name__} has no {name}")
    return mock.patch.object(owner, name, wrap(getattr(owner, name)))
