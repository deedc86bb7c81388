"""Read a folder on disk into a tree."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from properties.grading.uploads import limits, tree
from properties.grading.uploads.archives import Archives, is_archive
from properties.grading.uploads.text import decode_name
from properties.grading.uploads.tree import File, Folder


def readable_name(name: str) -> str:
    """A name from the disk as text. `unzip` leaves Korean names there in CP949."""
    try:
        name.encode()
    except UnicodeEncodeError:
        return decode_name(os.fsencode(name))
    return name


def file_at(path: Path, name: str) -> File:
    try:
        status = path.stat()
    except OSError as error:
        return File(name, 0, path, problem=f"cannot be read: {error.strerror}")
    if not stat.S_ISREG(status.st_mode):
        return File(name, 0, path, problem="is not a regular file")
    if not os.access(path, os.R_OK):
        return File(name, 0, path, problem="cannot be read: Permission denied")
    problem = None if is_archive(name) else tree.size_problem(status.st_size)
    return File(name, status.st_size, path, problem=problem)


@dataclass(frozen=True)
class Scanner:
    """Walks folders down to `max_depth`, and into zips where it has `archives`."""

    scratch: Path
    archives: Archives | None
    max_depth: int = limits.FOLDER_DEPTH

    def folder(self, path: Path, name: str, depth: int = 0) -> Folder:
        if depth >= self.max_depth:
            return Folder(name, problem=tree.too_deep(name))
        try:
            with os.scandir(path) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            return Folder(name, problem=f"{name} cannot be read: {error.strerror}.")
        folder = Folder(name)
        for raw in sorted(entries.keys() - tree.installed(path.name, entries)):
            parts = tree.split_name(readable_name(raw))
            if parts and not any(map(tree.is_junk, parts)) and path / raw != self.scratch:
                self._add(folder.reach(parts[:-1]), entries[raw], parts[-1], depth)
        return folder

    def _add(self, folder: Folder, entry: os.DirEntry[str], name: str, depth: int) -> None:
        path = Path(entry.path)
        if entry.is_dir(follow_symlinks=False):
            folder.add(self.folder(path, name, depth + 1))
        elif entry.is_symlink() and os.path.isdir(path):  # noqa: PTH112 (it never raises)
            # A grader may link learners into PATH. A link further down could lead anywhere.
            if path.parent.is_relative_to(target := path.resolve()):
                return
            if depth == 0:
                folder.add(self.folder(target, name, depth + 1))
            else:
                folder.add(Folder(name, problem=f"{name} is a link to a folder, not a folder."))
        elif not is_archive(name):
            folder.files.append(file_at(path, name))
        elif problem := file_at(path, name).problem:
            folder.add(Folder(name, kind="zip", problem=f"{name} {problem}."))
        elif self.archives:
            folder.add(self.archives.open(path, name, depth=1))
