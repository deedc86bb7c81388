"""Stand in for the functions named with `--effect` and `--stub`."""

import contextlib
import functools
import inspect
import json
import pkgutil
import sys
from collections.abc import Callable, Iterator, Sequence
from types import FunctionType
from typing import Any, Self
from unittest import mock

from langchain_core.tools import BaseTool

from properties.audit import source
from properties.audit.core.options import Options
from properties.audit.core.run import Run
from properties.audit.generate.json_form import typed
from properties.audit.generate.parts import first
from properties.audit.generate.results import made_up, return_annotation
from properties.audit.generate.uses import RESULT, fitted
from properties.audit.generate.watching import handed_out
from properties.audit.stand_ins import programs, services
from properties.audit.stand_ins.clients import HTTP
from properties.audit.stand_ins.rewriting import awaited_like, copied, rewritten
from properties.errors import UsageError
from properties.isolation.instances import also_frozen
from properties.sameness import snapshot


class Functions:
    """Replaces the named functions until it is closed. Some are found only once a target loads."""

    def __init__(self, run: Run) -> None:
        self._run, self._options = run, run.options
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
            if name in self._options.stubs and ("://" in name or name.startswith(programs.PREFIX)):
                self._found.add(name)
                continue
            if self._is_of_made_up_object(name):
                self._found.add(name)
                continue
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

    def unknown(self) -> list[str]:
        names = [*self._options.effects, *self._options.stubs, *self._options.real_tools]
        missing = [name for name in names if name not in self._found]
        known = _tool_names() if missing else set()
        return [name for name in missing if name not in known]

    def _is_of_made_up_object(self, name: str) -> bool:
        """Such as `broker.connect().publish`. With a network, that call would be real."""
        client, is_result, _ = name.partition(RESULT)
        is_recorded = name not in self._options.stubs and not self._options.allow_network
        return bool(is_result) and is_recorded and _look_up(client, ()) is not None

    def _hook(self, name: str, target: Any) -> Callable[..., Any]:
        run, result = self._run, made_up(target)
        if name in self._options.stubs:
            result = typed(return_annotation(target), name, self._options.stubs[name])
            if (getattr(target, "__module__", None) or "").split(".")[0] in HTTP:
                result = _as_response(result)

        def hook(*args: Any, **kwargs: Any) -> Any:
            if name in self._options.effects:
                run.recording.record_effect(name, [*args, *([kwargs] if kwargs else [])])
            use = services.use_here(run, name)
            value = result if name in self._options.stubs else fitted(result, use, first)
            return handed_out(snapshot(value), use, run.watching)

        return hook


def refuse_unknown(names: Sequence[str], options: Options) -> None:
    """A misspelt effect would run for real, so every name has to be known."""
    for name in names:
        what = "tool" if name in options.real_tools else "function or tool"
        raise UsageError(
            f"There is no {what} named {name!r}. Give a tool's name, a name in the graph's "
            "module, or a dotted path such as package.module.function."
        )


def _as_response(body: Any) -> dict[str, Any]:
    """The attributes of a response with that body, unless it has them itself."""
    if isinstance(body, dict) and body.keys() & {"status_code", "text", "json"}:
        return body
    text = body if isinstance(body, str) else json.dumps(body)
    return {"json": {RESULT: body}, "text": text, "status_code": 200, "status": 200, "ok": True}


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
            patches.enter_context(rewritten(function, _for_instance(target, hook)))
        else:
            stand_in = awaited_like(target.__call__, hook)
            owner, _, attribute = name.rpartition(".")
            if holder := _look_up(owner, scopes) or sys.modules.get(owner):
                patches.enter_context(mock.patch.object(holder, attribute, stand_in))
            for scope in [*scopes, *source.own_namespaces()]:
                for alias in [key for key, value in scope.items() if value is target]:
                    patches.callback(scope.__setitem__, alias, target)
                    scope[alias] = stand_in
        yield


def _for_instance(target: Any, hook: Callable[..., Any]) -> Callable[..., Any]:
    """For a bound method, leave the other instances of its class alone."""
    hook = awaited_like(target, hook)
    if not inspect.ismethod(target):
        return hook
    real = copied(target.__func__)

    def method(instance: Any, /, *args: Any, **kwargs: Any) -> Any:
        if instance is target.__self__:
            return hook(*args, **kwargs)
        return real(instance, *args, **kwargs)

    return method


def _tool_names() -> set[str]:
    tools = also_frozen(BaseTool)
    behind = [getattr(tool, part, None) for tool in tools for part in ("func", "coroutine")]
    return {tool.name for tool in tools} | {getattr(each, "__name__", "") for each in behind}
