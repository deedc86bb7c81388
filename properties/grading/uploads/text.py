"""Read a learner's documents, and the names of their files."""

import contextlib
import re
import unicodedata
from pathlib import Path

from properties import decoding
from properties.grading.uploads import limits

_LINE_END = re.compile("\r+\n|\r")
_ENCODINGS = ["utf_16", "utf_32", "cp949", "cp1252"]


def read_text(path: Path) -> str:
    """The text of a report or of minutes, in NFC and with `\\n` line ends.

    Raises ValueError, naming the cause, for a file that cannot be read as text.
    """
    if path.exists() and not path.is_file():
        raise ValueError(f"{path.name} is not a regular file.")
    text = _decoded(decoding.read_bytes(path, path.name, limits.FILE_BYTES))
    if text is None or "\0" in text:
        raise ValueError(
            f"{path.name} is not text in UTF-8, UTF-16 with a BOM, CP949 or Windows-1252. "
            "Save it again as UTF-8."
        )
    return unicodedata.normalize("NFC", _LINE_END.sub("\n", text.lstrip("\ufeff")))


def _decoded(data: bytes) -> str | None:
    """What is valid UTF-8 is that. A guess is slow, and can take its "±" for a Korean syllable."""
    with contextlib.suppress(UnicodeDecodeError):
        return data.decode()
    from charset_normalizer import from_bytes

    # At the default threshold, Korean that is mixed with code passes for noise.
    best = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10.0).best()
    return None if best is None else str(best)


def decode_name(raw: bytes) -> str:
    """A file's name from a disk or a zip. It is too short for its encoding to be guessed."""
    for encoding in ("utf-8", "cp949"):
        with contextlib.suppress(UnicodeDecodeError):
            return raw.decode(encoding)
    return raw.decode("cp437")
