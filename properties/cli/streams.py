"""stdout and stderr, whose readers may go away at any time."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import IO, Any, TextIO, cast

from properties.errors import UsageError
from properties.safe_values import printable

# A closed pipe, a terminal that hung up, a closed socket, and a closed pipe on Windows.
_READER_GONE = (errno.EPIPE, errno.EIO, errno.ECONNRESET, errno.EINVAL)


class _Forgiving:
    """A stream that drops what it cannot write, and notes why in `errors`."""

    def __init__(self, stream: IO[Any], errors: list[OSError]) -> None:
        self._stream = stream
        self._errors = errors

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._stream, name)
        return _Forgiving(found, self._errors) if name == "buffer" else found

    def write(self, data: Any) -> int:
        with self._dropping():
            self._stream.write(data)
        return len(data)

    def flush(self) -> None:
        with self._dropping():
            self._stream.flush()

    @contextmanager
    def _dropping(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._errors.append(error)
            # Otherwise Python's last flush fails too, and changes the exit code.
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123 (a device)
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def prepared() -> Iterator[None]:
    """Both streams exist and take any text, and nothing that befalls stderr ends the command."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            nowhere = os.open(os.devnull, os.O_WRONLY)
            os.set_inheritable(nowhere, True)
            setattr(sys, name, stream := os.fdopen(nowhere, "w"))
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    with redirect_stderr(cast(TextIO, _Forgiving(sys.stderr, []))):
        yield


@contextmanager
def reader_may_leave() -> Iterator[None]:
    """A reader of stdout that leaves, as `head` does, changes no verdict. A full disk is said."""
    errors: list[OSError] = []
    with redirect_stdout(cast(TextIO, _Forgiving(sys.stdout, errors))):
        yield
        sys.stdout.flush()
    if errors and errors[0].errno not in _READER_GONE:
        raise UsageError(f"Cannot write to stdout: {errors[0].strerror}.")


def write_utf8(text: str, stream: TextIO | None = None) -> None:
    """Write a machine format, by default to stdout: UTF-8, whatever the terminal's encoding."""
    stream = stream or sys.stdout
    stream.flush()
    stream.buffer.write(text.encode("utf-8", "backslashreplace"))
    stream.buffer.flush()


def complain(message: object) -> None:
    print(f"graphlaws: {printable(str(message))}", file=sys.stderr)
