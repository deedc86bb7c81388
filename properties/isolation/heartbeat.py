"""A worker says what it is about to do, so that the host can time it and name it if it hangs."""

import io
import mmap
import os
import pickle
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

from properties.errors import UsageError
from properties.isolation.jobs import Unjudged
from properties.isolation.mailbox import HEARTBEAT_SIZE, Mailbox

SIZE = HEARTBEAT_SIZE
_HEADER = struct.Struct("Qd?")
_NOTHING = pickle.dumps(None)


class Beat(NamedTuple):
    serial: int
    seconds: float
    shared: bool


class _Channel:
    def __init__(self, mailbox: Mailbox, timeout: float) -> None:
        self.mailbox = mailbox
        self.timeout = timeout
        self.serial = 0
        self.end, self._writing = SIZE, threading.Lock()
        self.output = os.open(mailbox.output, os.O_WRONLY)
        with mailbox.heartbeat.open("r+b") as file:
            self.memory = mmap.mmap(file.fileno(), SIZE)

    def write(self, value: object) -> None:
        """A note that does not fit is lost whole."""
        data = pickle.dumps(value)
        with self._writing:
            start, self.end = self.end, self.end + len(data)
            if self.end + len(_NOTHING) > SIZE:
                data, start, self.end = _NOTHING, _HEADER.size, SIZE
            self.memory[start : start + len(data) + len(_NOTHING)] = data + _NOTHING


_channel: _Channel | None = None


def connect(mailbox: Mailbox, timeout: float) -> None:
    global _channel
    _channel = _Channel(mailbox, timeout)


def disconnect() -> None:
    global _channel
    _channel = None


@contextmanager
def muted() -> Iterator[None]:
    """Meanwhile the last announcement stands."""
    global _channel
    channel, _channel = _channel, None
    try:
        yield
    finally:
        _channel = channel


def is_connected() -> bool:
    return _channel is not None


def announce(note: object, *, seconds: float | None = None, shared: bool = False) -> None:
    """Start a new piece of work: restart the clock and forget what was printed.

    `seconds` replaces the job's timeout for this piece. `shared` says that every job of the group
    does the same here, so an accident is theirs too and they need not repeat it.
    Outside a worker this does nothing.
    """
    if _channel is None:
        return
    amend(note)
    go_on(seconds, shared=shared)


def go_on(seconds: float | None = None, *, shared: bool = False) -> None:
    """Start a new piece of work, with the same note."""
    restart_clock(seconds, shared=shared)
    if _channel is not None and bytes_printed():
        os.ftruncate(_channel.output, 0)


def amend(note: object) -> None:
    """Say more about the current piece of work."""
    if _channel is not None:
        _channel.end = _HEADER.size
        _channel.write(note)


def add(part: str, key: str, value: object) -> None:
    """Set `note[part][key]`, without writing the rest of the note again."""
    if _channel is not None and _channel.end < SIZE:
        _channel.write((part, key, value))


def restart_clock(seconds: float | None = None, *, shared: bool = False) -> None:
    if _channel is not None:
        _channel.serial += 1
        _HEADER.pack_into(_channel.memory, 0, _channel.serial, seconds or _channel.timeout, shared)


def give_up(reason: str) -> NoReturn:
    """End the worker without a verdict, because the machine has refused it something.

    An exception could be caught by users' code or be blamed on it, and a file may find no room.
    """
    if _channel is None:
        raise UsageError(reason)
    amend(Unjudged(reason))
    os._exit(1)


def bytes_printed() -> int:
    """How much has been printed since the last announcement."""
    return os.fstat(_channel.output).st_size if _channel else 0


def printed() -> str:
    """What has been printed since the last announcement."""
    return _channel.mailbox.printed() if _channel else ""


def read_beat(mailbox: Mailbox) -> Beat:
    """The host's view of the last announcement. Its serial is 0 before the first."""
    with mailbox.heartbeat.open("rb", buffering=0) as file:
        return Beat(*_HEADER.unpack(file.read(_HEADER.size)))


def read_note(mailbox: Mailbox) -> Any:
    """The last note of a worker that has ended."""
    data = io.BytesIO(mailbox.heartbeat.read_bytes()[_HEADER.size :])
    try:
        note = pickle.load(data)
        for part, key, value in iter(lambda: pickle.load(data), None):
            note.setdefault(part, {})[key] = value
        return note
    except Exception:  # nothing announced, or killed while announcing
        return None
