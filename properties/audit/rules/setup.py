"""`--setup`: a team's own context manager, which is entered around each case."""

import contextlib
import inspect
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from properties.audit import source
from properties.audit.laws.wording import describe
from properties.audit.rules.files import loaded
from properties.errors import UsageError

Setup = Callable[[], contextlib.AbstractContextManager[object]]


def of(given: str | Callable[[], Any]) -> Setup:
    """Of a function, or of its "FILE.py:FUNCTION". What goes wrong in it is no finding."""
    function = _named(given) if isinstance(given, str) else given
    if not callable(function):
        raise UsageError(f"The setup must be a function, and is a {type(function).__name__}.")
    if type(function).__module__.startswith("_pytest") or hasattr(function, "__pytest_wrapped__"):
        function = inspect.unwrap(function)  # a fixture refuses to be called
    if inspect.isgeneratorfunction(function):
        function = contextlib.contextmanager(function)

    @contextlib.contextmanager
    def around_a_case() -> Iterator[None]:
        stack = contextlib.ExitStack()
        with _blamed_on_the_setup():
            stack.enter_context(_as_context_manager(function()))
        try:
            yield
        finally:
            with _blamed_on_the_setup():
                stack.close()

    return around_a_case


def module_of(spec: str) -> ModuleType:
    """The module is the one that the graph and the rules get, if they import that file."""
    path = Path(spec.rpartition(":")[0])
    file = str(path.resolve())
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get("__file__") == file:
            return module
    name = f"graphlaws_setup_{path.stem}" if path.stem in sys.modules else path.stem
    return loaded(path, name, f"The setup in {path} does not load")


def _named(spec: str) -> Any:
    file, _, name = spec.rpartition(":")
    if spec.startswith("<"):
        raise UsageError(f"The audit had the setup {spec.strip('<>')}. Give it again, as setup=.")
    if not (file.endswith(".py") and name.isidentifier()):
        raise UsageError(f"--setup takes FILE.py:FUNCTION, such as world.py:shop, not {spec!r}.")
    if not hasattr(module := module_of(spec), name):
        raise UsageError(f"{file} has no function {name}.")
    return getattr(module, name)


def _as_context_manager(made: Any) -> contextlib.AbstractContextManager[object]:
    """A plain function has done its work by now, and has nothing to undo."""
    if inspect.isawaitable(made) or inspect.isasyncgen(made) or hasattr(made, "__aenter__"):
        raise TypeError("it is async, and has to be a plain context manager")
    is_manager = isinstance(made, contextlib.AbstractContextManager)
    return made if is_manager else contextlib.nullcontext()


@contextlib.contextmanager
def _blamed_on_the_setup() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        at = source.at_place_of(error)
        raise UsageError(f"The setup raised{at}: {describe(error).rstrip('.')}.") from None
