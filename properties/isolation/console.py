"""A terminal for a confined process: what it prints and what is typed pass through two files.

The process has no terminal of its own, and its owner can still watch it and end it.
"""

import codecs
import contextlib
import io
import os
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TextIO

_PRINTED, _TYPED = "printed", "typed"
_WANTS_A_LINE = b"\xff"  # no UTF-8 text has this byte
_POLL = 0.02
_CHUNK = 1 << 16


class Relay:
    """The owner's end. It shows the prints on `shown`, and reads a line when one is wanted."""

    def __init__(self, folder: Path, shown: TextIO) -> None:
        self._printed = (folder / _PRINTED).open("w+b", buffering=0)
        self._typed = (folder / _TYPED).open("wb", buffering=0)
        self._shown, self._decoder = shown, codecs.getincrementaldecoder("utf-8")("replace")

    def pump(self) -> None:
        *prompts, rest = self._printed.read().split(_WANTS_A_LINE)
        for prompt in prompts:
            print(self._decoder.decode(prompt), end="", file=self._shown, flush=True)
            self._typed.write(f"{_typed_line().rstrip()}\n".encode())
        print(self._decoder.decode(rest), end="", file=self._shown, flush=True)

    @contextlib.contextmanager
    def pumping(self) -> Iterator[None]:
        """Pump in a thread meanwhile, and close the files at the end."""
        over = threading.Event()

        def work() -> None:
            while not over.wait(_POLL):
                self.pump()

        (thread := threading.Thread(target=work, daemon=True)).start()
        try:
            yield
        finally:
            over.set()
            thread.join(timeout=1)  # it may be waiting for a line
            if not thread.is_alive():
                self.close()

    def close(self) -> None:
        self.pump()
        self._printed.close()
        self._typed.close()


class Console(io.TextIOBase):
    """The confined process's end. `while_waiting` is called until a line has been typed."""

    def __init__(self, folder: Path, while_waiting: Callable[[], None]) -> None:
        self._printed = os.open(folder / _PRINTED, os.O_WRONLY | os.O_APPEND)
        self._typed = os.open(folder / _TYPED, os.O_RDONLY)
        self._while_waiting = while_waiting

    def write(self, text: str) -> int:
        os.write(self._printed, text.encode(errors="replace"))
        return len(text)

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        os.write(self._printed, _WANTS_A_LINE)
        line, never = b"", threading.Event()
        while not (line := line + os.read(self._typed, _CHUNK)).endswith(b"\n"):
            self._while_waiting()
            never.wait(_POLL)  # an audit replaces time.sleep
        return line.decode()

    def close(self) -> None:
        if not self.closed:
            os.close(self._printed)
            os.close(self._typed)
        super().close()


def _typed_line() -> str:
    """With nobody to type, the debugger goes on."""
    with contextlib.suppress(OSError, ValueError, AttributeError):
        return sys.stdin.readline() or "continue"
    return "continue"
