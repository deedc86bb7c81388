"""The nodes, routers and channels of one compiled graph, as the audit needs them."""

import contextlib
import copy
import operator
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from functools import cached_property, wraps
from typing import Any

from langgraph.channels import BinaryOperatorAggregate, LastValue, UntrackedValue
from langgraph.errors import EmptyChannelError
from langgraph.graph import END as END
from langgraph.graph import START as START
from langgraph.graph import add_messages
from langgraph.types import Command, Send
from pydantic import BaseModel

from properties.compat.langgraph import graphs
from properties.reducers.algebra import Reducer
from properties.sameness import fields, snapshot

ROOT = "__root__"
"""The one key of a state that is a bare value, such as a `list`."""

UNSET: Any = object()
"""What a channel holds when it has no starting value and nothing has been written."""

SETTING_HOLDERS = ("configurable", "context")
"""The key of a node's config, and the attribute of its runtime, that hold the caller's settings."""


@dataclass(frozen=True)
class Router:
    """A conditional edge. `ends` maps its answers to nodes, unless they are node names."""

    source: str
    name: str
    runnable: Any
    ends: Mapping[Any, str] | None
    schema: Any = None


class Shape:
    def __init__(self, graph: Any) -> None:
        builder = graph.builder
        modern = hasattr(builder, "state_schema")
        self.graph = graph
        self.keys = graphs.state_keys(graph)
        self.reducers = graphs.reducers(graph) | _delta_reducers(builder.channels)
        self.outputs = graphs.output_keys(graph)
        self.edges: list[tuple[str, str]] = sorted(builder.edges)
        self.managed = list(builder.managed)
        self.schemas: list[Any] = list(builder.schemas)
        self.state_schema = builder.state_schema if modern else builder.schema
        self.input_schema = builder.input_schema if modern else builder.input
        self.context_schema = getattr(builder, "context_schema", None)
        # Old versions declare what goes in `configurable` in place of a context.
        self.settings_schema = self.context_schema or vars(builder).get("config_schema")
        self.nodes: dict[str, Any] = {name: spec.runnable for name, spec in builder.nodes.items()}
        self.routers = [
            Router(source, name, branch.path, branch.ends, getattr(branch, "input_schema", None))
            for source, branches in builder.branches.items()
            for name, branch in branches.items()
        ]
        self.handlers = {
            name for name, spec in builder.nodes.items() if getattr(spec, "is_error_handler", False)
        }
        # What runs have shown a list to hold, where its annotation does not say.
        self.list_kinds: dict[str, str] = {}
        self._channels = builder.channels

    @property
    def bare(self) -> bool:
        return self.keys == [ROOT]

    @property
    def runnables(self) -> list[Any]:
        return [*self.nodes.values(), *(router.runnable for router in self.routers)]

    @property
    def breakpoints(self) -> list[str]:
        return [*self.graph.interrupt_before_nodes, *self.graph.interrupt_after_nodes]

    def stops_before(self, nodes: set[str]) -> set[str]:
        return _named(self.graph.interrupt_before_nodes, nodes & set(self.nodes))

    def stops_after(self, nodes: set[str]) -> set[str]:
        return _named(self.graph.interrupt_after_nodes, nodes & set(self.nodes))

    @property
    def recursion_limit(self) -> int | None:
        """The limit that the graph was configured with, if any."""
        limit: int | None = (self.graph.config or {}).get("recursion_limit")
        return limit

    @cached_property
    def subgraphs(self) -> dict[str, "Shape"]:
        """By node, the graphs that LangGraph can see without running anything."""
        found = self.graph.get_subgraphs()
        return {name: Shape(graph) for name, graph in found if graphs.is_compiled(graph)}

    def walk(self, prefix: str = "") -> Iterator[tuple[str, "Shape"]]:
        """This graph and those within it, each with the prefix of its nodes' paths."""
        yield prefix, self
        for name, inner in self.subgraphs.items():
            yield from inner.walk(f"{prefix}{name}/")

    def paths(self, *, handlers: bool = True) -> list[str]:
        """Every node at every depth, with or without those that only handle errors."""
        nodes = ((prefix, shape, node) for prefix, shape in self.walk() for node in shape.nodes)
        return [at + node for at, shape, node in nodes if handlers or node not in shape.handlers]

    def keys_of(self, schema: Any) -> list[str]:
        return [key for key in self.graph.builder.schemas[schema] if key in self._channels]

    def schema_of(self, node: str, router: Router | None = None) -> Any:
        """What a node or its router is passed. Old versions ignore a router's annotation."""
        spec = self.graph.builder.nodes.get(node)
        own = getattr(spec, "input_schema", None) or getattr(spec, "input", self.state_schema)
        return (router and router.schema) or own

    def type_of(self, key: str) -> Any:
        return self._channels[key].typ

    def is_plain(self, key: str) -> bool:
        """Whether the key changes only when written: it is overwritten, or has a reducer."""
        channel = self._channels[key]
        return type(channel) in (LastValue, BinaryOperatorAggregate) or _is_delta(channel)

    def adds_messages(self, key: str) -> bool:
        return self.reducers.get(key) is add_messages

    def is_stored(self, key: str | None) -> bool:
        return not isinstance(self._channels.get(key), UntrackedValue)

    def start(self, key: str) -> Any:
        channel = self._channels[key]
        return snapshot(_read(channel.from_checkpoint(None) if _is_delta(channel) else channel))

    def read(self, channels: Mapping[str, Any]) -> dict[str, Any]:
        """The state that a running graph's channels hold."""
        values = ((key, _read(channels[key])) for key in self.keys)
        return {key: value for key, value in values if value is not UNSET}

    def fold(self, key: str, held: Any, writes: Sequence[Any]) -> Any:
        """What the key's channel makes of one superstep's writes. `held` is left alone."""
        channel = self._channels[key]
        if held is UNSET or key not in self.reducers:
            channel = copy.deepcopy(channel)
        elif _is_delta(channel):
            channel = channel.from_checkpoint(snapshot(held))
        else:
            channel = type(channel)(channel.typ, channel.operator)
            channel.value = snapshot(held)
        channel.update(writes)
        return _read(channel)

    def leads(self, start: str, end: str) -> bool:
        """Whether edges or declared routes may lead from one node to another."""
        builder = self.graph.builder
        edges = {*self.edges, *((a, b) for sources, b in builder.waiting_edges for a in sources)}
        edges |= {(r.source, b) for r in self.routers for b in (r.ends or {}).values()}
        edges |= {(a, b) for a, spec in builder.nodes.items() for b in spec.ends or ()}
        return end in onward(edges, start)

    def knows(self, destination: Any) -> bool:
        if isinstance(destination, Send):
            return destination.node in self.nodes
        # LangGraph formats the name, which turns a member of a plain `str` Enum into "Class.NAME".
        named = isinstance(destination, str) and f"{destination}" in self.nodes
        return named or (isinstance(destination, str) and destination == END)


