"""Read the imported solution: which names are steps, and what each parameter is to be given."""

import contextlib
import enum
import inspect
import itertools
import typing
from collections.abc import Iterator
from dataclasses import replace
from types import ModuleType
from typing import Any, get_args, get_origin

from hypothesis.errors import Unsatisfiable
from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolCallId
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore

from properties.audit.generate.annotations import Field, fields_of, is_record, unwrap
from properties.audit.generate.from_type import CannotGenerate, Values
from properties.audit.generate.json_form import scalars_in, to_json
from properties.audit.targets.factories import is_graph
from properties.drawing import draw
from properties.errors import UsageError
from properties.reference import annotations
from properties.reference.subject import Arguments, Caller, Parameter, Subject, Supply

_SUPPLIES: dict[type, Supply] = {
    BaseLanguageModel: "model",
    BaseCheckpointSaver: "checkpointer",
    BaseStore: "store",
    Pregel: "graph",
    BaseTool: "tools",
}
# By name, since old versions of LangGraph have neither.
_RUNTIMES: dict[str, Supply] = {"Runtime": "runtime", "ToolRuntime": "tool runtime"}
_MOST_UNANNOTATED = 3
_DRAWS = 25
_VARIANTS = 3
_LARGEST_USUAL = 5


def subjects(module: ModuleType) -> list[Subject]:
    """One for each step, in their order. The functions are tried, to see which build a graph."""
    names = _names(module)
    tools = tuple(name for name in names if isinstance(getattr(module, name), BaseTool))
    found: dict[str, Subject] = {}
    # A function may take the graph of a later step, so one that cannot be read yet gets to wait.
    for is_last_round in (False, True):
        for name in (name for name in names if name not in found):
            graph = next((subject for subject in found.values() if subject.is_graph), None)
            try:
                found[name] = _subject(module, name, graph, tools)
            except UsageError:
                if is_last_round:
                    raise
    return [found[name] for name in names]


def function_of(value: Any) -> Any:
    """The function behind a name, or None."""
    if isinstance(value, BaseTool):
        return getattr(value, "func", None) or getattr(value, "coroutine", None) or value._run
    return value if callable(value) and not isinstance(value, type | Runnable) else None


def _names(module: ModuleType) -> list[str]:
    def is_step(value: Any) -> bool:
        is_own = getattr(function_of(value), "__module__", None) == module.__name__
        return is_own or isinstance(value, Pregel)

    public = (name for name, value in vars(module).items() if name[0] != "_" and is_step(value))
    names = list(dict.fromkeys(getattr(module, "__all__", public)))
    if undefined := [str(name) for name in names if name not in vars(module)]:
        raise UsageError(f"Its __all__ has {', '.join(undefined)}, which it does not define.")
    if not names:
        raise UsageError("It has no public function or graph, and so the lab has no step.")
    return names


def _subject(
    module: ModuleType, name: str, graph: Subject | None, tools: tuple[str, ...]
) -> Subject:
    value = getattr(module, name)
    if is_graph(value):
        return Subject(name, "graph")
    if isinstance(value, type):
        return Subject(name, "class", members=tuple(_members(value)))
    if (function := function_of(value)) is None:
        return Subject(name, "constant", is_self_contained=True)
    is_tool = isinstance(value, BaseTool)
    known, unknown = _parameters(name, function)
    if is_tool:  # LangChain passes the config itself
        known = [parameter for parameter in known if parameter.supply != "config"]
    subject = Subject(name, "tool" if is_tool else "function", tuple(known), graph=graph)
    if unknown or not is_tool:
        subject = _by_trial(module, replace(subject, tools=tools), unknown)
    if subject.takes("graph") and not graph:
        raise UsageError(f"{name} takes a graph, but no step is a graph or builds one.")
    return subject if subject.takes("graph") else replace(subject, graph=None)


def _members(kind: type) -> list[str]:
    if is_record(kind):
        return [field.name for field in fields_of(kind)]
    return [] if issubclass(kind, enum.Enum) else [name for name in vars(kind) if name[0] != "_"]


def _parameters(name: str, function: Any) -> tuple[list[Parameter], list[str]]:
    """Those that can be given, and the names of the ones among them that have no annotation."""
    try:
        hints = typing.get_type_hints(inspect.unwrap(function), include_extras=True)
    except (NameError, TypeError) as error:
        raise UsageError(f"The annotations of {name} cannot be read: {error}.") from None
    parameters, unknown = list[Parameter](), list[str]()
    for place, declared in enumerate(inspect.signature(function).parameters.values()):
        if declared.kind in (declared.VAR_POSITIONAL, declared.VAR_KEYWORD):
            continue
        required, by_name = (
            declared.default is declared.empty,
            declared.kind is declared.KEYWORD_ONLY,
        )
        parameter = Parameter(declared.name, required=required, place=None if by_name else place)
        if declared.name in hints:
            parameters += _annotated(name, parameter, hints[declared.name])
        elif required or declared.default is None:
            parameters.append(parameter)
            unknown.append(declared.name)
        else:
            parameters += _annotated(name, parameter, type(declared.default))
    return parameters, unknown


def _annotated(name: str, parameter: Parameter, annotation: Any) -> Iterator[Parameter]:
    """Nothing for an optional parameter whose values cannot be generated."""
    if supply := _supply(annotation):
        context = (*get_args(unwrap(annotation)[0]), type(None))[0]
        kind = annotations.portable(context, "") if supply in ("runtime", "tool runtime") else Any
        yield replace(parameter, type=kind, supply=supply)
        return
    try:
        Values().of(annotation, parameter.name)
    except CannotGenerate as error:
        if parameter.required:
            kind = getattr(error.args[0], "__name__", error.args[0])
            raise UsageError(
                f"No {kind} can be generated for the parameter {parameter.name} of {name}. "
                "Give it a default, or leave the function out of __all__."
            ) from None
    else:
        yield replace(parameter, type=annotations.portable(annotation, parameter.name))


