"""Stand in for a tool: make up an ordinary result of the type that it returns."""

import ast
import contextlib
import copy
import functools
import inspect
import textwrap
import typing
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, TypeVar

from hypothesis import strategies as st
from langgraph.errors import GraphBubbleUp
from langgraph.types import interrupt
from pydantic import TypeAdapter

from properties.audit.core.events import ToolCall
from properties.audit.core.recording import Environment
from properties.audit.generate.from_schema import value_for
from properties.audit.generate.json_form import to_json
from properties.audit.stand_ins import tool_code
from properties.compat.langchain.chat_models import NamedSchema
from properties.compat.langchain.tools import ToolUse, tools_supervised_by
from properties.compat.langgraph.trace import current_call

T = TypeVar("T")

_TEXT = "text"
_CONSTRUCTED = {"int": 1, "len": 1, "sum": 1, "float": 1.0, "round": 1.0, "sorted": [_TEXT]}


def installed(environment: Environment) -> contextlib.AbstractContextManager[None]:
    @contextlib.contextmanager
    def supervise(use: ToolUse) -> Iterator[None]:
        mode, record = _prepare(environment, use), environment.recording.record
        call = functools.partial(ToolCall, current_call.get(), use.name, use.arguments, mode)
        try:
            yield
        except GraphBubbleUp:
            raise  # A pause: the call is recorded when it is resumed.
        except Exception as error:
            record(call(error=f"{type(error).__name__}: {error}"))
            raise
        record(call(result=use.result))

    return tools_supervised_by(supervise)


def _prepare(environment: Environment, use: ToolUse) -> Literal["stub", "real", "control"]:
    """Decide whether the tool runs. The options name it, or its function."""
    options, names = environment.options, (use.name, getattr(use.function, "__name__", use.name))
    if any(name in options.real_tools for name in names):
        return "real"
    behaviour = tool_code.read(use.function)
    given = [options.stubs[name] for name in names if name in options.stubs]
    if behaviour.only_steers and not given:
        return "control"
    if behaviour.pauses:
        interrupt({"tool": use.name, "args": use.arguments})
    result = copy.deepcopy(given[0] if given else _chosen(environment, use))
    if use.with_artifact:
        paired = isinstance(result, tuple | list) and len(result) == 2
        result = tuple(result) if paired else (result, None)
    use.result = result
    return "stub"


def _chosen(environment: Environment, use: ToolUse) -> Any:
    """A stored result is used for as long as the tool returns something of its form."""
    usual, recording = made_up(use.function), environment.recording
    plain = to_json(usual, whole=True)

    def fits(stored: Any) -> bool:
        if type(stored) is not type(usual):  # an object, which cannot be made from its JSON
            return bool(stored == plain)
        return not isinstance(usual, dict) or stored.keys() == plain.keys()

    chosen = recording.choose(recording.next_site(f"tool {use.name}"), st.just(plain), fits)
    return usual if chosen == plain else chosen


def made_up(function: Callable[..., Any]) -> Any:
    return _result_of(getattr(function, "__func__", getattr(function, "func", function)))


@functools.lru_cache(maxsize=512)
def _result_of(function: Callable[..., Any]) -> Any:
    """Follow the annotation. Where that says little, follow what the code returns."""
    written = _as_written(function)
    try:
        annotation = _return_annotation(function)
        kind = typing.get_origin(annotation) or annotation
        if kind is Any or (kind in (dict, list, tuple) and written and type(written) is kind):
            with contextlib.suppress(ValueError):
                return TypeAdapter(annotation).validate_python(written)
        return _of_type(annotation)
    except Exception:
        return written  # There is no annotation, or none that data can stand for.


def _return_annotation(function: Callable[..., Any]) -> Any:
    """Resolved alone, since a parameter's annotation may name what is not imported."""
    function = inspect.unwrap(function)
    holder = type("Holder", (), {"__annotations__": {"result": function.__annotations__["return"]}})
    return typing.get_type_hints(holder, function.__globals__, include_extras=True)["result"]


def _of_type(annotation: Any) -> Any:
    members = typing.get_args(annotation)
    if typing.get_origin(annotation) is tuple and ... not in members:
        return tuple(map(_of_type, members))
    if getattr(typing.get_origin(annotation) or annotation, "__name__", "") == "Command":
        return _TEXT  # Where it would have led is not known.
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
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, TypeError, SyntaxError):
        return _TEXT
    returned = [node.value for node in ast.walk(tree) if isinstance(node, ast.Return)]
    shapes = [_shaped_like(expression) for expression in returned if expression]
    return max(
        shapes, key=lambda form: (isinstance(form, dict | list), len(str(form))), default=_TEXT
    )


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
            return _CONSTRUCTED.get(name, _TEXT)
    return _TEXT
