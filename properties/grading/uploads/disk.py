"""Read a folder on disk into a tree."""

import os
import stat
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from properties.grading.uploads import limits, tree
from properties.grading.uploads.archives import Archives, is_archive
from properties.grading.uploads.text import decode_name
from properties.grading.uploads.tree import File, Folder
from properties.language import tr


def readable_name(name: str) -> str:
    """A name from the disk as text. `unzip` leaves Korean names there in CP949."""
    return decode_name(name.encode(errors="surrogateescape"))


def file_at(path: Path, name: str) -> File:
    try:
        status = path.stat()
    except OSError as error:
        return File(name, 0, path, problem=_unreadable(error.strerror))
    if not stat.S_ISREG(status.st_mode):
        return File(name, 0, path, problem=tr("{file} is not a regular file.", file=tree.NAME))
    if not os.access(path, os.R_OK):
        return File(name, 0, path, problem=_unreadable("Permission denied"))
    return File(name, status.st_size, path)


def _unreadable(why: str | None, name: str = tree.NAME) -> str:
    return tr("{file} cannot be read: {why}.", file=name, why=why)


def own_files(path: Path, max_depth: int = limits.FOLDER_DEPTH) -> dict[str, Path]:
    """The files of a folder by their relative names, without junk, installations and zips."""

    def listed(folder: Folder, prefix: str) -> dict[str, Path]:
        files = {prefix + file.name: file.source for file in folder.files if not file.problem}
        for name, child in folder.folders.items():
            files |= listed(child, f"{prefix}{name}/")
        return files

    return listed(Scanner((), None, max_depth).root(path, path.name), "")


@dataclass(frozen=True)
class Scanner:
    """Walks folders down to `max_depth`, and into zips where it has `archives`."""

    skipped: Collection[Path]
    archives: Archives | None
    max_depth: int = limits.FOLDER_DEPTH

    def root(self, path: Path, name: str) -> Folder:
        return self._folder(path, name, 0) or Folder(name)

    def _folder(self, path: Path, name: str, depth: int) -> Folder | None:
        """None for a folder that holds nothing but an installation."""
        if depth >= self.max_depth:
            return Folder(name, problem=tree.too_deep(name))
        try:
            with os.scandir(path) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            return Folder(name, problem=_unreadable(error.strerror, name))
        own = entries.keys() - tree.installed(path.name, entries)
        if entries and not own:
            return None
        folder = Folder(name)
        for raw in sorted(own):
            parts = tree.split_name(readable_name(raw))
            if parts and not any(map(tree.is_junk, parts)) and path / raw not in self.skipped:
                found = self._entry(entries[raw], parts[-1], depth)
                if isinstance(found, File):
                    folder.reach(parts[:-1]).files.append(found)
                elif found:
                    folder.reach(parts[:-1]).add(found)
        return folder

    def _entry(self, entry: os.DirEntry[str], name: str, depth: int) -> File | Folder | None:
        path = Path(entry.path)
        if entry.is_dir(follow_symlinks=False):
            return self._folder(path, name, depth + 1)
        if entry.is_symlink() and os.path.isdir(path):  # noqa: PTH112 (it never raises)
            if path.parent.is_relative_to(target := path.resolve()):
                return None
            # A grader may link learners into PATH. A link further down could lead anywhere.
            if depth == 0:
                return self._folder(target, name, depth + 1)
            return Folder(
                name, problem=tr("{name} is a link to a folder, which is not followed.", name=name)
            )
        file = file_at(path, name)
        if not is_archive(name):
            return file
        return self.archives.open(file, depth=1) if self.archives else None
