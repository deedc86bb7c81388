"""A worker says what it is about to do, so that the host can time it and name it if it hangs."""

import mmap
import os
import pickle
import struct
from typing import Any, NamedTuple, NoReturn

from properties.errors import UsageError
from properties.isolation.jobs import Unjudged
from properties.isolation.mailbox import Mailbox

SIZE = 1 << 20
_HEADER = struct.Struct("Qd?")


class Beat(NamedTuple):
    serial: int
    seconds: float
    shared: bool


class _Channel:
    def __init__(self, mailbox: Mailbox, timeout: float) -> None:
        self.mailbox = mailbox
        self.timeout = timeout
        self.serial = 0
        self.output = os.open(mailbox.output, os.O_WRONLY)
        with mailbox.heartbeat.open("r+b") as file:
            self.memory = mmap.mmap(file.fileno(), SIZE)


_channel: _Channel | None = None


def connect(mailbox: Mailbox, timeout: float) -> None:
    global _channel
    _channel = _Channel(mailbox, timeout)


def announce(note: object, *, seconds: float | None = None, shared: bool = False) -> None:
    """Start a new piece of work: restart the clock and forget what was printed.

    `seconds` replaces the job's timeout for this piece. `shared` says that every job of the group
    does the same here, so an accident is theirs too and they need not repeat it.
    Outside a worker this does nothing.
    """
    if _channel is None:
        return
    amend(note)
    restart_clock(seconds, shared=shared)
    if bytes_printed():
        os.ftruncate(_channel.output, 0)


def amend(note: object) -> None:
    """Say more about the current piece of work."""
    if _channel is not None:
        data = pickle.dumps(note)
        if len(data) > SIZE - _HEADER.size:
            data = pickle.dumps(None)
        _channel.memory[_HEADER.size : _HEADER.size + len(data)] = data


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
    data = mailbox.heartbeat.read_bytes()[_HEADER.size :]
    try:
        return pickle.loads(data)
    except Exception:  # nothing announced, or killed while announcing
        return None
