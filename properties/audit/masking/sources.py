"""Find the variables that a graph may have read, and tell its secrets from its settings."""

import ast
import contextlib
import functools
import io
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from dotenv.parser import parse_stream

from properties.audit import source, syntax
from properties.audit.masking.mask import SHORTEST_SECRET, Mask
from properties.audit.secrets import hidden, is_secret

_LARGEST_FILE = 256_000
_MOST_FOLDERS = 200
_ENV_FILE = re.compile(r"\.env.*|.*\.env")
_SMALL_NUMBER = re.compile(r"-?\d{1,5}(\.\d{1,3})?")
_ONE_TOKEN = re.compile(r"[^\s\"'{}\[\],]{8,}")
_PASSWORD = re.compile(r"(^|_)(PASS\w*|PWD?|PIN)$")
_FILE_NAME = re.compile(r"[\w./\\-]{1,200}[./][\w-]{1,50}")
_KEY_LIKE = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{12,}")


class Sources:
    """The variables of the process and of files, and the texts that are public.

    A value is a secret unless it is very short, a small number, a path on this machine, or stands
    in public text: the graph's code, or the wording of graphlaws itself. `files_read` has the
    user's files of data that the graph has opened.
    """

    def __init__(self) -> None:
        self.files_read: set[Path] = set()
        self._variables: dict[str, str] = {}
        self._public = [str(Path.cwd()), sys.prefix, sys.base_prefix, tempfile.gettempdir()]
        self._unread: dict[Path, str | None] = {}
        self._seen_files: set[Path] = set()
        self._seen_folders: set[Path] = set()
        self._mask: Mask | None = None
        self._environ_as_read: object = None
        self._read_environ()
        self.add_project(Path.cwd())

    def add_variables(self, variables: Iterable[tuple[str, str]]) -> None:
        """A second value of one name is called `NAME#2`."""
        for name, value in variables:
            label, count = re.sub(r"[|\[}]", "_", name), 1
            key = label
            while self._variables.get(key, value) != value:
                count += 1
                key = f"{label}#{count}"
            # pytest keeps the running test's name in this one.
            if value and key not in self._variables and name != "PYTEST_CURRENT_TEST":
                self._variables[key], self._mask = value, None

    def add_file(self, path: Path, encoding: str | None = None, *, written: bool = False) -> None:
        """A file that may hold variables, unless the graph has `written` it itself."""
        if path not in self._seen_files:
            self._seen_files.add(path)
            if not written and path.suffix != ".py" and source.is_own(str(path)):
                self._unread[path] = encoding
                self.files_read.add(path)

    def add_project(self, folder: Path) -> None:
        """The `.env` files above and within it, which may have been read before the audit began."""
        waiting = [folder, *folder.parents]
        for current in waiting:
            if current in self._seen_folders:
                continue
            self._seen_folders.add(current)
            for entry in _listed(current):
                if _ENV_FILE.fullmatch(entry.name):
                    self.add_file(current / entry.name)
                elif len(waiting) < _MOST_FOLDERS and _is_within(entry, folder):
                    waiting.append(current / entry.name)

    def add_code(self, scopes: Iterable[Mapping[str, Any]]) -> None:
        """The modules with these globals, and those of the user's that they import from.

        Their names and literals are public, and a file that they name may have been read already.
        """
        for file in _own_files(scopes):
            texts = list(dict.fromkeys(_names_and_literals(file)))
            self.add_public([str(file), *texts])
            self.add_project(file.parent)
            for name in filter(_FILE_NAME.fullmatch, texts):
                self.add_file(Path.cwd() / name)
                self.add_file(file.parent / name)

    def add_public(self, texts: Iterable[str]) -> None:
        self._public += texts
        self._mask = None

    def variables(self) -> list[tuple[str, str]]:
        """Every name and value so far."""
        self._read_environ()
        unread, self._unread = self._unread, {}
        for path, encoding in unread.items():
            self.add_variables(_variables_in(path, encoding))
        return list(self._variables.items())

    def mask(self) -> Mask:
        variables = dict(self.variables())
        if self._mask is None:
            theirs = "\n".join(self._public)
            names = [name for name, value in variables.items() if _is_private(name, value, theirs)]
            for name in names:
                theirs = theirs.replace(variables[name], "\n")
            theirs = "\n".join([theirs, *variables])  # a message may well name a variable
            is_public = functools.cache(lambda text: text in theirs or _is_our_wording(text))
            self._mask = Mask(variables, names, is_public)
        return self._mask

    def _read_environ(self) -> None:
        """Each decision of a run is masked, and to decode every variable takes longer than that."""
        encoded = dict(getattr(os.environ, "_data", os.environ))
        if encoded != self._environ_as_read:
            self._environ_as_read = encoded
            self.add_variables(os.environ.items())


