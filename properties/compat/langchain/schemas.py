"""Build each tool's schema once. A node that binds its tools has LangChain do it at every call."""

import copy
import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from types import FunctionType
from typing import Any

from langchain_core.tools import base, structured
from langchain_core.utils import function_calling

from properties.compat.langchain.internals import wrapped_where_present

_KEPT = 256
_BUILDERS = (
    (base, "create_schema_from_function"),
    (base, "_create_subset_model"),
    (structured, "create_schema_from_function"),
    (function_calling, "_convert_pydantic_to_openai_function"),
    (function_calling, "_convert_typed_dict_to_openai_function"),
)


def schemas_built_once() -> AbstractContextManager[None]:
    return wrapped_where_present(_BUILDERS, _remembering)


def _remembering(build: Callable[..., Any]) -> Callable[..., Any]:
    built: dict[object, tuple[Any, str]] = {}

    @functools.wraps(build)
    def call(*args: Any, **options: Any) -> Any:
        sources = tuple(each for each in args if isinstance(each, type | FunctionType))
        if not sources:  # such as a bound method, or a callable object
            return build(*args, **options)
        key = sources, *map(_description, [*args, options])
        schema, as_built = built.get(key, (None, ""))
        if _description(schema) != as_built:
            if len(built) >= _KEPT:
                built.clear()
            schema = build(*args, **options)
            built[key] = schema, _description(schema)
        return copy.deepcopy(schema)  # providers edit a dict in place, and a class stays itself

    return call


def _description(source: Any) -> str:
    """With what code changes in place, such as a docstring that it fills in from the state."""
    if isinstance(source, FunctionType):
        parts = source.__defaults__, source.__kwdefaults__, source.__annotations__, vars(source)
        return repr((source.__doc__, parts))
    if isinstance(source, type):
        return repr((source.__doc__, getattr(source, "model_fields", None)))
    return repr(source)
