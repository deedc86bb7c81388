"""What a LangGraph server makes of its langgraph.json. Importing this does not import LangGraph."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_IDENTITY = "audit"

CLIENT_VARIABLES = {"__LANGGRAPH_DEFER_LOOPBACK_TRANSPORT": "true"}
"""With these, `get_client()` does not try to import a whole server each time that it is called."""


@dataclass(frozen=True)
class Server:
    """The settings that bear on a run.

    `refused` has the parts of the graph, such as its own "checkpointer", with which the server
    would not start.
    """

    has_auth: bool = False
    pickles: bool = True
    refused: tuple[str, ...] = ()

    @property
    def settings(self) -> dict[str, Any]:
        """What it adds to `configurable` about who is asking."""
        if not self.has_auth:
            return {}
        return {
            "langgraph_auth_user": User(),
            "langgraph_auth_user_id": _IDENTITY,
            "langgraph_auth_permissions": [],
        }


@dataclass(frozen=True)
class User:
    """Who is asking. A project's handler may add any field, so each name has a text."""

    identity: str = _IDENTITY
    display_name: str = _IDENTITY
    is_authenticated: bool = True
    permissions: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _IDENTITY

    def __getitem__(self, name: str) -> Any:
        return vars(self).get(name, _IDENTITY)

    def __contains__(self, name: object) -> bool:
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def get(self, name: str, default: Any = None) -> Any:
        return vars(self).get(name, _IDENTITY if default is None else default)


def refused_parts(target: Any) -> tuple[str, ...]:
    """`langgraph dev` looks at a compiled graph as it starts, and not at a factory's."""
    return tuple(part for part in ("checkpointer", "store") if _has_own(target, part))


def _has_own(target: Any, part: str) -> bool:
    return not isinstance(getattr(target, part, None), bool | None)
