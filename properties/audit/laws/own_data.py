"""The values that the user's code holds by itself, as opposed to those that a case makes up."""

from collections.abc import Iterator
from types import CodeType
from typing import Any

from properties.audit.core.runner import Rerun


def texts_in_memory(rerun: Rerun) -> Iterator[str]:
    """Those in the variables that their functions can name, and in the containers within them."""
    containers, variables, _ = rerun.memory.snapshot()
    for container in (variables, *containers):
        items = [*container, *container.values()] if isinstance(container, dict) else container
        yield from _texts(tuple(items))


def has_text(rerun: Rerun, text: str) -> bool:
    """Whether it is in their memory, or a constant of one of their functions."""
    constants = _texts(tuple(function.__code__ for function in rerun.own_functions))
    return text in constants or text in texts_in_memory(rerun)


def _texts(value: Any) -> Iterator[str]:
    if type(value) is str:
        yield value
    elif type(value) is CodeType:
        yield from _texts(value.co_consts)
    elif type(value) in (tuple, frozenset):
        for item in value:
            yield from _texts(item)
