"""Read a claim's files and settle it: which file is which, or why that cannot be told."""

import codecs
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from properties.grading.uploads.layout import Claim, listed
from properties.grading.uploads.names import Names
from properties.grading.uploads.tree import File


@dataclass(frozen=True)
class Upload:
    """What one submission holds for one lab."""

    submission: str
    """The folder that holds the module, as reached from PATH."""
    lab: str | None
    """None for a learner's folder or zip with no module in it."""
    sha256: str
    """Of the lab's own files and the helper modules, with their canonical names."""
    files: Mapping[str, Path] = field(default_factory=dict)
    """Where the bytes of each file are, by its canonical relative name."""
    problem: str | None = None
    """Why nothing can be graded."""
    file_problems: Mapping[str, str] = field(default_factory=dict)
    """Why a report cannot be used, by its canonical name."""


class _Unusable(Exception):
    """No file can stand for one of the lab's own."""


def settle(claim: Claim, fetched: Mapping[File, File], names: Names) -> Upload:
    files: dict[str, Path] = {}
    problems: dict[str, str] = {}
    contents: dict[str, bytes] = {}
    for name, candidates in claim.candidates.items():
        try:
            files[name], contents[name] = _choose(name, [fetched[file] for file in candidates])
        except _Unusable as error:
            problems[name] = str(error)
    for name, file in claim.support.items():
        if fetched[file].problem is None:
            files[name] = fetched[file].source
            if name.endswith(".py") and not names.lab_of(name):
                contents[name] = _read(fetched[file]) or b""
    digest = hashlib.sha256()
    for name, data in sorted(contents.items()):
        digest.update(f"{name}\0{len(data)}\0".encode() + data)
    problem = problems.pop(names.labs[claim.lab][0], None) if claim.lab else claim.problem
    return Upload(claim.submission, claim.lab, digest.hexdigest(), files, problem, problems)


def without_helpers(uploads: Sequence[Upload], names: Names) -> list[Upload]:
    """Drop a `state.py` that has no reports and that another lab's module imports.

    That is what LangGraph projects usually call the file with their State in it.
    """
    modules: dict[Path, list[Path]] = {}
    for upload in uploads:
        if upload.lab and not upload.problem:
            for name, path in upload.files.items():
                if names.lab_of(name.rpartition("/")[2]) and name != names.labs[upload.lab][0]:
                    modules.setdefault(path, []).append(upload.files[names.labs[upload.lab][0]])

    def is_helper(upload: Upload) -> bool:
        if upload.lab is None or upload.problem or upload.file_problems:
            return False
        module, *reports = names.labs[upload.lab]
        if not reports or any(report in upload.files for report in reports):
            return False
        stem = re.escape(module.removesuffix(".py")).encode()
        imports = re.compile(rb"^(?:from[ \t]+\.?|import[ \t]+)%b\b" % stem, re.MULTILINE)
        users = modules.get(upload.files[module], ())
        return any(imports.search(_read(File(module, 0, path)) or b"") for path in users)

    helpers = {id(upload) for upload in uploads if is_helper(upload)}
    graded = {upload.submission for upload in uploads if id(upload) not in helpers}
    return [u for u in uploads if id(u) not in helpers or u.submission not in graded]


def _choose(name: str, candidates: list[File]) -> tuple[Path, bytes]:
    versions: dict[bytes, tuple[Path, bytes]] = {}
    for file in sorted(candidates, key=lambda file: file.name != name):
        if (data := _read(file)) is None:
            raise _Unusable(f"{file.label} {file.problem or 'cannot be read'}.")
        plain = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").rstrip()
        versions.setdefault(plain, (file.source, data))
    if len(versions) > 1:
        labels = listed(sorted(file.label for file in candidates))
        raise _Unusable(
            f"There are {len(candidates)} candidates for {name}, and they differ: {labels}. "
            "Keep the one to grade."
        )
    return next(iter(versions.values()))


def _read(file: File) -> bytes | None:
    try:
        return None if file.problem else file.source.read_bytes()
    except OSError:
        return None