def _supply(annotation: Any) -> Supply | None:
    """Also for `Model | None` and `list[BaseTool]`."""
    kind, metadata = unwrap(annotation)
    origin = get_origin(kind) or kind
    if any(InjectedToolCallId in (mark, type(mark)) for mark in metadata):
        return "call id"
    if origin is RunnableConfig:
        return "config"
    if (
        isinstance(origin, type)
        and origin.__module__.startswith("langgraph.")
        and origin.__name__ in _RUNTIMES
    ):
        return _RUNTIMES[origin.__name__]
    for base, supply in _SUPPLIES.items():
        if isinstance(origin, type) and base in origin.__mro__:
            return supply
    if origin is Runnable:  # what `bind_tools` returns, and `LanguageModelLike`
        return "model"
    return next(filter(None, map(_supply, get_args(kind))), None)


def _by_trial(module: ModuleType, subject: Subject, unknown: list[str]) -> Subject:
    """Call the function. A parameter with no annotation gets what it is then seen to use."""
    required = [p.name for p in subject.parameters if p.name in unknown and p.required]
    tried = sorted(unknown, key=lambda name: name not in required)[:_MOST_UNANNOTATED]
    supplies: list[Supply | None] = ["checkpointer", "store", "model"]
    supplies += ["graph"] * bool(subject.graph)
    if_optional: list[Supply | None] = ["checkpointer", "store", None]
    choices = [supplies if name in required else if_optional for name in tried]
    variants = _variants(module, subject, unknown)
    for chosen in itertools.product(*choices) if len(required) <= _MOST_UNANNOTATED else ():
        guesses = {name: supply for name, supply in zip(tried, chosen, strict=True) if supply}
        parameters = tuple(
            replace(p, supply=guesses.get(p.name, p.supply))
            for p in subject.parameters
            if p.name in guesses or p.name not in unknown
        )
        candidate = replace(subject, parameters=parameters)
        is_distinct = len(set(guesses.values())) == len(guesses)
        if is_distinct and (found := _confirmed(module, candidate, guesses, variants)):
            return found
    raise UsageError(
        f"The inputs of {subject.name} come from its annotations, and it has none for "
        f"{', '.join(required)}. Add them, or leave the function out of __all__."
    )


def _confirmed(
    module: ModuleType, subject: Subject, guesses: dict[str, Any], variants: list[Arguments]
) -> Subject | None:
    """The subject, as a builder if it is one, unless a call shows a guess to be wrong."""
    built = []
    for arguments in variants:
        caller = Caller(module)
        try:
            values = caller.values(subject, _with_supplies(subject, arguments))
            result = caller.call(subject, values)
        except (Exception, SystemExit):
            continue
        if not (is_graph(result) or isinstance(result, StateGraph)):
            is_used = all(_uses(caller, subject, values, name) for name in guesses)
            return subject if is_used else None
        kept = [supply for supply in guesses.values() if supply != "model"]
        if any(getattr(result, s, None) is not getattr(caller, s) for s in kept):
            return None
        built.append(arguments)
        if len(built) == _VARIANTS:
            break
    if built:
        return _as_builder(module, subject, built)
    return None if guesses else subject


def _uses(caller: Caller, subject: Subject, values: dict[str, Any], name: str) -> bool:
    """Whether the function calls a method of this argument, as it would not of plain data."""
    try:
        caller.call(subject, {**values, name: object()})
    except Exception as error:
        return isinstance(error, AttributeError)
    return False


def _with_supplies(subject: Subject, arguments: Arguments) -> Arguments:
    return {**{p.name: None for p in subject.parameters if not p.is_data}, **arguments}


def _as_builder(module: ModuleType, subject: Subject, built: list[Arguments]) -> Subject:
    """Its last variant leaves out all that is optional, but for a model."""
    variants = [_with_supplies(subject, arguments) for arguments in built]
    needed = [p.name for p in subject.parameters if p.required or p.supply == "model"]
    least = {name: value for name, value in variants[0].items() if name in needed}
    builder = replace(subject, kind="builder", variants=(least,))
    with contextlib.suppress(Exception):
        Caller(module).graph(builder)
        variants += [least] * (least not in variants)
    return replace(builder, variants=tuple(variants))


def _variants(module: ModuleType, subject: Subject, unknown: list[str]) -> list[Arguments]:
    """Values for the parameters that take data, the most ordinary first."""
    caller = Caller(module)
    data = (p for p in subject.parameters if p.is_data and p.name not in unknown)
    fields = [Field(parameter.name, caller.type_of(parameter), True) for parameter in data]
    if not fields:
        return [{}]
    try:
        drawn = to_json(draw(Values().record(fields), 0, _DRAWS), whole=True)
    except Unsatisfiable:
        raise UsageError(f"No generated value fits the parameters of {subject.name}.") from None
    distinct = list({repr(arguments): arguments for arguments in drawn}.values())
    return sorted(distinct, key=_oddness)[: 2 * _VARIANTS]


def _oddness(arguments: Arguments) -> float:
    """A builder's limit of 0 or -7 is seldom what a task is about."""
    values = scalars_in(dict(arguments))
    numbers = (value for value in values if type(value) in (int, float))
    distances = [max(1 - number, number - _LARGEST_USUAL, 0) for number in numbers]
    return float(sum(distances) + sum(value in (None, "") for value in values))