def onward(edges: Collection[tuple[str, str]], node: str) -> set[str]:
    """The nodes that one or more edges lead to."""
    found, frontier = set[str](), {node}
    while frontier := {end for start, end in edges if start in frontier} - found:
        found |= frontier
    return found


def overwrites(write: Any) -> bool:
    """Whether a write asks to go past the reducer."""
    if isinstance(write, dict):
        return list(write) == ["__overwrite__"]
    return type(write).__name__ == "Overwrite"


def honouring_overwrite(reducer: Reducer) -> Reducer:
    def reduce(held: Any, write: Any) -> Any:
        if not overwrites(write):
            return reducer(held, write)
        return write["__overwrite__"] if isinstance(write, dict) else write.value

    return reduce


@dataclass(frozen=True)
class Directive:
    """One part of a node's return value. `upward` addresses it to the parent graph."""

    keys: Sequence[Any]
    goto: Sequence[Any] = ()
    upward: bool = False


def directives(returned: Any) -> list[Directive]:
    """The keys that a node's return value names, known or not, and where it says to go."""
    if isinstance(returned, list | tuple) and any(isinstance(each, Command) for each in returned):
        return [directive for part in returned for directive in directives(part)]
    if isinstance(returned, Send):
        return [Directive((), [returned])]
    if not isinstance(returned, Command):
        return [Directive(_named_keys(returned))]
    keys = _named_keys(returned.update)
    with contextlib.suppress(TypeError, ValueError):
        keys = keys or list(dict(returned.update))  # type: ignore[arg-type]
    return [Directive(keys, as_list(returned.goto), returned.graph == Command.PARENT)]


def update_of(returned: Any) -> Any:
    """What a node has returned, or the update within its Command."""
    return returned.update if isinstance(returned, Command) else returned


def updates_in(returned: Any) -> list[dict[str, Any]]:
    """The updates in a node's return value."""
    parts = map(update_of, as_list(returned))
    return [
        dict(part)
        for part in parts
        if isinstance(part, dict | BaseModel) and not hasattr(part, "content")
    ]


def with_key(state: Any, key: str, value: Any) -> Any:
    """A copy of the state that a node is given, with one key changed."""
    if key == ROOT:
        return value
    state = copy.copy(state)
    assign: Any = operator.setitem if isinstance(state, dict) else object.__setattr__
    assign(state, key, value)
    return state


def with_parts(
    value: Any, change: Callable[[str, Any], Any], name: str = "", depth: int = 6
) -> Any:
    """A copy of a state in which `change` has had each plain part, with that part's key."""
    if type(value) is list and depth:
        return [with_parts(item, change, name, depth - 1) for item in value]
    if (parts := fields(value)) is None:
        return change(name, value)
    for key, part in parts.items() if depth else ():
        if (changed := with_parts(part, change, str(key), depth - 1)) is not part:
            value = with_key(value, key, changed)
    return value


def sent_values(returned: Any) -> list[Any]:
    """The arguments of the `Send`s that a node or a router returned."""
    gotos = [each for directive in directives(returned) for each in directive.goto]
    return [each.arg for each in gotos or as_list(returned) if isinstance(each, Send)]


def as_list(destinations: Any) -> list[Any]:
    return list(destinations) if isinstance(destinations, list | tuple) else [destinations]


def destination_name(destination: Any) -> Any:
    return destination.node if isinstance(destination, Send) else destination


def _is_delta(channel: Any) -> bool:
    return type(channel).__name__ == "DeltaChannel"


def _delta_reducers(channels: Mapping[str, Any]) -> dict[str, Reducer]:
    """A `DeltaChannel`'s reducer takes a batch of writes."""

    def one_by_one(batched: Reducer) -> Reducer:
        return wraps(batched)(lambda held, write: batched(held, [write]))

    return {key: one_by_one(each.reducer) for key, each in channels.items() if _is_delta(each)}


def _named(breakpoints: Any, nodes: set[str]) -> set[str]:
    return nodes if breakpoints == "*" else nodes & set(breakpoints)


def _named_keys(update: Any) -> list[Any]:
    named = isinstance(update, dict | BaseModel) or is_dataclass(update)
    return list(fields(update) or ()) if named else []


def _read(channel: Any) -> Any:
    try:
        return channel.get()
    except EmptyChannelError:
        return UNSET
