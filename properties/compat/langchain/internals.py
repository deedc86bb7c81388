"""Replace private functions of LangChain and Pydantic that only some versions have."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any
from unittest.mock import patch


@contextmanager
def wrapped_where_present(
    places: Iterable[tuple[ModuleType, str]], wrap: Callable[[Any], Any]
) -> Iterator[None]:
    with ExitStack() as undo:
        for module, name in (each for each in places if hasattr(*each)):
            undo.enter_context(patch.object(module, name, wrap(getattr(module, name))))
        yield
