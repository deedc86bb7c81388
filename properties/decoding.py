"""Turn the bytes that people save into text."""

import contextlib
from pathlib import Path

from properties.errors import UsageError

_ENCODINGS = ["cp949", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_MEBIBYTE = 1 << 20


def read_text(path: Path, title: str = "", most_bytes: int = 64 * _MEBIBYTE) -> str:
    """`title` is what an error calls the file, if not its path."""
    title = title or str(path)
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {title}: {error.strerror}.") from error
    if len(data) > most_bytes:
        raise UsageError(f"{title} is over the limit of {most_bytes // _MEBIBYTE} MiB.")
    # Not left to a guess: a short text in UTF-8 can be likelier as CP949.
    with contextlib.suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    from charset_normalizer import from_bytes

    # At the default threshold, Korean that is mixed with code passes for noise.
    text = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if text is None or "\0" in str(text):
        raise UsageError(f"{title} is not UTF-8, UTF-16 or CP949 text. Save it again as UTF-8.")
    return str(text)
