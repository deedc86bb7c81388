"""Ways to put a stand-in in place, and to take it away again."""

import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any
from unittest import mock

from properties.audit.core.process import Process
from properties.audit.core.trouble import own_work

StandIn = Callable[..., Any]
"""Gets the original, and then the arguments of the call."""


class _Function(staticmethod):  # type: ignore[type-arg]
    """Like a built-in function, it does not become a method in a class, and is never copied."""

    def __reduce__(self) -> str:
        return str(self.__wrapped__.__name__)


@contextmanager
def functions_replaced(
    process: Process,
    stand_ins: Mapping[tuple[Any, str], StandIn],
    aliases_in: Callable[[str], bool] | None = lambda file: True,
) -> Iterator[None]:
    """Replace modules' functions, also where a module has imported one under a name of its own."""
    known = {getattr(*at): stand_in for at, stand_in in stand_ins.items() if hasattr(*at)}
    new = {id(old): _Function(_ours_only(process, old, known[old])) for old in known}
    spaces = []
    for module in list(sys.modules.values()) if aliases_in else ():
        space = getattr(module, "__dict__", {})
        has_alias = space.get("__file__") and not new.keys().isdisjoint(
            map(id, list(space.values()))
        )
        if has_alias and aliases_in and aliases_in(space["__file__"]):
            spaces.append(space)
    with ExitStack() as undo:
        for space in [*{id(owner): vars(owner) for owner, _ in stand_ins}.values(), *spaces]:
            for name, old in [item for item in list(space.items()) if id(item[1]) in new]:
                undo.callback(space.__setitem__, name, old)
                space[name] = new[id(old)]
        yield


def method_replaced(
    process: Process, owner: type, name: str, stand_in: StandIn
) -> AbstractContextManager[object]:
    return mock.patch.object(owner, name, _ours_only(process, getattr(owner, name), stand_in))


@contextmanager
def once_imported(
    patches: Mapping[str, Callable[[Any], AbstractContextManager[object]]],
) -> Iterator[None]:
    """Patch each named module, now or when it is imported. Most are slow to load, or absent."""
    undo = ExitStack()

    @own_work
    def patch(name: str, module: ModuleType) -> None:
        undo.enter_context(patches[name](module))

    class Finder:
        def find_spec(self, name: str, *where: Any) -> ModuleSpec | None:
            others = sys.meta_path[sys.meta_path.index(self) + 1 :] if name in patches else ()
            finders = (finder for finder in others if hasattr(finder, "find_spec"))
            spec = next(filter(None, (finder.find_spec(name, *where) for finder in finders)), None)
            if spec and spec.loader:
                execute = spec.loader.exec_module

                def execute_and_patch(module: ModuleType) -> None:
                    execute(module)
                    patch(name, module)

                spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
            return spec

    with undo:
        for name in (name for name in patches if name in sys.modules):
            patch(name, sys.modules[name])
        sys.meta_path.insert(0, finder := Finder())
        undo.callback(sys.meta_path.remove, finder)
        yield


def _ours_only(process: Process, original: Any, stand_in: StandIn) -> Callable[..., Any]:
    """The other threads of a calling program get the original."""

    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        if process.is_ours():
            return stand_in(original, *args, **kwargs)
        return original(*args, **kwargs)

    return call
