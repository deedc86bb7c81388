"""`reducer-active`: a reducer that an annotation names is the one in force."""

import inspect
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args, get_origin

from properties.audit import source, syntax
from properties.audit.core.law import Law, Seen, Violation
from properties.audit.generate.annotations import hints, is_record, unwrap
from properties.compat.langgraph.shape import Shape

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def _not_in_force(seen: Seen) -> Iterator[Violation]:
    states = [schema for shape in seen.shapes for schema in shape.schemas]
    for shape in seen.shapes:
        for schema in filter(is_record, shape.schemas):
            for key, annotation in hints(schema).items():
                if key in shape.keys and shape.is_plain(key):
                    yield from _on_key(shape, schema, key, annotation)
                    inner = unwrap(annotation)[0]
                    if key not in shape.reducers and inner not in states and source.file_of(inner):
                        yield from _within(key, inner)


reducer_active = Law(
    "reducer-active",
    "fault",
    "Make Annotated[..., reducer] the outermost part of the key's type, with the reducer last.",
    check_graph=_not_in_force,
)


def _on_key(shape: Shape, schema: Any, key: str, annotation: Any) -> Iterator[Violation]:
    written, in_force = list(_reducers_in(annotation)), shape.reducers.get(key)
    if not written or (in_force and not all(_rivals(in_force, each) for each in written)):
        return
    outcome = "each write replaces the value"
    hint = ""
    if in_force:
        outcome = "another schema's reducer for that key is used"
        hint = "Define the reducer once, as a named function, and use it in every schema."
    yield Violation(
        about=(key,),
        message=f"The annotation of {key!r} names the reducer {_name(written[0])}, but LangGraph "
        f"does not find it there: {outcome}.",
        location=syntax.declared_at([schema], key),
        key=key,
        hint=hint,
    )


def _within(key: str, record: Any) -> Iterator[Violation]:
    for name, annotation in hints(record).items() if is_record(record) else ():
        for reducer in _reducers_in(annotation):
            yield Violation(
                about=(key,),
                message=f"The reducer {_name(reducer)} is on {name!r}, a field within {key!r}. "
                "LangGraph looks for reducers only on the keys of the state itself.",
                location=syntax.declared_at([record], name),
                key=key,
                hint=f"Make {name!r} a key of the state, or give {key!r} a reducer that merges it.",
            )


def _reducers_in(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) is Annotated:
        yield from filter(_is_reducer, annotation.__metadata__)
        yield from _reducers_in(annotation.__origin__)
    elif type(annotation).__name__ == "TypeAliasType":
        yield from filter(_is_reducer, unwrap(annotation)[1])
    elif get_origin(annotation) is not Literal:
        for argument in get_args(annotation):
            yield from _reducers_in(argument)


def _is_reducer(candidate: Any) -> bool:
    if isinstance(candidate, type) or not callable(candidate):
        return False
    try:
        parameters = inspect.signature(candidate).parameters.values()
    except (TypeError, ValueError):
        return candidate in (max, min)
    return sum(parameter.kind in _POSITIONAL for parameter in parameters) == 2


def _rivals(in_force: Any, written: Any) -> bool:
    """LangGraph refuses two reducers for one key, unless one of them is a lambda."""
    if "<lambda>" not in (_name(in_force), _name(written)):
        return False
    codes = [getattr(each, "__code__", None) for each in (in_force, written)]
    mine, theirs = (code and (code.co_code, code.co_consts, code.co_names) for code in codes)
    return None not in codes and mine != theirs


def _name(reducer: Any) -> str:
    return str(getattr(reducer, "__name__", type(reducer).__name__)).lstrip("_")
