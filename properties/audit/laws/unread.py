"""Part of `value-used`: a key of the input or a field of the context that nothing reads."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, get_origin

from properties.audit import source, syntax
from properties.audit.core import coverage
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Seen, Violation
from properties.audit.core.runner import Rerun
from properties.audit.generate import key_usage
from properties.audit.generate.annotations import fields_of, is_record, unwrap
from properties.audit.generate.conversation import holds_conversation
from properties.audit.instrument.spying import Spy
from properties.compat.langgraph.shape import Shape

_WITNESSES = 12


class Declared(NamedTuple):
    key: str
    schema: Any
    is_context: bool


def unread_keys(history: History, rerun: Rerun) -> Iterator[Violation]:
    unread = _unread(history, rerun, _never_named(history.graph))
    for declared in unread:
        key, schema, is_context = declared
        what = "the context" if is_context else "the input"
        yield Violation(
            about=("unread", what, key),
            message=f"Nothing reads {key!r}, which {what} declares, so its value has no effect.",
            location=syntax.declared_at([schema], key),
            key=key,
            hint="Read it where it should count, or take it out of the schema.",
            tentative=True,
            hardening=_may_be_meant(declared, history, unread, rerun),
            follows=(Cause("wired", key=key),),
        )


def is_never_read(key: str, history: History, rerun: Rerun, seen: Seen) -> bool:
    """By any path, once every node has run."""
    ran = {node for other in seen.histories for node in other.nodes}
    if not ran.issuperset(history.graph.paths(handlers=False)):
        return False
    if any(read.key == key for other in seen.histories for read in other.reads):
        return False
    suspects = [declared for declared in _never_named(history.graph) if declared.key == key]
    paths = {(other.statements, *other.nodes): other for other in seen.histories}
    witnesses = sorted(paths.values(), key=lambda other: -len(other.statements))[:_WITNESSES]
    return all(_unread(other, rerun, suspects) for other in witnesses)


def _unread(history: History, rerun: Rerun, suspects: list[Declared]) -> list[Declared]:
    """Code may also take the whole state or context, as a template does, so that is watched."""
    read = {read.key for read in history.reads}
    if not (suspects := [declared for declared in suspects if declared.key not in read]):
        return []
    graph, of_state, of_context = history.graph, Spy(), Spy()
    with (
        of_state.watching(graph.state_schema),
        of_state.watching(graph.input_schema),
        of_context.watching(graph.settings_schema),
    ):
        rerun(
            case=history.case,
            prepare=lambda _, state: of_state.wrap(state),
            wrap_context=of_context.wrap,
            detailed=False,
        )
    return [d for d in suspects if not (of_context if d.is_context else of_state).has_read(d.key)]


def _never_named(graph: Shape) -> list[Declared]:
    """The user's own declarations that no code of the graph names, whether it has run or not."""
    declared: list[Declared] = []
    if is_record(context := graph.settings_schema):
        declared += (Declared(field.name, context, True) for field in fields_of(context))
    inputs, state = graph.keys_of(graph.input_schema), graph.keys_of(graph.state_schema)
    if is_record(graph.input_schema) and not set(inputs) >= set(state):
        is_handed_on = not set(graph.outputs) >= set(state)
        keys = (key for key in inputs if not (is_handed_on and key in graph.outputs))
        keys = (key for key in keys if not holds_conversation(graph, key))
        declared += (Declared(key, graph.input_schema, False) for key in keys)
    declared = [d for d in declared if source.is_own_line(syntax.declared_at([d.schema], d.key))]
    if not declared:
        return []
    usage = key_usage.read(coverage.functions_of(graph))
    return [d for d in declared if d.key not in {*usage.looked_up, *usage.attributes}]


def _may_be_meant(
    declared: Declared, history: History, unread: list[Declared], rerun: Rerun
) -> bool:
    """Several graphs may share a schema, and one that reads no input still has to be given one.

    A text that comes back in the result, such as an id, may be there only for that.
    """
    graph, key = history.graph, declared.key
    if declared.is_context:  # a dict within `configurable` cannot be watched
        is_dict = issubclass(declared.schema, dict)
        return is_dict and any(read.key == "configurable" for read in history.reads)
    is_placeholder = {other.key for other in unread}.issuperset(graph.keys_of(graph.input_schema))
    kind = unwrap(graph.type_of(key))[0]
    is_setting = kind in (bool, int, float) or get_origin(kind) is Literal
    if is_placeholder or (key in graph.outputs and not is_setting):
        return True
    elsewhere = key_usage.read(rerun.own_functions)
    return key in {*elsewhere.looked_up, *elsewhere.attributes}
