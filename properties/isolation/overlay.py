"""A copy-on-write view of the file system: a file is copied to a scratch folder to be changed."""

# ruff: noqa: PTH112, PTH114, PTH118, PTH120 (`Path` is too slow for each part of each path)

import contextlib
import errno
import gc
import os
import shutil
import stat
from collections.abc import Collection, Iterator
from pathlib import Path

_Signature = tuple[int, int, int, int]

_DEVICES = ("/dev/null", "/dev/zero", "/dev/tty", "/dev/std", "/dev/fd/", "/proc/")
_MOST_LINKS = 40
_A_SECOND = 10**9


class Overlay:
    """Maps the path that code names to the one to use. `untouched` folders are used as they are.

    `follow` says whether a link at the end of the path is followed.
    """

    def __init__(self, scratch: Path, untouched: Collection[Path] = ()) -> None:
        self._upper, self._saved = scratch.resolve() / "files", scratch.resolve() / "saved"
        self._untouched = {os.path.normcase(each.resolve()) for each in (scratch, *untouched)}
        self._removed: set[str] = set()
        self._removed_at_mark: set[str] = set()
        self._unchanged: dict[Path, _Signature] = {}
        # A folder can turn into a link only by a removal, a move or a rewind, which empty this.
        self._known_folders: set[str] = set()
        self._dirty = False
        self.in_use = self._upper.exists()

    def covers(self, path: str, *, follow: bool = False) -> bool:
        return self._named(path, follow=follow) is not None

    def reading(self, path: str, *, follow: bool = True) -> str:
        if not self.in_use or not (real := self._named(path, follow=follow)):
            return path
        copy = self._copy_of(real)
        if self._is_removed(real) or (_exists(copy) and not _is_folder(copy) & _is_folder(real)):
            return str(copy)
        return str(real)

    def writing(self, path: str, *, follow: bool = True, keep: bool = True) -> str:
        """Unless `keep`, the content is about to be replaced, so it is not copied."""
        if not (real := self._named(path, follow=follow)):
            return path
        self.in_use = self._dirty = True
        copy = self._copy_of(real)
        if Path(self.reading(str(real.parent))).is_dir():
            copy.parent.mkdir(parents=True, exist_ok=True)
        if not _exists(copy) and _exists(real) and not self._is_removed(real):
            if real.is_symlink() or (keep and real.is_file()):
                shutil.copy2(real, copy, follow_symlinks=False)
                self._unchanged[copy] = _signature(copy)
            elif real.is_dir():
                copy.mkdir()
            else:
                copy.touch()
        return str(copy)

    def listing(self, folder: str) -> dict[str, str] | None:
        """Where each entry is, by its name. None if the folder's own list is right."""
        if not self.in_use or not (real := self._named(folder, follow=True)):
            return None
        copy = self._copy_of(real)
        if not copy.is_dir() and not _is_within(real, set(map(os.path.dirname, self._removed))):
            return None
        names = {each.name for each in Path(self.reading(folder)).iterdir()}
        names |= {each.name for each in copy.glob("*")}
        places = {name: self.reading(str(real / name), follow=False) for name in sorted(names)}
        return {name: place for name, place in places.items() if os.path.lexists(place)}

    def remove(self, path: str, *, folder: bool, contents: bool = False) -> None:
        """Remove a file, or a `folder`, which has to be empty unless its `contents` go too."""
        real = self._named(path, follow=False)
        assert real is not None
        place = Path(self.reading(path, follow=False))
        if stat.S_ISDIR(place.lstat().st_mode) != folder:
            raise _error(errno.ENOTDIR if folder else errno.EISDIR)
        if folder and not contents and self._names_in(path):
            raise _error(errno.ENOTEMPTY)
        self.in_use = self._dirty = True
        self._removed.add(os.path.normcase(real))
        _delete(self._copy_of(real))
        self._known_folders.clear()

    def move(self, source: str, target: str) -> None:
        folder = stat.S_ISDIR(os.lstat(self.reading(source, follow=False)).st_mode)
        if (covered := self.covers(source)) and folder:
            self._copy_tree(source)
        old, new = self.writing(source, follow=False), self.writing(target, follow=False)
        if old == new:
            return
        if folder and Path(new).is_dir() and self._names_in(target):
            raise _error(errno.ENOTEMPTY)
        _replace(Path(old), Path(new))
        self._known_folders.clear()
        if covered:
            self._unchanged.pop(Path(old), None)
            if real := self._named(source, follow=False):
                self._removed.add(os.path.normcase(real))

    def mark(self, *, without: Collection[str] = ()) -> None:
        """Make the present state, `without` some copies, the one that `rewind` returns to."""

        def left_out(folder: str, names: list[str]) -> list[str]:
            return [name for name in names if str(Path(folder, name)) in without]

        _delete(self._saved)
        if self._upper.exists():
            shutil.copytree(self._upper, self._saved, symlinks=True, ignore=left_out)
        self._unchanged = {copy: _settled(copy) for copy in _entries(self._upper)}
        self._removed_at_mark, self._dirty = set(self._removed), False

    def rewind(self, *, spare: Collection[str] = ()) -> None:
        """Undo all since the mark, but not in the copies that `spare` names."""
        if not self._dirty:
            return
        self._known_folders.clear()
        # Deepest first. A folder that still holds an unchanged copy stays, to save copying again.
        for copy in reversed([*_entries(self._upper)]):
            saved = self._saved / copy.relative_to(self._upper)
            if _is_folder(copy):
                stays = _is_folder(saved) or any(copy.iterdir())
            else:
                stays = str(copy) in spare or self.is_unchanged(copy)
            if not stays:
                self._discard(copy)
        for saved_copy in _entries(self._saved):
            if not _exists(copy := self._upper / saved_copy.relative_to(self._saved)):
                if _is_folder(saved_copy):
                    copy.mkdir()
                else:
                    shutil.copy2(saved_copy, copy, follow_symlinks=False)
                self._unchanged[copy] = _settled(copy)
        self._removed, self._dirty = set(self._removed_at_mark), False

    def is_unchanged(self, copy: Path) -> bool:
        """Whether a copy is still as each run has to find it."""
        return _exists(copy) and self._unchanged.get(copy) == _signature(copy)

    def holds(self, path: str, copy: Path) -> bool:
        """Whether `copy` is that of the file at `path`, or of one in the folder there."""
        real = self._named(path, follow=True)
        return real is not None and copy.is_relative_to(self._copy_of(real))

    def mirrors_the_real_file(self, copy: Path) -> bool:
        return self.is_unchanged(copy) and not self.first_state(copy).is_relative_to(self._saved)

    def accept(self, copy: Path) -> None:
        """Let a copy count as unchanged, as it is now."""
        self._unchanged[copy] = _settled(copy)

    def first_state(self, copy: Path) -> Path:
        """The file that has the content to which a copy is rewound. It may not exist."""
        inner = copy.relative_to(self._upper)
        return self._saved / inner if _exists(self._saved / inner) else Path(copy.anchor, inner)

    def _discard(self, copy: Path) -> None:
        """Windows cannot remove a file that is open, but lets its content be put back."""
        self._unchanged.pop(copy, None)
        try:
            _delete(copy)
        except PermissionError:
            gc.collect()  # a SQLite connection that was let go is closed only now
            with contextlib.suppress(PermissionError):
                _delete(copy)
            if copy.is_file():
                copy.write_bytes(b"")
                if self.first_state(copy).is_file():
                    shutil.copyfile(self.first_state(copy), copy)

    def _named(self, path: str, *, follow: bool) -> Path | None:
        """The real path that `path` stands for, or None if it is used as it is."""
        if not path or path.startswith(_DEVICES):
            return None
        real = self._resolved(Path(path).absolute(), follow=follow)
        untouched = _is_within(real, self._untouched)
        return None if untouched or str(real).startswith(_DEVICES) else real

    def _resolved(self, path: Path, *, follow: bool) -> Path:
        """A link may have been made or removed in the overlay, so the system cannot do this."""
        real, rest, links, upper = path.anchor, [*path.parts[1:]], 0, str(self._upper)
        while rest:
            name = rest.pop(0)
            step = os.path.dirname(real) if name == ".." else os.path.join(real, name)
            if step in self._known_folders:
                real = step
                continue
            copy = os.path.join(upper, os.path.splitdrive(step)[1].lstrip(os.sep))
            place = copy if os.path.lexists(copy) or self._is_removed(step) else step
            if os.path.normcase(step) == os.path.normcase(upper):
                real = path.anchor  # as after a change into a folder that is only there
            elif (rest or follow) and os.path.islink(place):
                if (links := links + 1) > _MOST_LINKS:
                    raise _error(errno.ELOOP)
                rest[:0] = Path(place).readlink().parts
            else:
                real = step
                if rest and os.path.isdir(place) and not _is_within(step, self._untouched):
                    self._known_folders.add(step)
        return Path(real)

    def _copy_of(self, real: Path) -> Path:
        return self._upper.joinpath(*real.parts[1:])

    def _is_removed(self, real: Path | str) -> bool:
        return _is_within(real, self._removed)

    def _names_in(self, folder: str) -> list[str]:
        listed = self.listing(folder)
        return [each.name for each in Path(folder).iterdir()] if listed is None else list(listed)

    def _copy_tree(self, path: str) -> None:
        copy = Path(self.writing(path, follow=False))
        for name in self._names_in(path) if _is_folder(copy) else ():
            self._copy_tree(str(Path(path, name)))


