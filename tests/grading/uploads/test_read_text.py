import codecs
import os
import unicodedata

import pytest

from properties.grading.uploads import limits, read_text

pytestmark = pytest.mark.any_langgraph

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]
SAVED_AS = [(encoding, form) for encoding in UNICODE for form in ("NFC", "NFD")] + [
    ("cp949", "NFC")
]


@pytest.mark.parametrize(("encoding", "form"), SAVED_AS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, form, line_end):
    path = tmp_path / "minutes.txt"
    for text in ("결정: 똠방각하\n\n할 일: A\n", "가가가\n", '{"a": 1}', ""):
        saved = unicodedata.normalize(form, text).replace("\n", line_end)
        path.write_bytes(saved.encode(encoding))
        assert read_text(path) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("I don’t think that the reducer merges.\n", "cp1252"),
        ("A naïve “last write wins” loses the café’s order.\n", "cp1252"),
        ("20 °C ±5\n", "utf-8"),
        ("a→b ✓ 😀\n", "utf-8"),
    ],
)
def test_western_text_is_not_taken_for_korean(tmp_path, text, encoding):
    (path := tmp_path / "report.md").write_bytes(text.encode(encoding))
    assert read_text(path) == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"caf\x81\n", "is not text in UTF-8, UTF-16 with a BOM, CP949 or Windows-1252"),
        ("No BOM".encode("utf-16-le"), "is not text"),
        (codecs.BOM_UTF16_LE + b"a\0b", "is not text"),
        (b"PK\x03\x04\0\0\0\0", "is not text"),
        (b"plain text and one\0.", "is not text"),
    ],
)
def test_what_is_not_text_names_the_cause(tmp_path, data, cause):
    (path := tmp_path / "report.md").write_bytes(data)
    with pytest.raises(ValueError, match=f"report.md {cause}"):
        read_text(path)


def test_what_cannot_be_read_names_the_cause(tmp_path):
    (large := tmp_path / "large.md").touch()
    os.truncate(large, limits.FILE_BYTES + 1)
    causes = {large: "limit of 10 MiB", tmp_path: "regular file", tmp_path / "a": "Cannot read"}
    for path, cause in causes.items():
        with pytest.raises(ValueError, match=cause):
            read_text(path)
