"""Refuse the connections that Python code would open, and keep a record of them."""

import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self
from unittest import mock

from properties.audit import source
from properties.compat.langgraph.trace import Call, current_call

_LOOKUPS = ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr")
_MAX_RETRIES = 20


class Blocked(ConnectionRefusedError):
    """An ordinary network error, so that a node's fallback is audited too."""


class BlockedForGood(BaseException):
    """Ends the run past any retries, which could only wait in vain."""


@dataclass(frozen=True)
class Attempt:
    address: str
    location: str
    call: Call | None


class Firewall:
    """`attempts` is for the caller to read and clear. `hopeless` holds paths of nodes."""

    def __init__(self, *, active: bool) -> None:
        self.attempts: list[Attempt] = []
        self.hopeless: set[str] = set()
        self._active = active
        self._patches = ExitStack()

    def __enter__(self) -> Self:
        if self._active:
            for name in _LOOKUPS:
                self._block(socket, name, lambda host=None, port=None, *_, **__: (host, port))
            for name in ("connect", "connect_ex", "sendto"):
                self._block(socket.socket, name, lambda *arguments: arguments[-1])
        return self

    def __exit__(self, *_: object) -> None:
        self._patches.close()

    def _block(self, owner: Any, name: str, address_in: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        def refuse(*args: Any, **kwargs: Any) -> Any:
            # Where the system has no socket pairs, an event loop makes one by connecting to itself.
            if sys._getframe(1).f_code.co_name.endswith("socketpair"):
                return original(*args, **kwargs)
            call = current_call.get()
            address = _readable(address_in(*args, **kwargs))
            self.attempts.append(Attempt(address, source.called_from(), call))
            if call and (call.path in self.hopeless or len(self.attempts) > _MAX_RETRIES):
                raise BlockedForGood
            raise Blocked(f"graphlaws blocked a connection to {address}")

        self._patches.enter_context(mock.patch.object(owner, name, refuse))


def _readable(address: Any) -> str:
    parts = address[:2] if isinstance(address, tuple) else [address]
    texts = (part.decode(errors="replace") if isinstance(part, bytes) else part for part in parts)
    return ":".join(str(text) for text in texts if text is not None)
