"""Read each signature once. LangChain does at every call, and Pydantic for a message's `repr`."""

import functools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FunctionType
from typing import Any
from unittest.mock import patch

from langchain_core.language_models import chat_models
from langchain_core.runnables import utils
from pydantic._internal import _fields

_KEPT = 512
# Their callers look only at the names and kinds of the parameters, which do not change.
_READERS = (
    (chat_models, "_signature_parameters"),
    (utils, "_signature_parameters"),
    (_fields, "takes_validated_data_argument"),
)


@contextmanager
def signatures_read_once() -> Iterator[None]:
    with ExitStack() as undo:
        for module, name in (each for each in _READERS if hasattr(*each)):
            undo.enter_context(patch.object(module, name, _remembering(getattr(module, name))))
        yield


def _remembering(read: Callable[[Any], Any]) -> Callable[[Any], Any]:
    known: dict[object, Any] = {}

    @functools.wraps(read)
    def call(target: Any) -> Any:
        function = getattr(target, "__func__", target)
        if type(function) not in (FunctionType, functools.partial, type):
            return read(target)
        if (answer := known.get(key := (function, function is target))) is None:
            if len(known) >= _KEPT:
                known.clear()
            answer = known[key] = read(target)
        return answer

    return call
