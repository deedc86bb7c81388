"""Read text, and the names of files, in the encodings that people save them in."""

import codecs
import re
import unicodedata
from pathlib import Path

from properties.grading.uploads import limits

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
    (codecs.BOM_UTF8, "UTF-8"),
)
_UNMARKED = ("UTF-8", "CP949")
_ASCII_OR_HANGUL = re.compile("[\t\n\r -~\u1100-\u11ff\uac00-\ud7a3]")
_LINE_END = re.compile("\r+\n|\r")


def read_text(path: Path) -> str:
    """The text of a report or of minutes, in NFC and with `\\n` line ends.

    Raises ValueError, naming the cause, for a file that cannot be read as text.
    """
    try:
        if path.exists() and not path.is_file():
            raise ValueError(f"{path.name} is not a regular file.")
        with path.open("rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise ValueError(f"{path.name} cannot be read: {error.strerror}.") from error
    if len(data) > limits.FILE_BYTES:
        raise ValueError(f"{path.name} is over the limit of {limits.in_mib(limits.FILE_BYTES)}.")
    text = _decode(data, path.name).lstrip("\ufeff")
    return unicodedata.normalize("NFC", _LINE_END.sub("\n", text))


def decode_name(raw: bytes) -> str:
    """A file's name from a disk or a zip that does not say how it is encoded."""
    return next(iter(_readings(raw, _UNMARKED)), None) or raw.decode("cp437")


def _decode(data: bytes, name: str) -> str:
    if encoding := next((encoding for mark, encoding in _MARKS if data.startswith(mark)), None):
        try:
            return data.decode(encoding)
        except UnicodeDecodeError as error:
            raise ValueError(
                f"{name} starts as {encoding} but is damaged at byte {error.start}. "
                "Save it again as UTF-8."
            ) from error
    if b"\0" not in data:
        readings = _readings(data, _UNMARKED)
        if readings:
            return readings[0]
        raise ValueError(f"{name} is not UTF-8, UTF-16 or CP949 text. Save it again as UTF-8.")
    # Only UTF-16 has zero bytes in text, and the wrong byte order turns it into rare ideographs.
    text = max(_readings(data, ("UTF-16-LE", "UTF-16-BE")), key=_familiar, default="")
    if "\0" in text or _familiar(text) * 2 <= len(text):
        raise ValueError(f"{name} holds binary data, not text. Save it as plain text in UTF-8.")
    return text


def _readings(data: bytes, encodings: tuple[str, ...]) -> list[str]:
    readings = []
    for encoding in encodings:
        try:
            readings.append(data.decode(encoding))
        except UnicodeDecodeError:
            continue
    return readings


def _familiar(text: str) -> int:
    return _ASCII_OR_HANGUL.subn("", text)[1]
