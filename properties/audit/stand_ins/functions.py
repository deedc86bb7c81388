"""Stand in for the functions named with `--effect` and `--stub`."""

import contextlib
import functools
import gc
import inspect
import pkgutil
import sys
import typing
from collections.abc import Callable, Iterator, Sequence
from types import FunctionType
from typing import Any, Self
from unittest import mock

from langchain_core.tools import BaseTool

from properties.audit import source
from properties.audit.core.events import Effect
from properties.audit.core.recording import Environment
from properties.audit.generate.json_form import typed
from properties.audit.stand_ins.tools import made_up
from properties.compat.langgraph.trace import current_call
from properties.errors import UsageError
from properties.sameness import snapshot

_HOOK = "the hook"


class Functions:
    """Replaces the named functions until it is closed. Some are found only once a target loads."""

    def __init__(self, environment: Environment) -> None:
        self._environment, self._options = environment, environment.options
        self._replaced: set[tuple[int, int]] = set()
        self._found: set[str] = set()
        self._patches = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._patches.close()

    def replace(self, scopes: Sequence[dict[str, Any]] = ()) -> None:
        """Replace what can be found by now, in `scopes` or by importing a dotted path."""
        # A node can make a tool of a plain function as late as it likes.
        self._found |= {name for name in self._options.real_tools if _look_up(name, scopes)}
        for name in dict.fromkeys([*self._options.effects, *self._options.stubs]):
            if (target := _look_up(name, scopes)) is None or isinstance(target, BaseTool):
                continue
            if not callable(target):
                raise UsageError(f"{name} is a {type(target).__name__}, not something to call.")
            self._found.add(name)
            identity = (id(getattr(target, "__func__", target)), id(getattr(target, "__self__", 0)))
            if identity not in self._replaced:
                self._replaced.add(identity)
                self._patches.enter_context(
                    _replaced(name, target, self._hook(name, target), scopes)
                )

    def require_all(self) -> None:
        """A misspelt effect would run for real, so every name has to be known."""
        names = [*self._options.effects, *self._options.stubs, *self._options.real_tools]
        missing = [name for name in names if name not in self._found]
        known = _tool_names() if missing else set()
        for name in (name for name in missing if name not in known):
            what = "tool" if name in self._options.real_tools else "function or tool"
            raise UsageError(
                f"There is no {what} named {name!r}. Give a tool's name, a name in the graph's "
                "module, or a dotted path such as package.module.function."
            )

    def _hook(self, name: str, target: Any) -> Callable[..., Any]:
        result = made_up(target)
        if name in self._options.stubs:
            result = typed(_return_type(target), name, self._options.stubs[name])

        def hook(*args: Any, **kwargs: Any) -> Any:
            if name in self._options.effects:
                arguments = snapshot([*args, *([kwargs] if kwargs else [])])
                effect = Effect(current_call.get(), name, arguments, source.called_from())
                self._environment.recording.record(effect)
            return snapshot(result)

        return hook


def _look_up(name: str, scopes: Sequence[dict[str, Any]]) -> Any:
    first, *rest = name.split(".")
    for scope in scopes:
        with contextlib.suppress(KeyError, AttributeError):
            return functools.reduce(getattr, rest, scope[first])
    with contextlib.suppress(Exception):
        return pkgutil.resolve_name(name) if rest or ":" in name else None
    return None


@contextlib.contextmanager
def _replaced(
    name: str, target: Any, hook: Callable[..., Any], scopes: Sequence[dict[str, Any]]
) -> Iterator[None]:
    function = getattr(target, "__func__", target)
    with contextlib.ExitStack() as patches:
        if isinstance(function, FunctionType) and not inspect.isgeneratorfunction(function):
            patches.enter_context(_rewritten(function, _for_instance(target, hook)))
        else:
            stand_in = _awaitable(hook) if inspect.iscoroutinefunction(target.__call__) else hook
            owner, _, attribute = name.rpartition(".")
            if holder := _look_up(owner, scopes) or sys.modules.get(owner):
                patches.enter_context(mock.patch.object(holder, attribute, stand_in))
            for scope in [*scopes, *_user_modules()]:
                for alias in [key for key, value in scope.items() if value is target]:
                    patches.callback(scope.__setitem__, alias, target)
                    scope[alias] = stand_in
        yield


@contextlib.contextmanager
def _rewritten(function: FunctionType, hook: Callable[..., Any]) -> Iterator[None]:
    """Swap the function's code, which reaches it under every alias and in every closure."""
    original = function.__code__
    cells = ", ".join(f"cell{n}" for n in range(len(original.co_freevars)))
    keyword, wait = ("async ", "await ") if inspect.iscoroutinefunction(function) else ("", "")
    namespace: dict[str, Any] = {}
    exec(
        f"def outer({cells}):\n"
        f"    {keyword}def inner(*args, **kwargs):\n"
        f"        {f'nonlocal {cells}' if cells else 'pass'}\n"
        f"        return {wait}{_HOOK!r}.__call__(*args, **kwargs)\n"
        f"    return inner",
        namespace,
    )
    code = namespace["outer"](*original.co_freevars).__code__
    constants = tuple(hook if each == _HOOK else each for each in code.co_consts)
    with mock.patch.object(function, "__signature__", inspect.signature(function), create=True):
        function.__code__ = code.replace(co_consts=constants)
        try:
            yield
        finally:
            function.__code__ = original


def _for_instance(target: Any, hook: Callable[..., Any]) -> Callable[..., Any]:
    """For a bound method, leave the other instances of its class alone."""
    hook = _awaitable(hook) if inspect.iscoroutinefunction(target) else hook
    if not inspect.ismethod(target):
        return hook
    real: Any = target.__func__
    copy = FunctionType(real.__code__, real.__globals__, None, real.__defaults__, real.__closure__)
    copy.__kwdefaults__ = real.__kwdefaults__

    def method(instance: Any, /, *args: Any, **kwargs: Any) -> Any:
        if instance is target.__self__:
            return hook(*args, **kwargs)
        return copy(instance, *args, **kwargs)

    return method


def _awaitable(hook: Callable[..., Any]) -> Callable[..., Any]:
    async def awaited(*args: Any, **kwargs: Any) -> Any:
        return hook(*args, **kwargs)

    return awaited


def _return_type(target: Any) -> Any:
    with contextlib.suppress(Exception):
        return typing.get_type_hints(target)["return"]
    return Any


def _user_modules() -> list[dict[str, Any]]:
    spaces = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    files = ((space, space.get("__file__") or "<none>") for space in spaces)
    return [space for space, file in files if source.is_users(file) and "site-packages" not in file]


def _tool_names() -> set[str]:
    tools = [each for each in gc.get_objects() if BaseTool in type(each).__mro__]
    behind = [getattr(tool, part, None) for tool in tools for part in ("func", "coroutine")]
    return {tool.name for tool in tools} | {getattr(each, "__name__", "") for each in behind}
