"""Read a bundle's files and settle it: which file is which, or why that cannot be told."""

import codecs
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from properties.grading.results import Learner
from properties.grading.uploads.layout import Bundle, listed
from properties.grading.uploads.names import Names
from properties.grading.uploads.tree import NAME, File
from properties.language import tr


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
    home: str = ""
    """The learner's own folder, which may hold several submissions."""
    learner: Learner | None = None
    from_notebooks: Mapping[str, File] = field(default_factory=dict)
    due_lab: str | None = None
    """With no module, the lab that it counts toward."""
    supplied: frozenset[str] = frozenset()
    """Those of the `files` that the course has added."""

    @property
    def is_notebook(self) -> bool:
        return any(file.is_notebook for file in self.from_notebooks.values())


class _Unusable(Exception):
    """No file can stand for one of the lab's own."""


def settle(bundle: Bundle, fetched: Mapping[File, File], names: Names) -> Upload:
    chosen: dict[str, File] = {}
    problems: dict[str, str] = {}
    contents: dict[str, bytes] = {}
    for name, candidates in bundle.candidates.items():
        try:
            chosen[name], contents[name] = _choose(name, [fetched[file] for file in candidates])
        except _Unusable as error:
            problems[name] = str(error)
    for name, file in bundle.support.items():
        if fetched[file].problem is None:
            chosen[name] = fetched[file]
            if name.endswith(".py") and not names.lab_of(name):
                contents[name] = _read(chosen[name].source) or b""
    digest = hashlib.sha256()
    for name, data in sorted(contents.items()):
        digest.update(f"{name}\0{len(data)}\0".encode() + data)
    problem = problems.pop(names.labs[bundle.lab][0], None) if bundle.lab else bundle.problem
    return Upload(
        submission=bundle.submission,
        lab=bundle.lab,
        sha256=digest.hexdigest(),
        files={name: file.source for name, file in chosen.items()},
        problem=problem,
        file_problems=problems,
        home=bundle.home or bundle.submission,
        learner=bundle.learner,
        from_notebooks={name: file for name, file in chosen.items() if file.cells},
    )


def without_helpers(uploads: Sequence[Upload], names: Names) -> list[Upload]:
    """Drop a `state.py` that has no reports and that another lab's module imports.

    That is what LangGraph projects usually call the file with their State in it.
    """
    modules = [
        each.files[names.labs[each.lab][0]] if each.lab and not each.problem else None
        for each in uploads
    ]
    pairs = list(zip(uploads, modules, strict=True))
    bare = {module for upload, module in pairs if _lacks_its_reports(upload, names)}
    imports = [
        (module, path)
        for upload, module in pairs
        for name, path in upload.files.items()
        if module and path != module and path in bare and _imports(module, name)
    ]
    helpers = {path for _, path in imports}
    # Two modules that import each other are both kept.
    dropped = {path for importer, path in imports if importer not in helpers}
    return [upload for upload, module in pairs if module not in dropped]


def _lacks_its_reports(upload: Upload, names: Names) -> bool:
    reports = names.labs[upload.lab][1:] if upload.lab else ()
    return bool(reports) and {*upload.files, *upload.file_problems}.isdisjoint(reports)


def _imports(module: Path, name: str) -> bool:
    dotted = re.escape(name.removesuffix(".py").replace("/", ".")).encode()
    source = (_read(module) or b"").removeprefix(codecs.BOM_UTF8)
    return bool(re.search(rb"^(?:from +\.?|import +)%b\b" % dotted, source, re.MULTILINE))


def _choose(name: str, candidates: list[File]) -> tuple[File, bytes]:
    """A file that was handed in as such wins over a notebook's."""
    candidates = [file for file in candidates if not file.cells] or candidates
    versions: dict[bytes, tuple[File, bytes]] = {}
    for file in sorted(candidates, key=lambda file: file.name != name):
        if file.problem or (data := _read(file.source)) is None:
            problem = file.problem or tr("{file} cannot be read.", file=NAME)
            raise _Unusable(problem.replace(NAME, file.label))
        plain = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").rstrip()
        versions.setdefault(plain, (file, data))
    if len(versions) > 1:
        labels = listed(sorted(file.label for file in candidates))
        raise _Unusable(
            tr(
                "There are {count} candidates for {name}, and they differ: {labels}. Keep the one "
                "to grade.",
                count=len(candidates),
                name=name,
                labels=labels,
            )
        )
    return next(iter(versions.values()))


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None
