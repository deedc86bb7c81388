"""From the PATHs on the command line to uploads."""

import functools
import os
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from properties.errors import UsageError
from properties.grading.uploads.affixes import sort_by_affix
from properties.grading.uploads.archives import Archives, is_archive
from properties.grading.uploads.disk import Scanner, file_at, readable_name
from properties.grading.uploads.layout import Bundle, Layout, join
from properties.grading.uploads.names import Names
from properties.grading.uploads.notebooks import IsStarter, is_notebook, set_starters_aside, unfold
from properties.grading.uploads.platforms import sort_by_learner
from properties.grading.uploads.tree import File, Folder
from properties.grading.uploads.upload import Upload, settle, without_helpers
from properties.language import tr

# A module named outright may lie in a home folder, which is not worth walking.
_DEPTH_BESIDE_A_MODULE = 4

_Found = tuple[Folder, Path, File]


def find_uploads(
    paths: Sequence[Path],
    labs: Mapping[str, Sequence[str]],
    *,
    scratch: Path,
    only: str | None = None,
    skipped: Sequence[Path] = (),
    is_starter: IsStarter = lambda name, data: False,
) -> list[Upload]:
    """One upload for each submission and lab in `paths`, sorted.

    `labs` gives each lab's canonical file names, the module first. `only` is the one lab wanted.
    Zips are unpacked under `scratch`, which has to outlive the uploads. It is passed over in
    `paths`, and so are the files and folders in `skipped`. A file that `is_starter` gives way to a
    notebook beside it.
    """
    for path in paths:
        if not os.path.lexists(path):
            raise UsageError(f"{_label(path)} does not exist.")
    names = Names(labs)
    archives = Archives(scratch)
    passed_over = [path.resolve() for path in (scratch, *skipped)]
    finder = _Finder(names, only, archives, passed_over, is_starter)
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
    def __init__(
        self,
        names: Names,
        only: str | None,
        archives: Archives,
        skipped: list[Path],
        is_starter: IsStarter,
    ) -> None:
        self._is_starter = is_starter
        self._names = names
        self._only = only
        self._archives = archives
        self._skipped = skipped
        self._layout = Layout(names, only)
        self._beside = functools.cache(self._scan_beside)

    def bundles(self, path: Path, among_others: bool) -> list[Bundle]:
        name = _label(Path(path.absolute().name))
        if os.path.isdir(path):  # noqa: PTH112 (it never raises)
            root = Scanner(self._skipped, self._archives).root(path.resolve(), name)
        elif _is_zip(path):
            root = self._archives.open(file_at(path.resolve(), name), depth=0)
        elif among_others and ".py" not in name.lower() and not is_notebook(name):
            # A shell pattern such as class/* also matches reports and notes.
            return []
        else:
            return self._modules(path, name)
        self._sort(root, root.walk)
        return self._layout.bundles(root, _label(path))

    def _sort(self, root: Folder, with_notebooks: Callable[[], Iterable[Folder]]) -> None:
        sort_by_learner(root, self._names)
        folders = list(with_notebooks())
        unfold(folders, self._names, self._archives)
        set_starters_aside(folders, self._names, self._archives, self._is_starter)
        sort_by_affix(root, self._names)

    def _modules(self, path: Path, name: str) -> list[Bundle]:
        """A file is one module, but a notebook may write several."""
        source = path.parent.resolve() / path.name
        beside = self._beside(source.parent, is_notebook(name))
        found = beside.get(source) or [(Folder(""), Path(), file_at(source, name))]
        by_lab = {self._lab_of(each[2]): each for each in found}
        if self._only:
            by_lab = {self._only: by_lab.get(self._only, found[-1])}
        problem = tr(
            "{name} is not named after a lab. Rename it, or name its lab with --lab.", name=name
        )
        return [
            self._layout.claim_module(folder, _label(path.parent / share), lab, file)
            for lab, (folder, share, file) in by_lab.items()
            if lab
        ] or [Bundle(_label(path), None, problem=problem)]

    def _lab_of(self, file: File) -> str | None:
        affixed = self._names.affixed(file.name)
        return self._names.lab_of(affixed[1] if affixed else file.name)

    def _scan_beside(self, parent: Path, notebooks: bool) -> dict[Path, list[_Found]]:
        root = Scanner(self._skipped, None, _DEPTH_BESIDE_A_MODULE).root(parent, parent.name)
        self._sort(root, lambda: [f for f in root.walk() if notebooks and (f is root or f.learner)])
        found = defaultdict(list)
        for folder, share in [(root, Path()), *((f, Path(n)) for n, f in root.folders.items())]:
            for file in folder.files:
                source = file.cells.notebook if file.cells else file.source
                found[source].append((folder, share, file))
        return found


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
