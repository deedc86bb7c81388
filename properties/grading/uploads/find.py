"""From the PATHs on the command line to uploads."""

import os
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from properties.errors import UsageError
from properties.grading.uploads.archives import Archives, is_archive
from properties.grading.uploads.disk import Scanner, file_at, readable_name
from properties.grading.uploads.exports import sort_by_owner
from properties.grading.uploads.layout import Bundle, Layout, join
from properties.grading.uploads.names import Names
from properties.grading.uploads.tree import File, Folder
from properties.grading.uploads.upload import Upload, settle, without_helpers

# A module named outright may lie in a home folder, which is not worth walking.
_DEPTH_BESIDE_A_MODULE = 4


def find_uploads(
    paths: Sequence[Path],
    labs: Mapping[str, Sequence[str]],
    *,
    scratch: Path,
    only: str | None = None,
) -> list[Upload]:
    """One upload for each submission and lab in `paths`, sorted.

    `labs` gives each lab's canonical file names, the module first. `only` is the one lab wanted.
    Zips are unpacked under `scratch`, which has to outlive the uploads.
    """
    if only is not None and only not in labs:
        raise UsageError(f"There is no lab {only!r}. The labs are {', '.join(labs)}.")
    for path in paths:
        if not os.path.lexists(path):
            raise UsageError(f"{_label(path)} does not exist.")
    names = Names(labs)
    archives = Archives(scratch)
    finder = _Finder(names, only, archives, scratch.resolve())
    bundles = _distinct(
        [bundle for path in paths for bundle in finder.bundles(path, len(paths) > 1)]
    )
    if not bundles:
        bundles = [bundle for path in paths for bundle in finder.bundles(path, False)]
    fetched = archives.fetch(
        file
        for bundle in bundles
        for files in (*bundle.candidates.values(), bundle.support.values())
        for file in files
    )
    uploads = without_helpers([settle(bundle, fetched, names) for bundle in bundles], names)
    order = {lab: index for index, lab in enumerate([*labs, None])}
    return sorted(uploads, key=lambda upload: (upload.submission.split("/"), order[upload.lab]))


class _Finder:
    def __init__(self, names: Names, only: str | None, archives: Archives, scratch: Path) -> None:
        self._names = names
        self._only = only
        self._archives = archives
        self._scratch = scratch
        self._layout = Layout(names, only)
        self._neighbours: dict[Path, dict[Path, tuple[Folder, Path, File]]] = {}

    def bundles(self, path: Path, among_others: bool) -> list[Bundle]:
        name = _label(Path(path.absolute().name))
        if os.path.isdir(path):  # noqa: PTH112 (it never raises)
            root = Scanner(self._scratch, self._archives).root(path.resolve(), name)
        elif _is_zip(path):
            root = self._archives.open(path.resolve(), name, depth=0)
        elif among_others and ".py" not in name.lower():
            # A shell pattern such as class/* also matches reports and notes.
            return []
        else:
            return [self._module(path, name)]
        sort_by_owner(root, self._names)
        return self._layout.bundles(root, _label(path))

    def _module(self, path: Path, name: str) -> Bundle:
        parent = path.parent.resolve()
        if parent not in self._neighbours:
            self._neighbours[parent] = self._scan_beside(parent)
        source = parent / path.name
        alone = (Folder(""), Path(), file_at(source, name))
        folder, share, file = self._neighbours[parent].get(source, alone)
        affixed = self._names.affixed(file.name)
        lab = self._only or self._names.lab_of(affixed[1] if affixed else file.name)
        if lab is None:
            problem = f"{name} is not named after a lab. Rename it, or name its lab with --lab."
            return Bundle(_label(path), None, problem=problem)
        return self._layout.claim_module(folder, _label(path.parent / share), lab, file)

    def _scan_beside(self, parent: Path) -> dict[Path, tuple[Folder, Path, File]]:
        root = Scanner(self._scratch, None, _DEPTH_BESIDE_A_MODULE).root(parent, parent.name)
        sort_by_owner(root, self._names)
        shares = [(child, Path(name)) for name, child in root.folders.items()]
        return {
            file.source: (folder, share, file)
            for folder, share in [(root, Path()), *shares]
            for file in folder.files
        }


def _is_zip(path: Path) -> bool:
    if not os.path.isfile(path) or path.suffix.lower() == ".py":  # noqa: PTH113 (it never raises)
        return False
    return is_archive(path.name) or (not path.suffix and zipfile.is_zipfile(path))


def _distinct(bundles: list[Bundle]) -> list[Bundle]:
    """Each bundle once, however often PATHs reach it, and under a name of its own."""
    groups: defaultdict[tuple[str, str | None], dict[str, Bundle]] = defaultdict(dict)
    for bundle in bundles:
        module = next((files[0].label for files in bundle.candidates.values()), "")
        groups[bundle.submission, bundle.lab].setdefault(module, bundle)
    return [
        replace(bundle, submission=join(bundle.submission, module)) if len(group) > 1 else bundle
        for group in groups.values()
        for module, bundle in group.items()
    ]


def _label(path: Path) -> str:
    parts = map(readable_name, path.as_posix().split("/"))
    return unicodedata.normalize("NFC", "/".join(parts))
