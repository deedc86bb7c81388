"""Part of `wired`: a node or a router is passed each key of the state that it reads."""

import ast
import functools
from collections.abc import Iterator
from types import FunctionType

from properties.audit import source
from properties.audit.core.history import History
from properties.audit.core.law import Violation
from properties.audit.laws.crashes import about_crash
from properties.audit.laws.wording import capital
from properties.compat.langgraph.trace import Call


def hidden_keys(history: History) -> Iterator[Violation]:
    written: set[tuple[int, object]] = set()
    for call in history.trace.calls:
        held = (key for key in _withheld(call) if (id(call.shape), key) in written)
        for key in held:
            if location := _read_at(call, key):
                crashed = call is history.crashed and repr(key) in str(history.error)
                schema = call.shape.schema_of(call.node, call.router).__name__
                yield Violation(
                    about=about_crash(history) if crashed else ("hidden", call.title, key),
                    message=f"{capital(call.title)} reads {key!r}, which the state holds. It is "
                    f"passed only the keys of {schema}, and that has no such key.",
                    location=location,
                    node=call.path,
                    key=key,
                    hint="Annotate the state with a schema that has the key. A router with no "
                    "annotation is passed the same keys as the node before it.",
                )
        written |= {(id(call.shape), key) for key in (*call.given, *call.updates)}


def _withheld(call: Call) -> list[str]:
    """A `Send` may bring a key that the schema lacks."""
    passed = call.shape.keys_of(call.shape.schema_of(call.node, call.router))
    return [key for key in call.shape.keys if key not in passed and key not in call.given]


def _read_at(call: Call, key: str) -> str:
    """Of a chain of functions, only the first gets the state."""
    for function, owner in source.user_functions(call.runnable)[:1]:
        if line := _reads(function, is_method=owner is not None).get(key):
            return source.place(function.__code__.co_filename, line)
    return ""


@functools.lru_cache(maxsize=512)
def _reads(function: FunctionType, *, is_method: bool) -> dict[str, int]:
    """The line at which each key of its argument is read, unless it sets or tests for that key."""
    tree = source.definition(function)
    names = [each.arg for each in (*tree.args.posonlyargs, *tree.args.args)] if tree else []
    if not (tree and names[is_method:]):
        return {}
    state, reads, optional = names[is_method], dict[str, int](), set[object]()
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) if name == state:
                return {}
            case ast.Compare(left=ast.Constant(value=tested), ops=[ast.In() | ast.NotIn()]):
                optional.add(tested)
            case ast.Subscript(ast.Name(id=name), ast.Constant(str(key))) | ast.Call(
                ast.Attribute(ast.Name(id=name), "get"), [ast.Constant(str(key)), *_]
            ) if name == state:
                if isinstance(getattr(node, "ctx", None), ast.Store):
                    optional.add(key)
                else:
                    reads.setdefault(key, node.lineno)
    return {key: line for key, line in reads.items() if key not in optional}
