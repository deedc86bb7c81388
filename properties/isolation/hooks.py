"""Listen to Python's audit events (PEP 578), which announce a write, a load or a new process."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

Listener = Callable[..., None]
"""Gets the event's arguments. What it raises stops the operation."""

_listeners: dict[str, tuple[Listener, ...]] = {}


class _Direct(threading.local):
    """While it is on, this thread does our own work, which is neither redirected nor refused."""

    on = False

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        before, self.on = self.on, True
        try:
            yield
        finally:
            self.on = before


direct = _Direct()


@contextlib.contextmanager
def listening(listeners: Mapping[str, Listener]) -> Iterator[None]:
    """Call each listener at its event, in any thread."""
    _install()
    for event, listener in listeners.items():
        _listeners[event] = (*_listeners.get(event, ()), listener)
    try:
        yield
    finally:
        for event, listener in listeners.items():
            _listeners[event] = tuple(kept for kept in _listeners[event] if kept is not listener)


@functools.cache
def _install() -> None:
    """Python cannot remove a hook, so there is only ever one."""

    def dispatch(event: str, arguments: tuple[Any, ...]) -> None:  # pragma: no cover (not traced)
        if event in _listeners and not direct.on:
            for listener in _listeners[event]:
                listener(*arguments)

    sys.addaudithook(dispatch)
