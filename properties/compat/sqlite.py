"""Let an open SQLite connection be used from any thread, which Python decides only as it opens."""

import contextlib
import ctypes
import functools
import sqlite3
from collections.abc import Iterator


@contextlib.contextmanager
def in_any_thread(connection: sqlite3.Connection) -> Iterator[None]:
    if (offset := _offset_of_check()) is None:
        yield
        return
    check = ctypes.c_int.from_address(id(connection) + offset)
    before, check.value = check.value, 0
    try:
        yield
    finally:
        check.value = before


@functools.cache
def _offset_of_check() -> int | None:
    """Where a connection holds `check_same_thread`: the number in which two that differ so do."""
    size = ctypes.sizeof(ctypes.c_int)
    with (
        contextlib.closing(sqlite3.Connection(":memory:", check_same_thread=True)) as checked,
        contextlib.closing(sqlite3.Connection(":memory:", check_same_thread=False)) as free,
    ):
        offsets = []
        for offset in range(object.__basicsize__, sqlite3.Connection.__basicsize__, size):
            pair = [ctypes.c_int.from_address(id(one) + offset).value for one in (checked, free)]
            if pair == [1, 0]:
                offsets.append(offset)
    return offsets[0] if len(offsets) == 1 else None
