"""Have Linux refuse writes and connections, whichever library or child process asks.

Each holds for the calling thread and all that it starts, and cannot be undone. Where the kernel
lacks the means, nothing happens, and `refusing` says so.
"""

import ctypes
import errno
import os
import platform
import struct
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

SWITCH = "GRAPHLAWS_NO_KERNEL"
"""The variable that turns the kernel's help off, to try what other systems do."""

refusing: set[Literal["writes", "connections"]] = set()
"""What the kernel has agreed to refuse in this process."""

_NO_NEW_PRIVILEGES, _SET_SECCOMP, _FILTER = 38, 22, 2
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_WRITE, _REMOVE_OR_MAKE, _MOVE, _TRUNCATE = 0x2, 0x1FF0, 0x2000, 0x4000

# For each machine, its id in a seccomp filter and its numbers for the calls that we filter.
_NUMBERED = ("id", "connect", "sendto", "sendmsg", "sendmmsg", "truncate")
_MACHINES = {
    "x86_64": dict(zip(_NUMBERED, (0xC000003E, 42, 44, 46, 307, 76), strict=True)),
    "aarch64": dict(zip(_NUMBERED, (0xC00000B7, 203, 206, 211, 269, 45), strict=True)),
}
_IO_URING_SETUP = 425
_LOAD, _IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_CALL_NUMBER, _MACHINE_ID, _FIFTH_ARGUMENT = 0, 4, 48
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000

_Instruction = tuple[int, int, int, int]
"""Its operation, how many instructions to skip if true and if false, and its operand."""


def can_refuse_writes() -> bool:
    return _landlock_version() > 0


def can_refuse_connections() -> bool:
    return bool(_numbers())


def refuse_writes(*, except_in: Iterable[Path]) -> None:
    """By Landlock. The exceptions are files or folders, and those that do not exist are ignored."""
    if (version := _landlock_version()) < 1:
        return
    on_files = _WRITE | _TRUNCATE * (version >= 3)
    on_folders = on_files | _REMOVE_OR_MAKE | _MOVE * (version >= 2)
    rules = _call("syscall", _CREATE_RULESET, struct.pack("Q", on_folders), 8, 0)
    if rules < 0:
        return
    for path in filter(Path.exists, except_in):
        opened = os.open(path, os.O_PATH)
        rule = struct.pack("=Qi", on_folders if path.is_dir() else on_files, opened)
        _call("syscall", _ADD_RULE, rules, _PATH_BENEATH, rule, 0)
        os.close(opened)
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    is_restricted = _call("syscall", _RESTRICT_SELF, rules, 0) == 0
    os.close(rules)
    if not on_files & _TRUNCATE:
        numbers = _numbers()
        is_restricted &= bool(numbers) and _filter(_failing(numbers["truncate"], errno.EACCES))
    if is_restricted:
        refusing.add("writes")


def refuse_connections() -> None:
    """By seccomp, since Landlock would leave out a database's Unix socket."""
    if not (numbers := _numbers()):
        return
    program = _failing(_IO_URING_SETUP, errno.ENOSYS)  # its requests would pass no filter
    for name in ("connect", "sendmsg", "sendmmsg"):
        program += _failing(numbers[name], errno.ECONNREFUSED)
    # A datagram needs no connection. A plain send() is a sendto() whose address is null.
    program += [
        (_IF_EQUAL, 0, 5, numbers["sendto"]),
        (_LOAD, 0, 0, _FIFTH_ARGUMENT),
        (_IF_EQUAL, 0, 2, 0),
        (_LOAD, 0, 0, _FIFTH_ARGUMENT + 4),
        (_IF_EQUAL, 1, 0, 0),
        (_RETURN, 0, 0, _FAIL_WITH | errno.ECONNREFUSED),
    ]
    if _filter(program):
        refusing.add("connections")


def _failing(call: int, error: int) -> list[_Instruction]:
    return [(_IF_EQUAL, 0, 1, call), (_RETURN, 0, 0, _FAIL_WITH | error)]


def _filter(checks: Sequence[_Instruction]) -> bool:
    """Install `checks` of the call's number, and allow the rest. True if the kernel took them."""
    steps = [
        (_LOAD, 0, 0, _MACHINE_ID),
        (_IF_EQUAL, 0, len(checks) + 1, _numbers()["id"]),
        (_LOAD, 0, 0, _CALL_NUMBER),
        *checks,
        (_RETURN, 0, 0, _ALLOW),
    ]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    header = struct.pack("HP", len(steps), ctypes.addressof(program))
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    return _call("prctl", _SET_SECCOMP, _FILTER, header) == 0


def _is_available() -> bool:
    return sys.platform == "linux" and not os.environ.get(SWITCH)


def _numbers() -> dict[str, int]:
    """Empty where there is no filter for us. A 32-bit Python makes another machine's calls."""
    usable = _is_available() and sys.maxsize > 2**32
    return _MACHINES.get(platform.machine(), {}) if usable else {}


def _landlock_version() -> int:
    return _call("syscall", _CREATE_RULESET, 0, 0, _ASK_VERSION) if _is_available() else 0


def _call(function: str, *arguments: int | bytes) -> int:
    words = (ctypes.c_long(word) if isinstance(word, int) else word for word in arguments)
    return int(getattr(ctypes.CDLL(None), function)(*words))
