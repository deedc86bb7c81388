"""The earlier version of a target: another target, or the same one at a revision of git's."""

import contextlib
import functools
import importlib.machinery
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from properties.audit import source
from properties.audit.core.options import Options
from properties.audit.stored import sqlite, urls
from properties.audit.stored.copies import ThreadCopy
from properties.audit.targets import naming
from properties.audit.targets.naming import Target
from properties.errors import UsageError
from properties.isolation.scratch import scratch_folder

if TYPE_CHECKING:
    from properties.audit.targets.loading import Loaded

_LARGEST_IGNORED = 50_000_000


@dataclass(frozen=True)
class Checkout:
    """The files of the repository at `root`, as they were, in the folder `copy`."""

    root: Path
    copy: Path

    def path_of(self, path: Path) -> Path | None:
        """None for what is outside the repository, or installed within it."""
        is_ours = path.is_relative_to(self.root) and not source.package_of(str(path / "_"))
        return self.copy / path.relative_to(self.root) if is_ours else None

    def find_spec(self, name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        """An editable install leads to the work tree, by a hook that no path can come before."""
        finders = [each for each in sys.meta_path if each is not self and path is None]
        spec = next(filter(None, (each.find_spec(name, None) for each in finders)), None)
        places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
        moved = [self.path_of(Path(each).resolve().parent) for each in places if each]
        folders = [str(each) for each in moved if each]
        return importlib.machinery.PathFinder.find_spec(name, folders) if folders else None


@dataclass(frozen=True)
class Earlier:
    """It is run from `folder`, and on the interpreter `python` if that is not this one."""

    target: Target
    folder: Path
    checkout: Checkout | None = None
    python: str | None = None

    def load(self) -> "Loaded":
        from properties.audit.targets import importing

        if (checkout := self.checkout) is None:
            return importing.load(self.target)
        if checkout not in sys.meta_path:
            moved = (checkout.path_of(Path(each).resolve()) for each in sys.path)
            sys.path[:0] = [str(each) for each in moved if each and each.is_dir()]
            sys.meta_path.insert(0, checkout)
        loaded = importing.load(self.target)
        # Or the new version would be compared with itself, and pass.
        if not Path(file := loaded.namespace.get("__file__") or "").is_relative_to(checkout.copy):
            raise UsageError(
                f"{self.target.name} is not in that revision: it was imported from {file}. "
                "Name it by its file in the repository."
            )
        return loaded

    def load_successor(self, target: Target) -> "Loaded":
        """A file that is kept for the comparison stands for the new file's earlier self."""
        from properties.audit.targets import importing, packages

        loaded, old = importing.load(target), self.target.module
        is_a_copy = isinstance(old, Path) and isinstance(target.module, Path) and not self.checkout
        if is_a_copy and (module := sys.modules.get(loaded.namespace["__name__"])):
            sys.modules.setdefault(packages.module_name(Path(old)), module)
        return loaded


class Sources:
    """Makes each checkout and each copy once. They last until `stack` is closed."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack = stack
        self._checkout = functools.cache(self._check_out)
        self._threads = functools.cache(self._copy_threads)

    def with_threads(self, options: Options) -> Options:
        """For a worker, which gets a copy of the stored threads and never their password."""
        if not options.checkpoints:
            return options
        shown = urls.without_password(options.checkpoints)
        threads = self._threads(options.checkpoints, is_sample=not options.is_upgrade)
        return replace(options, checkpoints=shown, stored_threads=threads)

    def _copy_threads(self, source: str, *, is_sample: bool) -> ThreadCopy:
        if urls.is_connection(source):
            copy: ThreadCopy = _postgres().copy(source, self._folder(), is_sample=is_sample)
            return copy
        return ThreadCopy(*sqlite.copy(Path(source), self._folder()), is_sample, is_sqlite=True)

    def earlier(self, target: Target, options: Options) -> Earlier | None:
        code = self._earlier_code(target, options)
        if options.old_python is None:
            return code
        return replace(code or Earlier(target, Path.cwd()), python=_interpreter(options.old_python))

    def _earlier_code(self, target: Target, options: Options) -> Earlier | None:
        if options.since is None:
            return Earlier(naming.find_one(options.old), Path.cwd()) if options.old else None
        checkout = self._checkout(_folder_of(target), options.since)
        title = f"{target.name} at {options.since[:12]}"
        here = checkout.path_of(Path.cwd().resolve())
        file, _, graph = target.name.rpartition(":")
        if isinstance(target.module, Path) or target.served:
            file = str(checkout.path_of(Path(file).resolve()))
        try:
            old = naming.find_one(f"{file}:{graph}")
        except UsageError as error:
            told = str(error).replace(f"{checkout.copy}{os.sep}", "")
            raise UsageError(f"{title} does not load: {told}") from None
        folders = [*old.folders, *(each / "src" for each in (here, checkout.copy) if each)]
        old = replace(old, name=title, folders=tuple(each for each in folders if each.is_dir()))
        if here:
            here.mkdir(parents=True, exist_ok=True)
        return Earlier(old, here or Path.cwd(), checkout)

    def _check_out(self, folder: Path, revision: str) -> Checkout:
        """With an index of its own, so that the repository is only read."""
        scratch = self._folder()
        root = Path(_git(folder, "rev-parse", "--show-toplevel")).resolve()
        index = {"GIT_INDEX_FILE": str(scratch / "index")}
        _git(root, "read-tree", _commit_in(root, revision), **index)
        _git(root, "checkout-index", "--all", f"--prefix={scratch / 'files'}/", **index)
        _copy_ignored_files(root, scratch / "files")
        return Checkout(root, scratch / "files")

    def _folder(self) -> Path:
        return self._stack.enter_context(scratch_folder()).resolve()


def _copy_ignored_files(root: Path, copy: Path) -> None:
    """Both versions get the local settings and data. An ignored folder may be huge, and is left."""
    options = ["-z", "--others", "--ignored", "--exclude-standard", "--directory"]
    for name in _git(root, "ls-files", *options).split("\0"):
        local, twin = root / name, copy / name
        # A link in the revision may lead out of the copy.
        is_free = twin.parent.is_dir() and twin.resolve().is_relative_to(copy) and not twin.exists()
        if is_free and local.is_file() and local.stat().st_size <= _LARGEST_IGNORED:
            with contextlib.suppress(PermissionError):  # the new version cannot read it either
                shutil.copy(local, twin)


def _postgres() -> Any:
    try:
        return importlib.import_module("properties.audit.stored.postgres")
    except ImportError as error:
        raise UsageError(
            "--checkpoints needs an extra to read PostgreSQL: pip install 'graphlaws[postgres]'. "
            f"Python says: {str(error).splitlines()[0]}"
        ) from None


def commit(target: Target, revision: str) -> str:
    """What a report records, since a branch moves on."""
    return _commit_in(_folder_of(target), revision)


def _commit_in(folder: Path, revision: str) -> str:
    _git(folder, "rev-parse", "--git-dir")
    try:
        return _git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except UsageError:
        raise UsageError(
            f"The repository has no revision {revision!r}. If it is a shallow clone, fetch that."
        ) from None


def _interpreter(name: str) -> str:
    """Not resolved, since a virtual environment's is a link to one outside it."""
    if os.name != "posix":
        raise UsageError("--old-python needs Linux or macOS.")
    if (found := shutil.which(name)) is None:
        raise UsageError(
            f"--old-python takes an interpreter, such as old/bin/python, not {name!r}."
        )
    return str(Path(found).absolute())


def _folder_of(target: Target) -> Path:
    return target.module.parent if isinstance(target.module, Path) else Path.cwd()


def _git(folder: Path, *arguments: str, **variables: str) -> str:
    settings = ("core.sparseCheckout=false", "core.splitIndex=false", "core.fsmonitor=false")
    command = ["git", *(part for each in settings for part in ("-c", each)), *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, env=os.environ | variables, capture_output=True, check=False
        )
    except (OSError, ValueError) as error:
        raise UsageError(f"--since needs git, which does not run: {error}.") from None
    if done.returncode:
        said = os.fsdecode(done.stderr).strip().removeprefix("fatal: ").partition("\n")[0]
        raise UsageError(f"--since needs a git repository at {folder}. Git says: {said}")
    return os.fsdecode(done.stdout).rstrip("\r\n")
