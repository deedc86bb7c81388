"""The subject of a step: a name of the solution, with what it takes to call it on either side."""

import asyncio
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

from langchain_core.tools import BaseTool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.store.memory import InMemoryStore

from properties.audit.generate.json_form import to_json
from properties.authoring.expect import require
from properties.compat.langchain.plain_model import PlainModel
from properties.language import tr
from properties.reference import annotations
from properties.reference.jobs import Kind

Supply = Literal[
    "model",
    "checkpointer",
    "store",
    "graph",
    "tools",
    "config",
    "runtime",
    "tool runtime",
    "call id",
]
"""What the checker hands to a parameter whose value is not data."""

Arguments = Mapping[str, Any]
"""By parameter, each value in JSON. An optional supply that is to be passed has a null."""


@dataclass(frozen=True)
class Parameter:
    """`type` is portable. For a runtime it is the type of its context."""

    name: str
    type: Any = Any
    supply: Supply | None = None
    required: bool = True
    place: int | None = None
    """Its place among the positional ones."""

    @property
    def is_data(self) -> bool:
        return self.supply in (None, "runtime", "tool runtime")

    def is_passed(self, subject: "Subject", given: Arguments) -> bool:
        is_supplied = self.supply is not None and subject.kind != "builder"
        return self.required or is_supplied or self.name in given


@dataclass(frozen=True)
class Subject:
    """`graph` is the step whose graph a parameter gets, and `tools` are the solution's by name.

    A builder is called with each of its `variants`. A function may be called after those in
    `setup`, whose writes it can read. One that `runs_graphs` is called as if from outside any node.
    One that `is_self_contained` needs and changes nothing but its arguments and their store.
    """

    name: str
    kind: Kind
    parameters: tuple[Parameter, ...] = ()
    variants: tuple[Arguments, ...] = ({},)
    graph: "Subject | None" = None
    tools: tuple[str, ...] = ()
    setup: tuple["Subject", ...] = ()
    runs_graphs: bool = False
    is_self_contained: bool = False
    members: tuple[str, ...] = ()
    """Those of a class."""

    @property
    def is_graph(self) -> bool:
        return self.kind in ("builder", "graph")

    def takes(self, supply: Supply) -> bool:
        return any(parameter.supply == supply for parameter in self.parameters)

    def names(self) -> list[str]:
        """All that a module has to define for this step."""
        others = [*self.setup, *filter(None, [self.graph])]
        return list(dict.fromkeys([self.name, *(n for other in others for n in other.names())]))


class Caller:
    """Calls the names of one module. All its calls share a model, a checkpointer and a store."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module
        self.model, self.checkpointer, self.store = PlainModel(), MemorySaver(), InMemoryStore()
        self._graphs: dict[str, Any] = {}
        self._types: dict[int, tuple[Parameter, Any]] = {}

    def type_of(self, parameter: Parameter) -> Any:
        if id(parameter) not in self._types:
            self._types[id(parameter)] = parameter, annotations.local(parameter.type, self.module)
        return self._types[id(parameter)][1]

    def graph(self, subject: Subject, variant: int = 0) -> Any:
        """The graph of a step, built once."""
        if subject.kind == "graph":
            return getattr(self.module, subject.name)
        if subject.name not in self._graphs:
            values = self.values(subject, subject.variants[variant])
            self._graphs[subject.name] = self.call(subject, values)
        return self._graphs[subject.name]

    def values(self, subject: Subject, given: Arguments, config: Any = None) -> dict[str, Any]:
        """What each parameter gets."""
        passed = (p for p in subject.parameters if p.is_passed(subject, given))
        return {p.name: self._value(subject, p, given, config) for p in passed}

    def data(self, parameter: Parameter, given: Arguments) -> Any:
        """A fresh copy of a parameter's value. The audit passes None by leaving it out."""
        value = to_json(given.get(parameter.name), whole=True)
        return annotations.revived(self.type_of(parameter), parameter.name, value)

    def call(self, subject: Subject, values: dict[str, Any], config: Any = None) -> Any:
        function = getattr(self.module, subject.name)
        if subject.kind == "tool":
            message = tr("{name} is not a tool.", name=subject.name)
            hint = tr("Put @tool above the function.")
            require(isinstance(function, BaseTool), message, hint=hint, blame=subject.name)
            is_async = getattr(function, "func", True) is None
            if subject.takes("call id"):  # LangChain takes that only from a whole call
                values = {"type": "tool_call", "name": subject.name, "args": values, "id": "1"}
            result = (function.ainvoke if is_async else function.invoke)(values, config)
        else:
            by_place, by_name = split(subject, values)
            result = function(*by_place, **by_name)
        return finished(result)

    def _value(self, subject: Subject, parameter: Parameter, given: Arguments, config: Any) -> Any:
        match parameter.supply:
            case "model" | "checkpointer" | "store":
                return getattr(self, parameter.supply)
            case "graph":
                assert subject.graph
                return self.graph(subject.graph)
            case "tools":
                return [getattr(self.module, name) for name in subject.tools]
            case "call id":
                return "1"
            case "config":
                return config or {"configurable": {}}
        data = self.data(parameter, given)
        if parameter.supply == "runtime":
            from langgraph.runtime import Runtime  # only newer versions have it

            return Runtime(context=data, store=self.store)
        if parameter.supply == "tool runtime":
            from langgraph.prebuilt import ToolRuntime

            others: Any = {"state": {"messages": []}, "stream_writer": lambda _: None}
            return ToolRuntime(
                context=data, config=config, store=self.store, tool_call_id="1", **others
            )
        return data


def split(subject: Subject, values: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """By place wherever possible, so that a learner may name the parameters differently."""
    by_place, by_name = list[Any](), dict[str, Any]()
    for parameter in subject.parameters:
        if parameter.name in values and parameter.place == len(by_place):
            by_place.append(values[parameter.name])
        elif parameter.name in values:
            by_name[parameter.name] = values[parameter.name]
    return by_place, by_name


def users_config(config: Any) -> dict[str, Any]:
    """Without what LangGraph has added to it."""
    settings = (config or {}).get("configurable", {}).items()
    own = {key: value for key, value in settings if not key.startswith(("__", "checkpoint_"))}
    return {"configurable": own}


def finished(result: Any) -> Any:
    """The result of a call, awaited or listed if it needs that."""
    if inspect.isawaitable(result) or inspect.isasyncgen(result):
        return asyncio.run(_awaited(result))
    return list(result) if inspect.isgenerator(result) else result


async def _awaited(result: Any) -> Any:
    return [item async for item in result] if inspect.isasyncgen(result) else await result
