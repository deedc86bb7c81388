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
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from properties.grading.uploads import limits, tree
from properties.grading.uploads.text import decode_name
from properties.grading.uploads.tree import File, Folder

_ARCHIVE = re.compile(r".+\.(zip|7z|rar|tar|tgz|tar\.\w+|alz|egg)", re.IGNORECASE | re.DOTALL)
_ENCRYPTED = 0x1
_UTF8_NAME = 0x800


def is_archive(name: str) -> bool:
    return _ARCHIVE.fullmatch(name) is not None


class _OverBudget(Exception):
    """A zip, with those inside it, is past a limit."""


@dataclass
class _Budget:
    factor: int
    entries: int = 0
    zips: int = 0
    size: int = 0

    def spend(self, *, entries: int = 0, zips: int = 0, size: int = 0) -> None:
        self.entries += entries
        self.zips += zips
        self.size += size
        if self.entries > (most := limits.ZIP_ENTRIES * self.factor):
            raise _OverBudget(f"holds more than the limit of {most:,} entries")
        if self.zips > (most := limits.INNER_ZIPS * self.factor):
            raise _OverBudget(f"holds more than the limit of {most:,} zips")
        if self.size > (most := limits.INNER_ZIP_BYTES * self.factor):
            raise _OverBudget(f"unpacks to more than the limit of {limits.in_mib(most)}")


class Archives:
    """Reads zips, writing under `scratch` only."""

    def __init__(self, scratch: Path) -> None:
        scratch.mkdir(parents=True, exist_ok=True)
        self.scratch = Path(tempfile.mkdtemp(prefix="unpacked-", dir=scratch))
        self._numbers = itertools.count()

    def open(self, path: Path, name: str, *, depth: int) -> Folder:
        """The tree in a zip, or why it has none. `depth` is 0 for PATH itself."""
        budget = _Budget(limits.CLASS_FACTOR if depth == 0 else 1)
        try:
            return self._list(path, name, depth, budget)
        except _OverBudget as error:
            return _refused(name, str(error))

    def fetch(self, files: Iterable[File]) -> dict[File, File]:
        """Each file as it is on disk, or with its problem. A zip is opened once for all."""
        fetched = {file: file for file in files}
        wanted: defaultdict[Path, dict[File, int]] = defaultdict(dict)
        for file in fetched:
            if file.entry is not None and file.problem is None:
                wanted[file.source][file] = file.entry
        for source, entries in wanted.items():
            try:
                with ZipFile(source) as archive:
                    for file, entry in entries.items():
                        fetched[file] = self._unpack(archive, archive.infolist()[entry], file)
            except Exception as error:
                fetched |= {file: replace(file, problem=_damage(error)) for file in entries}
        return fetched

    def _list(self, path: Path, name: str, depth: int, budget: _Budget) -> Folder:
        try:
            archive = ZipFile(path)
        except PermissionError as error:
            return _refused(name, f"cannot be read: {error.strerror}")
        except Exception:
            if name.lower().endswith(".zip"):
                return _refused(name, "is damaged, cut short or not a zip. Make the zip again")
            return _refused(name, "is a kind of archive that is not read. Hand in a zip")
        root = Folder(name, kind="zip")
        with archive:
            entries = _entries(archive.infolist())
            budget.spend(entries=len(entries))
            for parts, number, info in entries:
                if len(parts) > limits.FOLDER_DEPTH:
                    folder = root.reach(parts[: limits.FOLDER_DEPTH])
                    folder.problem = tree.too_deep(folder.name)
                elif _is_folder(info):
                    root.reach(parts)
                elif is_archive(parts[-1]):
                    file = File(parts[-1], info.file_size, path, number, _problem(info))
                    root.reach(parts[:-1]).add(self._inner(archive, info, file, depth + 1, budget))
                else:
                    problem = _problem(info) or tree.size_problem(info.file_size)
                    file = File(parts[-1], info.file_size, path, number, problem)
                    root.reach(parts[:-1]).files.append(file)
        return root

    def _inner(
        self, archive: ZipFile, info: ZipInfo, file: File, depth: int, budget: _Budget
    ) -> Folder:
        if depth > limits.ZIP_DEPTH:
            return _refused(file.name, f"is past the limit of {limits.ZIP_DEPTH} zips in zips")
        most = max(limits.FILE_BYTES, limits.INNER_ZIP_RATIO * info.compress_size)
        if file.size > (most := min(most, limits.INNER_ZIP_BYTES)):
            return _refused(file.name, f"unpacks to more than its limit of {limits.in_mib(most)}")
        if file.problem is None:
            budget.spend(zips=1, size=file.size)
            file = self._unpack(archive, info, file)
        if file.problem:
            return _refused(file.name, file.problem)
        if depth == 1:
            return self.open(file.source, file.name, depth=depth)
        return self._list(file.source, file.name, depth, budget)

    def _unpack(self, archive: ZipFile, info: ZipInfo, file: File) -> File:
        target = self.scratch / str(next(self._numbers))
        try:
            with archive.open(info) as packed, target.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
        # Each decompressor has exceptions of its own.
        except Exception as error:
            return replace(file, problem=_damage(error))
        return replace(file, source=target, entry=None)


def _entries(infos: list[ZipInfo]) -> list[tuple[list[str], int, ZipInfo]]:
    """The entries that are a learner's own, each with its name's parts and its number."""
    entries = []
    children: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for number, info in enumerate(infos):
        name = info.orig_filename
        if not (info.flag_bits & _UTF8_NAME or name.isascii()):
            name = decode_name(name.encode("cp437"))
        parts = tree.split_name(name)[: limits.FOLDER_DEPTH + 1]
        for index, part in enumerate(parts):
            children[tuple(parts[:index])].add(part)
            if tree.is_junk(part):
                # A learner's folder that holds only junk is still a learner's folder.
                entries.append((parts[:index], number, ZipInfo("/")))
                break
        else:
            entries.append((parts, number, info))
    dropped: set[tuple[str, ...]] = set()
    for folder, names in children.items():
        theirs = tree.installed(folder[-1] if folder else "", names)
        dropped.update((*folder, name) for name in theirs)
        if theirs == names:
            dropped.add(folder)
    kept = {
        (tuple(parts), None if _is_folder(info) else number): (parts, number, info)
        for parts, number, info in entries
        if parts and not any(tuple(parts[: end + 1]) in dropped for end in range(len(parts)))
    }
    return sorted(kept.values(), key=lambda entry: entry[:2])


def _is_folder(info: ZipInfo) -> bool:
    return info.orig_filename.endswith(("/", "\\"))


def _problem(info: ZipInfo) -> str | None:
    if info.flag_bits & _ENCRYPTED:
        return "is encrypted. Make the zip again without a password"
    if stat.S_ISLNK(info.external_attr >> 16):
        return "is a link, not a file. Put the file itself in the zip"
    return None


def _damage(error: Exception) -> str:
    return f"cannot be unpacked ({str(error) or type(error).__name__}). Make the zip again"


def _refused(name: str, why: str) -> Folder:
    return Folder(name, kind="zip", problem=f"{name} {why}.")
