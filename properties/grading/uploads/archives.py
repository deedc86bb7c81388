"""List zips, and unpack the few entries that grading needs.

Whatever is unpacked gets a number for a name, so no entry's name ever becomes a path.
"""

import itertools
import re
import shutil
import stat
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from properties.grading.uploads import limits, tree
from properties.grading.uploads.text import decode_name
from properties.grading.uploads.tree import NAME, File, Folder
from properties.language import tr, translatable

_ARCHIVE = re.compile(r".+\.(zip|7z|rar|tar|tgz|tar\.\w+|alz|egg)", re.IGNORECASE | re.DOTALL)
_ENCRYPTED = 0x1
_UTF8_NAME = 0x800
_ENTRIES = translatable("{file} holds more than the limit of {limit:,.0f} entries.")
_ZIPS = translatable("{file} holds more than the limit of {limit:,.0f} zips.")
_MIB_OF_ZIPS = translatable("{file} holds more than the limit of {limit:,.0f} MiB of zips.")


def is_archive(name: str) -> bool:
    return _ARCHIVE.fullmatch(name) is not None


class _OverBudget(Exception):
    """A zip, with those inside it, is past a limit."""


@dataclass
class _Budget:
    factor: int
    spent: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def spend(self, amount: float, limit: float, complaint: str) -> None:
        """Each kind of thing that is counted is known by its `complaint`."""
        self.spent[complaint] += amount
        if self.spent[complaint] > (most := limit * self.factor):
            raise _OverBudget(tr(complaint, file=NAME, limit=most))


class Archives:
    """Reads zips, writing under `scratch` only."""

    def __init__(self, scratch: Path) -> None:
        scratch.mkdir(parents=True, exist_ok=True)
        self.scratch = Path(tempfile.mkdtemp(prefix="unpacked-", dir=scratch))
        self._numbers = itertools.count()

    def open(self, file: File, *, depth: int) -> Folder:
        """The tree in a zip, or why it has none. `depth` is 0 for PATH itself."""
        budget = _Budget(limits.CLASS_FACTOR if depth == 0 else 1)
        try:
            return self._list(file, depth, budget)
        except _OverBudget as error:
            return _refused(file.name, str(error))

    def fetch(self, files: Iterable[File]) -> dict[File, File]:
        """Each file as it is on disk, or with its problem. A zip is opened once for all."""
        fetched = {file: _within_limit(file) for file in files}
        wanted: defaultdict[Path, list[File]] = defaultdict(list)
        for file in fetched.values():
            if file.entry and file.problem is None:
                wanted[file.source].append(file)
        for source, entries in wanted.items():
            try:
                with ZipFile(source) as archive:
                    fetched |= {file: self._unpack(archive, file) for file in entries}
            except Exception as error:
                fetched |= {file: replace(file, problem=_damage(error)) for file in entries}
        return fetched

    def _list(self, file: File, depth: int, budget: _Budget) -> Folder:
        if file.problem:
            return _refused(file.name, file.problem)
        try:
            archive = ZipFile(file.source)
        except Exception:
            if file.name.lower().endswith(".zip"):
                return _refused(
                    file.name,
                    tr("{file} is damaged, cut short or not a zip. Make the zip again.", file=NAME),
                )
            return _refused(
                file.name,
                tr("{file} is a kind of archive that is not read. Hand in a zip.", file=NAME),
            )
        with archive:
            root = _tree(file, archive.infolist())
            _prune(root)
            for folder in list(root.walk()):
                budget.spend(len(folder.files) or 1, limits.ZIP_ENTRIES, _ENTRIES)
                zips = [each for each in folder.files if is_archive(each.name)]
                folder.files = [each for each in folder.files if not is_archive(each.name)]
                for each in zips:
                    folder.add(self._inner(archive, each, depth + 1, budget))
                folder.folders = dict(sorted(folder.folders.items()))  # as on disk
        return root

    def _inner(self, archive: ZipFile, file: File, depth: int, budget: _Budget) -> Folder:
        if depth > limits.ZIP_DEPTH:
            return _refused(
                file.name,
                tr(
                    "{file} is past the limit of {limit} zips in zips.",
                    file=NAME,
                    limit=limits.ZIP_DEPTH,
                ),
            )
        assert file.entry
        most = max(limits.FILE_BYTES, limits.INNER_ZIP_RATIO * file.entry.compress_size)
        if file.size > (most := min(most, limits.INNER_ZIP_BYTES)):
            return _refused(
                file.name,
                tr(
                    "{file} unpacks to more than its limit of {limit}.",
                    file=NAME,
                    limit=limits.in_mib(most),
                ),
            )
        if file.problem is None:
            budget.spend(1, limits.INNER_ZIPS, _ZIPS)
            budget.spend(file.size / limits.MIB, limits.INNER_ZIP_BYTES / limits.MIB, _MIB_OF_ZIPS)
            file = self._unpack(archive, file)
        return self.open(file, depth=depth) if depth == 1 else self._list(file, depth, budget)

    def _unpack(self, archive: ZipFile, file: File) -> File:
        assert file.entry
        target = self.scratch / str(next(self._numbers))
        try:
            with archive.open(file.entry) as packed, target.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
        # Each decompressor has exceptions of its own.
        except Exception as error:
            return replace(file, problem=_damage(error))
        return replace(file, source=target, entry=None)


def _tree(zip: File, infos: list[ZipInfo]) -> Folder:
    root = Folder(zip.name, kind="zip")
    for info in sorted(infos, key=_parts):
        parts = _parts(info)
        if len(parts) > limits.FOLDER_DEPTH:
            folder = root.reach(parts[: limits.FOLDER_DEPTH])
            folder.problem = tree.too_deep(folder.name)
        elif info.orig_filename.endswith(("/", "\\")) or not parts:
            root.reach(parts)
        else:
            file = File(parts[-1], info.file_size, zip.source, info, _problem(info))
            root.reach(parts[:-1]).files.append(file)
    return root


def _parts(info: ZipInfo) -> list[str]:
    name = info.orig_filename
    is_marked = info.flag_bits & _UTF8_NAME
    return tree.split_name(name if is_marked else decode_name(name.encode("cp437")))


def _prune(folder: Folder) -> bool:
    """Leave only the learner's own in a folder, and say whether the folder itself is theirs."""
    names = {*folder.folders, *(file.name for file in folder.files)}
    theirs = tree.installed(folder.name, names)
    own = {name for name in names - theirs if not tree.is_junk(name)}
    folder.files = [file for file in folder.files if file.name in own]
    folder.folders = {name: f for name, f in folder.folders.items() if name in own and _prune(f)}
    return not names or theirs != names


def _problem(info: ZipInfo) -> str | None:
    if info.flag_bits & _ENCRYPTED:
        return tr("{file} is encrypted. Make the zip again without a password.", file=NAME)
    if stat.S_ISLNK(info.external_attr >> 16):
        return tr("{file} is a link, not a file. Put the file itself in the zip.", file=NAME)
    return None


def _within_limit(file: File) -> File:
    if file.problem or file.size <= limits.FILE_BYTES:
        return file
    size, most = limits.in_mib(file.size), limits.in_mib(limits.FILE_BYTES)
    problem = tr("{file} is {size}, over the limit of {limit}.", file=NAME, size=size, limit=most)
    return replace(file, problem=problem)


def _damage(error: Exception) -> str:
    why = str(error) or type(error).__name__
    return tr("{file} cannot be unpacked ({why}). Make the zip again.", file=NAME, why=why)


def _refused(name: str, why: str) -> Folder:
    return Folder(name, kind="zip", problem=why.replace(NAME, name))
