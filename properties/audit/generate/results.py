"""An ordinary result for a function that is not run: of its type, or like what it returns."""

import ast
import collections
import contextlib
import functools
import inspect
import textwrap
import types
import typing
from collections import abc
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from langchain_core.documents import Document
from pydantic import TypeAdapter

from properties.audit.generate.from_schema import value_for
from properties.audit.generate.json_form import to_json
from properties.audit.generate.parts import Pick
from properties.audit.generate.uses import FILLER_KEY, UNKNOWN
from properties.compat.langchain.chat_models import NamedSchema

T = TypeVar("T")

_CONSTRUCTED = {"int": 1, "len": 1, "sum": 1, "float": 1.0, "round": 1.0, "sorted": [UNKNOWN]}
_SERIES = (abc.Iterator, abc.Iterable, abc.Generator, abc.AsyncIterator, abc.AsyncGenerator)
_FAILURE = {"error", "errors", "exception"}


def made_up(function: Callable[..., Any]) -> Any:
    return _result_of(getattr(function, "__func__", getattr(function, "func", function)))


@functools.lru_cache(maxsize=512)
def _result_of(function: Callable[..., Any]) -> Any:
    """Follow the annotation. Where that says little, follow what the code returns."""
    written = _as_written(function)
    try:
        annotation = _annotation(function)
        kind = typing.get_origin(annotation) or annotation
        if kind is Any or (kind in (dict, list, tuple) and written and type(written) is kind):
            with contextlib.suppress(ValueError):
                return TypeAdapter(annotation).validate_python(written)
        return _of_type(annotation)
    except Exception:
        return written  # There is no annotation, or none that data can stand for.


def return_annotation(function: Any) -> Any:
    """The type of the data that a function gives: a list for a series, and Any if there is none."""
    try:
        annotation = _annotation(function)
    except Exception:
        return Any
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in _SERIES and members:
        return list[members[0]]  # type: ignore[valid-type]
    return members[0] if origin in (typing.Union, types.UnionType) else annotation


def usual_json(annotation: Any) -> Callable[[Pick], Any]:
    """For a client's answer. An open dict gets just the keys that its caller reads."""

    def without_fillers(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: without_fillers(item) for key, item in value.items() if key != FILLER_KEY}
        return [without_fillers(item) for item in value] * 2 if isinstance(value, list) else value

    @functools.cache
    def usual() -> Any:
        with contextlib.suppress(Exception):
            return without_fillers(to_json(_of_type(annotation), whole=True))
        return [UNKNOWN] * 2 if typing.get_origin(annotation) is list else UNKNOWN

    return lambda _: usual()


def _annotation(function: Any) -> Any:
    """Resolved alone, since a parameter's annotation may name what is not imported."""
    function = inspect.unwrap(getattr(function, "__func__", function))
    holder = type("Holder", (), {"__annotations__": {"result": function.__annotations__["return"]}})
    # LangChain imports these only for type checkers.
    names = collections.ChainMap(function.__globals__, {"Document": Document}, vars(abc))
    return typing.get_type_hints(holder, dict(names), include_extras=True)["result"]


def _of_type(annotation: Any) -> Any:
    members = typing.get_args(annotation)
    if typing.get_origin(annotation) is tuple and ... not in members:
        return tuple(map(_of_type, members))
    union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    kinds = (typing.get_origin(each) or each for each in (members if union else [annotation]))
    if any(getattr(kind, "__name__", "") in ("Command", "ToolMessage") for kind in kinds):
        return UNKNOWN  # Where it would have led, or which call it answers, is not known.
    adapter = TypeAdapter(annotation)
    schema = {"properties": {"result": (inner := adapter.json_schema())}, "required": ["result"]}
    form = NamedSchema("", {"$defs": inner.get("$defs", {}), **schema})
    return adapter.validate_python(value_for(form, _ordinary)["result"])


def _ordinary(name: str, options: Sequence[T]) -> T:
    """Nothing empty, absent or zero: a stub is not the place to try edge values."""
    usual = (o for o in options if o and o != "null" and o != {"type": "null"})
    return next(usual, options[0])


def _as_written(function: Callable[..., Any]) -> Any:
    """A value shaped like the fullest of the function's `return` expressions."""
    shapes = [
        each
        for each in _returned(function)
        if not (isinstance(each, dict) and any(map(each.get, _FAILURE)))
    ]
    return max(
        shapes, key=lambda form: (isinstance(form, dict | list), len(str(form))), default=UNKNOWN
    )


@functools.lru_cache(maxsize=512)
def _returned(function: Callable[..., Any]) -> list[Any]:
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, TypeError, SyntaxError):
        return []
    returned = [node.value for node in ast.walk(tree) if isinstance(node, ast.Return)]
    return [_shaped_like(expression) for expression in returned if expression]


def _shaped_like(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=value):
            return value
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            return {k.value: _shaped_like(v) for k, v in pairs if isinstance(k, ast.Constant)}
        case ast.List(elts=items):
            return [_shaped_like(item) for item in items]
        case ast.Tuple(elts=items):
            return tuple(_shaped_like(item) for item in items)
        case ast.ListComp(elt=item):
            return [_shaped_like(item)]
        case ast.BinOp(op=ast.Sub() | ast.Mult() | ast.Div() | ast.FloorDiv() | ast.Pow()):
            return 1
        case ast.Compare():
            return True
        case ast.Call(func=ast.Name(id=name)):
            return _CONSTRUCTED.get(name, UNKNOWN)
    return UNKNOWN
