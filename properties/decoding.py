"""Turn the bytes that people save into text."""

import contextlib
from pathlib import Path

from properties.errors import UsageError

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
    # A short text can be likelier in another encoding, so nothing is guessed that can be known.
    wide = data.count(0) * 20 > len(data)  # in UTF-16, every space and line end has a zero byte
    with contextlib.suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    from charset_normalizer import from_bytes

    encodings = ["utf_16", "utf_32", *(["utf_16_le", "utf_16_be"] if wide else ["cp949"])]
    # At the default threshold, Korean that is mixed with code passes for noise.
    text = from_bytes(data, cp_isolation=encodings, threshold=1.0 if wide else 100.0).best()
    if text is None or "\0" in str(text):
        raise UsageError(f"{title} is not UTF-8, UTF-16 or CP949 text. Save it again as UTF-8.")
    return str(text)
