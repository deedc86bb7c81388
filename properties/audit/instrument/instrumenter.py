"""Swap the code of the user's functions for instrumented code, and swap it back afterwards.

The functions are found in memory, so it does not matter when or how their modules were imported.
"""

import enum
import linecache
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from properties.audit import source
from properties.audit.core.observations import Probe, Statement
from properties.audit.instrument.observer import Observer
from properties.audit.instrument.rewrite import InstrumentedFile
from properties.isolation.instances import also_frozen

_Namespace = dict[str, Any]


class TooHot(BaseException):
    """Ends a run whose probes were slowing it down. It starts again without them."""


class Instrumenter:
    """`functions` are those that it has instrumented. `on_change` is called when it adds more."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.observer = Observer(self._drop)
        self.functions: list[FunctionType] = []
        self._sources: set[str] = set()
        self._quoted: set[str] = set()
        self._on_change = on_change
        self._files: dict[str, InstrumentedFile | None] = {}
        self._namespaces: dict[int, _Namespace] = {}
        self._modules = set(sys.modules)
        self._left_out: set[Probe] = set()
        self._originals: dict[int, tuple[CodeType, CodeType]] = {}

    def cover(self, functions: Iterable[FunctionType]) -> None:
        """Instrument these functions' modules, and each module of the user's that those use."""
        own = (function for function in functions if source.is_own_function(function))
        self._cover([function.__globals__ for function in own])

    def cover_new_modules(self) -> None:
        """Instrument the modules of the user's that a run has imported."""
        if len(sys.modules) != len(self._modules):
            known, self._modules = self._modules, set(sys.modules)
            modules = map(sys.modules.get, sorted(self._modules - known))
            self._cover([space for module in modules for space in _spaces(module)])

    def is_written(self, word: str) -> bool:
        """Whether a word stands in quotes in the source of a module that is covered."""
        return word in self._quoted

    def statements(self) -> Iterator[Statement]:
        for file in filter(None, self._files.values()):
            yield from file.statements.values()

    def close(self) -> None:
        for function in self.functions:
            if id(function.__code__) in self._originals:
                function.__code__ = self._originals[id(function.__code__)][1]
        # Instrumented code holds the observer, and the garbage collector cannot see into code.
        self.observer.close()

    def _cover(self, namespaces: list[_Namespace]) -> None:
        new = {}
        while namespaces:
            if id(space := namespaces.pop()) not in self._namespaces:
                new[id(space)] = self._namespaces[id(space)] = space
                namespaces += (used for value in list(space.values()) for used in _spaces(value))
        if not new:
            return
        functions = [item for item in also_frozen(FunctionType) if id(item.__globals__) in new]
        functions = list(filter(source.is_own_function, dict.fromkeys(functions)))
        functions.sort(key=lambda item: (item.__code__.co_filename, item.__code__.co_firstlineno))
        files = {space.get("__file__") or "" for space in new.values()}
        files.update(function.__code__.co_filename for function in functions)
        for text in {"".join(linecache.getlines(file)) for file in files} - self._sources:
            self._sources.add(text)
            self._quoted.update(text.split("'")[1:-1], text.split('"')[1:-1])
        self.functions += functions
        self._swap(functions)
        self._on_change()

    def _drop(self, probes: list[Probe]) -> None:
        self._left_out.update(probes)
        files = {probe.file for probe in probes}
        self._swap([item for item in self.functions if item.__code__.co_filename in files])
        self._on_change()
        raise TooHot

    def _swap(self, functions: Iterable[FunctionType]) -> None:
        by_file = defaultdict(list)
        for function in functions:
            by_file[function.__code__.co_filename].append(function)
        for name, within in by_file.items():
            pairs = self._compiled(name, within[0].__globals__)
            for function in within:
                _, original = self._originals.get(id(function.__code__), (None, function.__code__))
                if code := _counterpart(original, pairs.get(_name(original), []), function):
                    self._originals[id(code)] = code, original
                    function.__code__ = code

    def _compiled(self, name: str, space: _Namespace) -> dict[object, list[tuple[CodeType, ...]]]:
        """Each function's code as the source gives it now, without probes and with them."""
        if name not in self._files:
            linecache.checkcache(name)
            text = "".join(linecache.getlines(name, space))
            enums = {key for key, value in space.items() if issubclass(type(value), enum.EnumType)}
            self._files[name] = InstrumentedFile(name, text, self.observer, enums)
        if (file := self._files[name]) is None:
            return {}
        try:
            codes = _by_name(file.compiled_plainly()), _by_name(file.compiled(self._left_out))
        except (SyntaxError, ValueError, RecursionError):  # such as a cell with a magic command
            self._files[name] = None
            return {}
        plain, probed = codes
        return {key: list(zip(plain[key], probed[key], strict=False)) for key in plain}


def _counterpart(
    original: CodeType, pairs: list[tuple[CodeType, ...]], function: FunctionType
) -> CodeType | None:
    """None if the file has changed since the function was made, since other code must not run.

    pytest and notebooks compile a source in their own ways, so there the place has to do.
    """
    fitting = [pair for pair in pairs if pair[1].co_freevars == original.co_freevars]
    space = function.__globals__
    if len(fitting) == 1 and ("@pytest_ar" in space or "__file__" not in space):
        return fitting[0][1].replace(co_flags=original.co_flags)
    for plain, probed in fitting:
        if plain == original and list(plain.co_positions()) == list(original.co_positions()):
            return probed
    return None


def _name(code: CodeType) -> object:
    return code.co_qualname, code.co_firstlineno


def _by_name(module: CodeType) -> dict[object, list[CodeType]]:
    found, pending = defaultdict(list), [module]
    for code in pending:
        found[_name(code)].append(code)
        pending += (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return found


def _spaces(value: Any) -> list[_Namespace]:
    """The namespace of the user's module in which a value was defined, if it was in one."""
    kind = type(value)
    if kind is FunctionType:
        inner = _spaces(vars(value)["__wrapped__"]) if "__wrapped__" in vars(value) else []
        return [value.__globals__, *inner] if source.is_own_function(value) else inner
    if not issubclass(kind, ModuleType):
        is_cache = kind.__name__ == "_lru_cache_wrapper"
        name = (value if issubclass(kind, type) or is_cache else kind).__module__
        value = sys.modules.get(name) if isinstance(name, str) else None
    space = (
        object.__getattribute__(value, "__dict__") if issubclass(type(value), ModuleType) else {}
    )
    return [space] if source.is_own(space.get("__file__")) else []
