"""Have Linux refuse writes and connections, whichever library or child process asks.

Each holds for the calling thread and all that it starts, and cannot be undone. Where the kernel
lacks the means, nothing happens.
"""

import ctypes
import errno
import os
import platform
import struct
import sys
from collections.abc import Iterable
from pathlib import Path

_NO_NEW_PRIVILEGES, _SET_SECCOMP, _FILTER = 38, 22, 2
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_WRITE, _REMOVE_OR_MAKE, _MOVE, _TRUNCATE = 0x2, 0x1FF0, 0x2000, 0x4000
# For each machine, its id in a seccomp filter and its number for connect().
_CONNECT = {"x86_64": (0xC000003E, 42), "aarch64": (0xC00000B7, 203)}
_LOAD, _IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000


def can_refuse_writes() -> bool:
    return _landlock_version() > 0


def can_refuse_connections() -> bool:
    return sys.platform == "linux" and platform.machine() in _CONNECT


def refuse_writes(*, except_in: Iterable[Path]) -> None:
    """By Landlock. The exceptions are files or folders, and those that do not exist are ignored."""
    if (version := _landlock_version()) < 1:
        return
    on_files = _WRITE | _TRUNCATE * (version >= 3)
    on_folders = on_files | _REMOVE_OR_MAKE | _MOVE * (version >= 2)
    rules = _call("syscall", _CREATE_RULESET, struct.pack("Q", on_folders), 8, 0)
    for path in filter(Path.exists, except_in):
        opened = os.open(path, os.O_PATH)
        rule = struct.pack("=Qi", on_folders if path.is_dir() else on_files, opened)
        _call("syscall", _ADD_RULE, rules, _PATH_BENEATH, rule, 0)
        os.close(opened)
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, rules, 0)
    os.close(rules)


def refuse_connections() -> None:
    """By seccomp, since Landlock would leave out a database's Unix socket."""
    if not can_refuse_connections():
        return
    machine, connect = _CONNECT[platform.machine()]
    steps = [
        (_LOAD, 0, 0, 4),
        (_IF_EQUAL, 0, 3, machine),
        (_LOAD, 0, 0, 0),
        (_IF_EQUAL, 0, 1, connect),
        (_RETURN, 0, 0, _FAIL_WITH | errno.ECONNREFUSED),
        (_RETURN, 0, 0, _ALLOW),
    ]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in steps))
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("prctl", _SET_SECCOMP, _FILTER, struct.pack("HP", len(steps), ctypes.addressof(program)))


def _landlock_version() -> int:
    return _call("syscall", _CREATE_RULESET, 0, 0, _ASK_VERSION) if sys.platform == "linux" else 0


def _call(function: str, *arguments: int | bytes) -> int:
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    return int(getattr(ctypes.CDLL(None), function)(*words))