def mask_of_withheld(variables: Mapping[str, str]) -> Mask:
    withheld = {name: value for name, value in variables.items() if hidden(name, value) != value}
    names = [name for name, value in withheld.items() if _is_private(name, value, "")]
    return Mask(withheld, names, _is_our_wording)


def _is_private(name: str, value: str, public: str) -> bool:
    """How a variable is named or looks can make it a secret, and never makes it a setting."""
    if len(value) < SHORTEST_SECRET or _is_path(value):
        return False
    name = name.partition("#")[0].upper()
    named_so = is_secret(name) or bool(_PASSWORD.search(name))
    if _SMALL_NUMBER.fullmatch(value):
        return named_so
    is_key = named_so or bool(_KEY_LIKE.search(value))
    return (is_key or value not in public) and not _is_our_wording(value)


def _is_path(value: str) -> bool:
    first, *others = value.split(os.pathsep)
    if not all(os.path.isabs(part) for part in [first, *filter(None, others)]):  # noqa: PTH117
        return False
    return any(len(part) > 1 and os.path.exists(part) for part in [first, *others])  # noqa: PTH110


@functools.lru_cache(maxsize=10_000)
def _is_our_wording(text: str) -> bool:
    """Such as `true`, `info` or `test`, which any report may have as an ordinary word."""
    return text.lower() in our_text()


@functools.cache
def our_text() -> str:
    files = Path(__file__).parents[2].rglob("*.py")
    return "\n".join(_text_of(file) for file in files).lower()


def _own_files(scopes: Iterable[Mapping[str, Any]]) -> list[Path]:
    files: dict[str, None] = {}
    waiting = list(scopes)
    for scope in waiting:
        file = scope.get("__file__")
        if isinstance(file, str) and file not in files and source.is_own(file):
            files[file] = None
            for value in list(scope.values()):
                is_definition = issubclass(type(value), type | type(_own_files))
                home = (value if is_definition else type(value)).__module__
                module = value if type(value) is ModuleType else sys.modules.get(home)
                waiting.append(getattr(module, "__dict__", {}))
    return [Path(file).absolute() for file in files]


def _names_and_literals(file: Path) -> Iterator[str]:
    """Those that the code works with, so not its comments and docstrings."""
    waiting = [syntax.of(str(file))]
    for node in filter(None, waiting):
        if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            yield from (value for _, value in ast.iter_fields(node) if isinstance(value, str))
            waiting += ast.iter_child_nodes(node)


def _variables_in(path: Path, encoding: str | None) -> Iterator[tuple[str, str]]:
    """Those of a file of `NAME=value` lines, or of one that holds a single token."""
    text = _text_of(path, encoding)
    lines = list(parse_stream(io.StringIO(text)))
    is_all_settings = all(not line.error for line in lines)
    if is_all_settings or _ENV_FILE.fullmatch(path.name):
        yield from ((line.key, line.value) for line in lines if line.key and line.value)
    if _ONE_TOKEN.fullmatch(token := text.strip()) and "=" not in token.rstrip("="):
        yield path.name, token
    elif _ENV_FILE.fullmatch(path.name):
        # As code that splits each line by itself would read them.
        for name, _, value in (line.partition("=") for line in text.splitlines()):
            if name.strip().isidentifier():
                yield name.strip(), value.strip().strip("\"'")


def _text_of(path: Path, encoding: str | None = None) -> str:
    with contextlib.suppress(OSError, ValueError, LookupError):
        if path.is_file() and path.stat().st_size <= _LARGEST_FILE:
            return path.read_text(encoding or "utf-8", "replace").removeprefix("\ufeff")
    return ""


def _listed(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []


def _is_within(entry: os.DirEntry[str], project: Path) -> bool:
    """Whether it is one of the project's own folders."""
    if entry.name.startswith((".", "__", "node_modules")) or not entry.is_dir():
        return False
    is_environment = os.path.exists(Path(entry, "pyvenv.cfg"))  # noqa: PTH110 (it never raises)
    return project in Path(entry).parents and not is_environment and not entry.is_symlink()
