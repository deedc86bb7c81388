"""Refuse the connections that Python code would open, and keep a record of them."""

import functools
import socket
import ssl
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn
from unittest import mock

from properties.audit import source
from properties.audit.core.events import Connection
from properties.audit.core.run import Run
from properties.compat.langgraph.trace import current_call

_LOOKUPS = ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr")
_MAX_RETRIES = 20


class Blocked(ConnectionRefusedError):
    """An ordinary network error, so that a node's fallback is audited too."""


class BlockedForGood(BaseException):
    """Ends the run past any retries, which could only wait in vain."""


@contextmanager
def installed(run: Run) -> Iterator[None]:
    def blocked(owner: Any, name: str, address_in: Callable[..., Any]) -> Any:
        original = getattr(owner, name)

        def stand_in(*args: Any, **kwargs: Any) -> Any:
            # Where the system has no socket pairs, an event loop makes one by connecting to itself.
            if sys._getframe(1).f_code.co_name.endswith("socketpair"):
                return original(*args, **kwargs)
            refuse(run, address_in(*args, **kwargs))

        return mock.patch.object(owner, name, stand_in)

    with ExitStack() as patches:
        for name in _LOOKUPS:
            patches.enter_context(
                blocked(socket, name, lambda host=None, port=None, *_, **__: (host, port))
            )
        for name in ("connect", "connect_ex", "sendto"):
            patches.enter_context(blocked(socket.socket, name, lambda *given: given[-1]))
        if run.process.is_owned:
            # Each new client would read every certificate, which takes longer than a whole run.
            # In a caller's process it has to, since it may be used in earnest later.
            for name in ("load_verify_locations", "set_default_verify_paths"):
                patches.enter_context(
                    mock.patch.object(ssl.SSLContext, name, lambda *_, **__: None)
                )
            one_for_all = functools.cache(ssl.create_default_context)
            patches.enter_context(mock.patch.object(ssl, "create_default_context", one_for_all))
        yield


def refuse(run: Run, address: Any) -> NoReturn:
    """Record an attempt to reach a socket's address, and let it fail."""
    run.on_connection(None)
    call, recording, shown = current_call.get(), run.recording, readable(address)
    location = source.called_from() if call or source.own_frames() else ""
    recording.record(Connection(call, shown, location, _caller()))
    insistent = len(recording.so_far(Connection)) > _MAX_RETRIES
    if call and (call.path in run.learnt.offline or insistent):
        raise BlockedForGood
    raise Blocked(f"graphlaws blocked a connection to {shown}")


def _caller() -> str:
    """The name by which `--stub` knows the user's function that connects."""
    named = (f"{f.f_globals['__name__']}.{f.f_code.co_qualname}" for f in source.own_frames())
    return next((name for name in named if "<" not in name), "socket.create_connection")


def readable(address: Any) -> str:
    parts = address[:2] if isinstance(address, tuple) else [address]
    texts = (part.decode(errors="replace") if isinstance(part, bytes) else part for part in parts)
    return ":".join(str(text) for text in texts if text is not None)
