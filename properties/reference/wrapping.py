"""Make a graph of one node around a function, so that it is searched and compared as a graph is."""

import enum
import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any, Literal

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.graph import START

from properties.audit.generate.annotations import fields_of, is_record
from properties.audit.generate.json_form import to_json
from properties.compat.langgraph import graphs
from properties.reference.annotations import record
from properties.reference.jobs import CALL, CHANGED, RESULT, SETUP
from properties.reference.subject import Caller, Subject, users_config
from properties.safe_values import safe_repr


def wrapped(subject: Subject, caller: Caller) -> Any:
    """Its input has the arguments and the calls to make first. Its output has the result."""
    functions = {function.name: function for function in (*subject.setup, subject)}
    # The audit finds the code to instrument among what a node holds.
    held = [vars(caller.module).get(name) for name in subject.names()]
    for function in functions.values():
        if function.graph:
            caller.graph(function.graph)

    def call(state: Any, config: RunnableConfig) -> dict[str, Any]:
        if subject.kind in ("class", "constant"):
            return {RESULT: _described(held[0], subject), CHANGED: {}}
        for earlier in state.get(SETUP, ()):
            _outcome(functions[earlier[CALL]], caller, earlier, config)
        return _outcome(subject, caller, state, config)

    inputs = _fields(subject, caller)
    if subject.setup:
        calls = [record(function.name, _fields(function, caller)) for function in subject.setup]
        inputs.append((SETUP, list[functools.reduce(operator.or_, calls)], True))  # type: ignore[misc]
    outputs = [(RESULT, Any, True), (CHANGED, Any, True)]
    state = record("State", [(name, Any, True) for name, _, _ in (*inputs, *outputs)])
    builder = graphs.builder_of(state, record("Input", inputs), record("Output", outputs))
    return builder.add_node("call", call).add_edge(START, "call").compile(store=caller.store)


def _fields(subject: Subject, caller: Caller) -> list[tuple[str, Any, bool]]:
    data = (parameter for parameter in subject.parameters if parameter.is_data)
    fields = [(parameter.name, caller.type_of(parameter), parameter.required) for parameter in data]
    return [(CALL, Literal[*[subject.name]], True), *fields]


def _outcome(
    subject: Subject, caller: Caller, given: Mapping[str, Any], config: RunnableConfig
) -> dict[str, Any]:
    """The result of one call, and each argument that it has changed."""
    values = caller.values(subject, given, users_config(config))
    data = [p.name for p in subject.parameters if p.supply is None and p.name in values]
    before = {name: to_json(values[name], whole=True) for name in data}
    own_config = users_config(config) if subject.runs_graphs else config
    call = functools.partial(caller.call, subject, values, own_config)
    result = _outside_any_node(call) if subject.runs_graphs else call()
    changed = {n: values[n] for n in data if to_json(values[n], whole=True) != before[n]}
    return {RESULT: _in_order(result), CHANGED: _in_order(changed)}


def _outside_any_node(call: Callable[[], Any]) -> Any:
    """Or LangGraph would take a graph that it runs for a subgraph, and pass its pauses on."""
    token = var_child_runnable_config.set(None)
    try:
        return call()
    finally:
        var_child_runnable_config.reset(token)


def _in_order(value: Any) -> Any:
    """With each set as a sorted list, since JSON would keep its accidental order."""
    if isinstance(value, set | frozenset):
        return sorted(map(_in_order, value), key=safe_repr)
    if isinstance(value, dict):
        return {key: _in_order(part) for key, part in value.items()}
    return [_in_order(part) for part in value] if type(value) in (list, tuple) else value


def _described(value: Any, subject: Subject) -> Any:
    """What a class or a constant is compared by. A class may have more than the solution's has."""
    if subject.kind == "constant":
        return _in_order(value)
    if isinstance(value, enum.EnumType):
        return {name: member.value for name, member in value._member_map_.items()}
    members = [field.name for field in fields_of(value)] if is_record(value) else dir(value)
    return sorted(name for name in members if name in subject.members)
