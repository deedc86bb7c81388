"""In a fork of a user's program: cut the ties through which it could change that program's data.

The kernel's rules are about opening and connecting. They do not cover what is open already.
"""

import asyncio
import contextlib
import ctypes
import mmap
import os
import selectors
import socket
import stat
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from properties.isolation.instances import instances_of
from properties.isolation.jobs import MEGABYTE

_LARGEST_COPY = 1024 * MEGABYTE
_MOST_DESCRIPTORS = 8192
_MAP_FIXED = 0x10


@dataclass
class Severed:
    """A socket or a pipe that now leads nowhere. What is sent to it arrives at `far_end`."""

    address: Any
    far_end: socket.socket

    def was_used(self) -> bool:
        """Whether anything was sent since the last call."""
        received = b""
        with contextlib.suppress(OSError):
            while chunk := self.far_end.recv(MEGABYTE):
                received = chunk
        return bool(received)


@dataclass
class Copy:
    """What a fork has lost: `severed` is by descriptor, and `threads` has the names of threads.

    It `lost_native_threads` if a library had threads that Python does not know.
    """

    threads: list[str]
    lost_native_threads: bool
    severed: dict[int, Severed] = field(default_factory=dict)


copy: Copy | None = None
"""Set in a fork of a user's program."""


def open_descriptors() -> dict[int, os.stat_result]:
    """The status of each open descriptor, but for those that lead where prints go."""
    try:
        numbers = [int(path.name) for path in Path("/dev/fd").iterdir()]
    except OSError:
        numbers = list(range(_MOST_DESCRIPTORS))
    statuses = {}
    for number in numbers:
        with contextlib.suppress(OSError):
            statuses[number] = os.fstat(number)
    streams = [statuses[number] for number in (1, 2) if number in statuses]
    return {
        number: status
        for number, status in statuses.items()
        if not any(os.path.samestat(status, stream) for stream in streams)
    }


def cut_ties(scratch: Path, *, keep_files: bool, keep_connections: bool) -> dict[int, Severed]:
    """Replace each inherited descriptor with a private one, and return those that were severed."""
    severed = {}
    for descriptor, status in open_descriptors().items():
        mode = status.st_mode
        if stat.S_ISREG(mode):
            if not (keep_files and _access(descriptor) != os.O_RDONLY):
                _replace(descriptor, _private_file(descriptor, status, scratch))
        elif stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode):
            address = _peer(descriptor) if stat.S_ISSOCK(mode) else ""
            if not (address and keep_connections):
                severed[descriptor] = _sever(descriptor, address)
        elif not stat.S_ISCHR(mode) and not stat.S_ISDIR(mode):
            _replace(descriptor, os.open(os.devnull, os.O_RDWR))
    if not keep_files:
        _unshare_memory()
    _renew_event_loops()
    return severed


def _access(descriptor: int) -> int:
    return _flags(descriptor) & os.O_ACCMODE


def _flags(descriptor: int, new: int | None = None) -> int:
    import fcntl

    if new is not None:
        fcntl.fcntl(descriptor, fcntl.F_SETFL, new)
    return fcntl.fcntl(descriptor, fcntl.F_GETFL)


def _replace(descriptor: int, new: int) -> None:
    os.dup2(new, descriptor, inheritable=False)
    os.close(new)


def _private_file(descriptor: int, status: os.stat_result, scratch: Path) -> int:
    """The same content at the same position, where neither is shared with the program."""
    access, new = _access(descriptor), None
    try:
        position = os.lseek(descriptor, 0, os.SEEK_CUR)
    except OSError:
        position = 0
    if access == os.O_RDONLY or (access == os.O_RDWR and status.st_size > _LARGEST_COPY):
        with contextlib.suppress(OSError):
            new = os.open(f"/dev/fd/{descriptor}", os.O_RDONLY)
    if new is None:
        new, _ = tempfile.mkstemp(dir=scratch)
        if access != os.O_WRONLY:
            for offset in range(0, status.st_size, MEGABYTE):
                os.write(new, os.pread(descriptor, MEGABYTE, offset))
        _flags(new, _flags(descriptor) & os.O_APPEND)
    os.lseek(new, position, os.SEEK_SET)
    return new


def _peer(descriptor: int) -> Any:
    """The address that a socket is connected to. Empty for one of a pair, or one that listens."""
    is_blocking = os.get_blocking(descriptor)
    with contextlib.suppress(OSError), socket.socket(fileno=os.dup(descriptor)) as twin:
        os.set_blocking(descriptor, is_blocking)  # a default timeout has changed it for both
        return twin.getpeername()
    return ""


def _sever(descriptor: int, address: Any) -> Severed:
    near_end, far_end = socket.socketpair()
    near_end.setblocking(os.get_blocking(descriptor))
    far_end.setblocking(False)
    far_end.shutdown(socket.SHUT_WR)
    _replace(descriptor, near_end.detach())
    return Severed(address, far_end)


def _unshare_memory() -> None:
    """Make private each shared mapping that can be written, such as a `numpy.memmap`."""
    try:
        mappings = Path("/proc/self/maps").read_text("utf-8", "surrogateescape").splitlines()
    except OSError:
        mappings = []
        for mapped in instances_of(mmap.mmap):
            with contextlib.suppress(TypeError, ValueError):  # it is read-only, or closed
                start = ctypes.addressof(ctypes.c_char.from_buffer(mapped))
                mappings.append(f"{start:x}-{start + len(mapped):x} rw-s 0 0 0")
    for mapping in mappings:
        addresses, rights, offset, _, inode, *path = mapping.split(maxsplit=5)
        if rights == "rw-s":
            start, end = (int(address, 16) for address in addresses.split("-"))
            _map_privately(start, end - start, "".join(path), int(inode), int(offset, 16))


def _map_privately(start: int, size: int, path: str, inode: int, offset: int) -> None:
    remap = ctypes.CDLL(None).mmap
    remap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
    rights, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED
    if Path(path).is_file() and Path(path).stat().st_ino == inode:
        with Path(path).open("rb") as file:
            remap(start, size, rights, flags, file.fileno(), offset)
    elif not path.startswith("anon_inode") and not Path(path).is_char_device():
        content = ctypes.string_at(start, size)
        remap(start, size, rights, flags | mmap.MAP_ANONYMOUS, -1, 0)
        ctypes.memmove(start, content, size)


def _renew_event_loops() -> None:
    """A loop that a module keeps for its nodes has lost the descriptors that wake it."""
    for loop in instances_of(asyncio.selector_events.BaseSelectorEventLoop):
        if not loop.is_closed() and not loop.is_running():
            loop._selector = selectors.DefaultSelector()
            loop._make_self_pipe()