def _is_within(path: Path | str, places: Collection[str]) -> bool:
    """Whether it is one of these places, or lies in one. They are in `normcase` form."""
    inner, outer = "", os.path.normcase(path)
    while places and outer != inner:
        if outer in places:
            return True
        inner, outer = outer, os.path.dirname(outer)
    return False


def _entries(folder: Path) -> Iterator[Path]:
    """All within a folder, each folder before what it holds."""
    for parent, folders, files in os.walk(folder):
        yield from (Path(parent, name) for name in (*folders, *files))


def _exists(path: Path) -> bool:
    return os.path.lexists(path)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _delete(path: Path) -> None:
    if _is_folder(path):
        shutil.rmtree(path)
    elif _exists(path):
        path.unlink()


def _replace(old: Path, new: Path) -> None:
    """Landlock's first version refuses every move between folders, as if they were two disks."""
    try:
        old.replace(new)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        if _exists(new) and _is_folder(new) != _is_folder(old):
            raise _error(errno.EISDIR if _is_folder(new) else errno.ENOTDIR) from None
        _delete(new)
        shutil.move(old, new)


def _signature(path: Path) -> _Signature:
    status = path.lstat()
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns


def _settled(path: Path) -> _Signature:
    """Dated back, since a write within the same tick of the clock would otherwise not show."""
    if not path.is_symlink():
        with contextlib.suppress(PermissionError):  # Windows, if the file is open
            os.utime(path, ns=(path.stat().st_mtime_ns - _A_SECOND,) * 2)
    return _signature(path)


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))
