"""Read a learner's documents, and the names of their files."""

import contextlib
import re
import unicodedata
from pathlib import Path

from properties import decoding
from properties.grading.uploads import limits

_LINE_END = re.compile("\r+\n|\r")


def read_text(path: Path) -> str:
    """The text of a report or of minutes, in NFC and with `\\n` line ends.

    Raises ValueError, naming the cause, for a file that cannot be read as text.
    """
    if path.exists() and not path.is_file():
        raise ValueError(f"{path.name} is not a regular file.")
    text = decoding.read_text(path, path.name, limits.FILE_BYTES)
    return unicodedata.normalize("NFC", _LINE_END.sub("\n", text.lstrip("\ufeff")))


def decode_name(raw: bytes) -> str:
    """A file's name from a disk or a zip. It is too short for its encoding to be guessed."""
    for encoding in ("utf-8", "cp949"):
        with contextlib.suppress(UnicodeDecodeError):
            return raw.decode(encoding)
    return raw.decode("cp437")
