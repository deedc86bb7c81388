"""Read the files that users give, and turn their bytes into text."""

import json
from pathlib import Path

from properties.errors import UsageError

_MEBIBYTE = 1 << 20


def read_bytes(path: Path, title: str = "", most_bytes: int = 64 * _MEBIBYTE) -> bytes:
    """`title` is what an error calls the file, if not its path."""
    title = title or str(path)
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {title}: {error.strerror}.") from error
    if len(data) > most_bytes:
        raise UsageError(f"{title} is over the limit of {most_bytes // _MEBIBYTE} MiB.")
    return data


def read_text(path: Path, title: str = "") -> str:
    """JSON, or a file of settings, decoded as `json.loads` does it: UTF-8, UTF-16 or UTF-32."""
    data = read_bytes(path, title)
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"{title or path} is not {error.encoding.upper()} "
            f"(byte 0x{error.object[error.start]:02X} in line {line}). Save it as UTF-8."
        ) from None
