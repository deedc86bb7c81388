"""Read each signature once. LangChain does at every call, and Pydantic for a message's `repr`."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from types import FunctionType
from typing import Any

from langchain_core.language_models import chat_models
from langchain_core.runnables import utils
from pydantic._internal import _fields

from properties.compat.langchain.internals import wrapped_where_present

_KEPT = 512
# Their callers look only at the names and kinds of the parameters, which do not change.
_READERS = (
    (chat_models, "_signature_parameters"),
    (utils, "_signature_parameters"),
    (_fields, "takes_validated_data_argument"),
)


def signatures_read_once() -> AbstractContextManager[None]:
    return wrapped_where_present(_READERS, _remembering)


def _remembering(read: Callable[..., Any]) -> Callable[..., Any]:
    known: dict[object, Any] = {}

    @functools.wraps(read)
    def call(*arguments: Any, **keywords: Any) -> Any:
        target = arguments[0] if len(arguments) == 1 and not keywords else None
        function = getattr(target, "__func__", target)
        if type(function) not in (FunctionType, functools.partial, type):
            return read(*arguments, **keywords)
        if (answer := known.get(key := (function, function is target))) is None:
            if len(known) >= _KEPT:
                known.clear()
            answer = known[key] = read(target)
        return answer

    return call
