"""The files that a generated input names. They are there to be read, in any folder."""

from pathlib import PurePath

_STEM = "graphlaws-example"
_TEXT = b"An example.\n\nIt has a second paragraph, and the number 42.\n"


def _pdf() -> bytes:
    words = b"BT /F1 12 Tf 72 720 Td (An example.) Tj ET"
    parts = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R"
        b"/Resources<</Font<</F1 5 0 R>>>>>>",
        b"<</Length %d>>\nstream\n%b\nendstream" % (len(words), words),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body, table = b"%PDF-1.4\n", b"xref\n0 6\n0000000000 65535 f \n"
    for number, part in enumerate(parts, start=1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%b\nendobj\n" % (number, part)
    return body + table + b"trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % len(body)


CONTENTS = {
    f"{_STEM}.txt": _TEXT,
    f"{_STEM}.csv": b"id,name,amount\n1,first,10\n2,second,25\n",
    f"{_STEM}.json": b'{"id": 1, "name": "first"}\n',
    f"{_STEM}.pdf": _pdf(),
}


def names_for(text: str) -> tuple[str, ...]:
    """Those of the kinds that a key's name or a line of code speaks of, or else all."""
    spoken_of = (name for name in CONTENTS if PurePath(name).suffix[1:] in text.lower())
    return tuple(spoken_of) or tuple(CONTENTS)
