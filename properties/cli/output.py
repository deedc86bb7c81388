"""`--format` and `--output`: where a report goes, and as what."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from properties import files
from properties.cli import streams
from properties.cli.invocation import Invocation
from properties.errors import UsageError

if TYPE_CHECKING:
    from rich.console import Console

_BY_EXTENSION = {
    ".txt": "text",
    ".log": "text",
    ".json": "json",
    ".xml": "junit",
    ".csv": "csv",
    ".html": "html",
    ".htm": "html",
    ".sarif": "sarif",
    ".md": "markdown",
}


@dataclass(frozen=True)
class Destinations:
    """The format that is shown, and the format of each file."""

    stdout: str
    files: dict[Path, str]
    text_to_stderr: bool = False

    def deliver(
        self,
        invocation: Invocation,
        render: Callable[[str], str],
        show: Callable[["Console"], None],
    ) -> None:
        """Write the report everywhere. What goes wrong in one place costs no other its copy."""
        from rich.console import Console

        flowing = [path for path in self.files if _standard_stream(path) or files.is_stream(path)]
        for path in (path for path in self.files if path not in flowing):
            with attempt(invocation, path):
                files.replace(path, _encoded(render(self.files[path])))
        invocation.allow_giving_up()
        for path in flowing:
            with attempt(invocation, path), streams.reader_may_leave():
                _add_to(path, render(self.files[path]))
        with attempt(invocation, "the report"), streams.reader_may_leave():
            if self.stdout == "text":
                show(Console(stderr=self.text_to_stderr))
            else:
                streams.write_utf8(render(self.stdout))

    def withhold(self, invocation: Invocation) -> None:
        """A run with no result writes nothing, so an earlier report stays as it is."""
        if invocation.interrupted:
            streams.complain("Interrupted before the first result, so no report is written.")


def choose(name: str | None, outputs: Sequence[Path], formats: Sequence[str]) -> Destinations:
    """Settle the destinations before the work starts, so that a slip costs no time.

    With files to write, `--format` is theirs and the text report is shown. It goes to stderr
    once a machine format is named, since stdout then holds nothing else.
    """
    for path in outputs:
        _require_writable(path)
    chosen = {path: name or format_for(path, formats) for path in outputs}
    if chosen:
        return Destinations("text", chosen, text_to_stderr=name not in (None, "text"))
    return Destinations(name or "text", chosen)


def format_for(path: Path, formats: Sequence[str]) -> str:
    """The one of `formats` that a file's extension stands for."""
    known = {suffix: name for suffix, name in _BY_EXTENSION.items() if name in formats}
    if name := known.get(Path(path.name.lower().replace(".sarif.json", ".sarif")).suffix):
        return name
    raise UsageError(
        f"Cannot tell the format of {path} from its name. "
        f"End it in one of {', '.join(known)}, or give --format."
    )


@contextmanager
def attempt(invocation: Invocation, place: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        invocation.fail(UsageError(f"Cannot write {place}: {error.strerror}."))
    except Exception as error:
        invocation.fail(error)


def _standard_stream(path: Path) -> TextIO | None:
    """stdout or stderr, if `path` is another name for it, as /dev/stdout is."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(stream.fileno())):
                return stream
    return None


def _add_to(path: Path, text: str) -> None:
    if stream := _standard_stream(path):
        streams.write_utf8(text, stream)
    else:
        with suppress(BrokenPipeError), path.open("ab") as file:
            file.write(_encoded(text))


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def _require_writable(path: Path) -> None:
    if os.path.isdir(path):  # noqa: PTH112 (it never raises)
        raise UsageError(f"--output {path} is a folder. Give the name of a file.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot make the folder of {path}: {error.strerror}.") from error
    try:
        path.stat()
        holder = path
    except FileNotFoundError:
        holder = path.parent
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
    if not os.access(holder, os.W_OK):
        raise UsageError(f"Cannot write {path}: permission denied.")
