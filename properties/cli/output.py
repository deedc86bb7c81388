"""`--format` and `--output`: where a report goes, and as what."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from properties.errors import UsageError

if TYPE_CHECKING:
    from rich.console import Console


@dataclass(frozen=True)
class Destinations:
    """The format that is shown, and the format of each file."""

    stdout: str
    files: dict[Path, str]
    text_to_stderr: bool = False

    def console(self) -> "Console":
        from rich.console import Console

        return Console(stderr=self.text_to_stderr)

    def write_files(self, render: Callable[[str], str]) -> None:
        """Write every file that can be written, then raise for those that could not."""
        problems = []
        for path, name in self.files.items():
            try:
                path.write_bytes(render(name).encode("utf-8", "backslashreplace"))
            except OSError as error:
                problems.append(f"Cannot write {path}: {error.strerror}.")
        if problems:
            raise UsageError(" ".join(problems))


def choose(
    name: str | None, outputs: Sequence[Path], format_for: Callable[[Path], str]
) -> Destinations:
    """Settle the destinations before the work starts, so that a slip costs no time.

    With files to write, `--format` is theirs and the text report is shown. It goes to stderr
    once a machine format is named, since stdout then holds nothing else.
    """
    for path in outputs:
        _require_writable(path)
    files = {path: name or format_for(path) for path in outputs}
    if files:
        return Destinations("text", files, text_to_stderr=name not in (None, "text"))
    return Destinations(name or "text", files)


def write_stdout(text: str) -> None:
    """Write a machine format: UTF-8, whatever the terminal's encoding."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))
    sys.stdout.buffer.flush()


def _require_writable(path: Path) -> None:
    if path.is_dir():
        raise UsageError(f"--output {path} is a folder. Give the name of a file.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot make the folder of {path}: {error.strerror}.") from error
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UsageError(f"Cannot write {path}: permission denied.")
