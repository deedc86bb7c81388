"""Lay out uploads on disk and in zips."""

import io
import zipfile
from pathlib import Path

from properties.grading.uploads import find_uploads

LABS = {
    "state": ["state.py", "state_report.json", "state_report.md"],
    "stream": ["stream.py", "minutes.txt", "stream_report.json", "stream_report.md"],
    "approve": ["approve.py", "approve_report.json", "approve_report.md"],
    "resume": ["resume.py"],
}


def contents(files):
    """A list of names stands for files that each hold their own name."""
    pairs = files.items() if isinstance(files, dict) else ((name, name) for name in files)
    return {name: data.encode() if isinstance(data, str) else data for name, data in pairs}


def write(root, files):
    Path(root).mkdir(parents=True, exist_ok=True)
    for name, data in contents(files).items():
        path = Path(root, name)
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if not name.endswith("/"):
            path.write_bytes(data)


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, data in contents(files).items():
            archive.writestr(name, b"" if name.endswith("/") else data)
    return buffer.getvalue()


def find(*paths, only=None):
    return find_uploads([Path(path) for path in paths], LABS, scratch=Path("scratch"), only=only)


def found(*paths, only=None):
    return [(upload.submission, upload.lab) for upload in find(*paths, only=only)]


def held(upload):
    return {name: path.read_text() for name, path in upload.files.items()}
