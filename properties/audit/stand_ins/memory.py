"""Stand in for a new process: what the user's code keeps in memory is as its import left it.

Only what their functions can name is followed, and never into a library's objects.
"""

import contextlib
import dis
import functools
import operator
import os
from collections import deque
from collections.abc import Iterable, MutableMapping
from types import CellType, CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from properties.audit import source

_MOST_OBJECTS = 100_000
_CONTAINERS = (dict, list, set, deque)
_ATOMS = (str, int, float, bool, bytes, type(None))
_Cache = type(functools.cache(len))
_ABSENT: Any = object()


class Snapshot(NamedTuple):
    """A shallow copy of each container, the value of each variable, and the size of each cache."""

    contents: list[Any]
    values: list[Any]
    sizes: list[int]


class Memory:
    def __init__(self) -> None:
        self._seen: dict[int, Any] = {}
        self._containers: list[Any] = []
        self._variables: dict[tuple[int, str], tuple[Any, str]] = {}
        self._caches: list[Any] = []
        self._at_import = Snapshot([], [], [])

    def follow(self, roots: Iterable[Any]) -> None:
        """From now on, what these functions and values lead to is put back to what it is now."""
        waiting = deque(roots)
        while waiting and len(self._seen) < _MOST_OBJECTS:
            if type(value := waiting.popleft()) not in _ATOMS and id(value) not in self._seen:
                self._seen[id(value)] = value
                waiting += self._parts(value)
        for known, now in zip(self._at_import, self._copied(), strict=True):
            known.extend(now[len(known) :])

    def follow_frame(self, frame: FrameType) -> None:
        self.follow([*frame.f_locals.values(), *self._globals_of(frame.f_code, frame.f_globals)])

    def can_reach(self, other: "Memory") -> bool:
        """Whether these functions have a container of the other's, or assign to its variable."""
        theirs = {id(container) for container in other._containers}
        theirs -= {id(vars(value)) for value in other._seen.values() if type(value) is FunctionType}
        if not theirs.isdisjoint(self._seen):
            return True
        functions = (value for value in self._seen.values() if type(value) is FunctionType)
        return bool(other._variables) and any(
            (id(function.__globals__), name) in other._variables
            for function in functions
            for name in _assigned_globals(function.__code__)
        )

    def snapshot(self) -> Snapshot:
        return self._copied() if self.has_changed() else self._at_import

    def has_changed(self, since: Snapshot | None = None) -> bool:
        contents, values, sizes = since or self._at_import
        return (
            not _is_equal(self._containers, contents)
            or not all(map(operator.is_, self._values(), values))
            or self._sizes() != sizes
        )

    def has_dict(self, entries: dict[Any, Any]) -> bool:
        """Whether the import left a dict with just these keys."""
        dicts = (held for held in self._at_import.contents if isinstance(held, dict))
        return any(held.keys() == entries.keys() for held in dicts)

    def added(self, since: Snapshot) -> list[Any]:
        """The items that lists and sets have gained, and the new entries of dicts."""
        items: list[Any] = []
        for container, held in zip(self._containers, since.contents, strict=False):
            if len(container) <= len(held):
                continue
            if isinstance(held, dict):
                items += (entry for entry in container.items() if entry[0] not in held)
            else:
                items += container - held if isinstance(held, set) else [*container][len(held) :]
        return items

    def reset(self, to: Snapshot | None = None) -> None:
        if not self.has_changed(to):
            return
        contents, values, sizes = to or self._at_import
        for container, held in zip(self._containers, contents, strict=False):
            if not _is_equal(container, held):
                container.clear()
                (getattr(container, "update", None) or container.extend)(held)
        for (owner, name), held in zip(self._variables.values(), values, strict=False):
            if held is not _ABSENT and _read(owner, name) is not held:
                (operator.setitem if type(owner) is dict else setattr)(owner, name, held)
        for cache, size in zip(self._caches, sizes, strict=False):
            if not size:  # what the import put there cannot be put back
                cache.cache_clear()
        sizes[:] = self._sizes()

    def _copied(self) -> Snapshot:
        contents = [
            held.copy() if type(held) in _CONTAINERS else _plain_copy(held)
            for held in self._containers
        ]
        return Snapshot(contents, self._values(), self._sizes())

    def _values(self) -> list[Any]:
        return [_read(owner, name) for owner, name in self._variables.values()]

    def _sizes(self) -> list[int]:
        return [cache.cache_info().currsize for cache in self._caches]

    def _parts(self, value: Any) -> Iterable[Any]:
        """Note what can change in a value, and give the values that it leads to."""
        kind = type(value)
        if issubclass(kind, (*_CONTAINERS, MutableMapping)) and value is not os.environ:
            if issubclass(kind, _CONTAINERS) or kind.__module__.startswith("cachetools"):
                self._containers.append(value)
                return list(value.values() if hasattr(value, "values") else value)
        elif kind is tuple:
            return tuple(value)
        if kind is MethodType:
            return value.__func__, value.__self__
        if kind is _Cache:
            self._caches.append(value)
            return [value.__wrapped__]
        if kind is CellType:
            return self._noted(value, ["cell_contents"])
        if kind is FunctionType:
            # Python's own function for a class's annotations holds the very dict of that class.
            is_followed = "__classdict__" not in value.__code__.co_freevars
            return self._named_by(value) if is_followed and source.is_own_function(value) else []
        if issubclass(kind, type) and _is_own_class(value):
            plain = {
                name: item for name, item in vars(value).items() if not name.startswith("_" * 2)
            }
            self._noted(value, [name for name, item in plain.items() if type(item) in _ATOMS])
            return [
                item.__func__ if type(item) is staticmethod else item for item in plain.values()
            ]
        return (kind, getattr(value, "__dict__", None)) if _is_own_class(kind) else ()

    def _named_by(self, function: FunctionType) -> list[Any]:
        held = [function.__closure__, function.__defaults__, function.__kwdefaults__]
        return [*held, *self._globals_of(function.__code__, function.__globals__), vars(function)]

    def _globals_of(self, code: CodeType, space: dict[str, Any]) -> list[Any]:
        names, values = _names(code), []
        modules = [vars(space[name]) for name in names if _is_own_module(space.get(name))]
        for holder in (space, *modules):
            values += self._noted(holder, [name for name in names if name in holder])
        return values

    def _noted(self, owner: Any, names: list[str]) -> list[Any]:
        self._variables.update({(id(owner), name): (owner, name) for name in names})
        return [_read(owner, name) for name in names]


def _is_equal(now: Any, before: Any) -> bool:
    """Python takes identical items for equal, so what has not changed is not looked into."""
    with contextlib.suppress(Exception):
        return bool(now == before)
    return False


def _plain_copy(container: Any) -> Any:
    kinds = (kind for kind in _CONTAINERS if isinstance(container, kind))
    return next(kinds, dict)(container)


def _is_own_module(value: Any) -> bool:
    is_module = issubclass(type(value), ModuleType)
    return is_module and source.is_own(vars(value).get("__file__"))


def _is_own_class(cls: type) -> bool:
    return source.is_own(source.file_of(cls))


def _names(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    names = [*code.co_names, *(name for nested in inner for name in _names(nested))]
    return [name for name in dict.fromkeys(names) if not name.startswith("__")]


@functools.lru_cache(maxsize=4096)
def _assigned_globals(code: CodeType) -> list[str]:
    return [step.argval for step in dis.get_instructions(code) if step.opname == "STORE_GLOBAL"]


def _read(owner: Any, name: str) -> Any:
    if type(owner) is dict:
        return owner.get(name, _ABSENT)
    try:
        return getattr(owner, name)
    except ValueError:  # a cell that is still empty
        return _ABSENT
