"""Ways to make a graph run otherwise than usual, under the function that runs it.

A function that reports on a run has to follow; a constant cannot. Each variation is a run that
LangGraph could give, in every stream mode and in the saved state, so any fair reading follows too.
`Reported` and `Withheld` are the exceptions, for what no real run can show. A variation's `repr`
is the code that makes it, and its `str` completes "In this run, ...".
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from properties.compat.langgraph import rewiring
from properties.compat.langgraph.rewiring import LEFT_OUT
from properties.language import tr

__all__ = [
    "Reentered",
    "Remembered",
    "Reported",
    "Scripted",
    "Unpaused",
    "Variation",
    "Withheld",
    "Written",
    "varied",
]


class Variation:
    """Changes nothing. Each kind overrides the part of a run that it varies."""

    def installed(self) -> AbstractContextManager[object]:
        return nullcontext()

    def graph(self, graph: Any) -> Any:
        """The graph that runs in place of this one."""
        return graph

    def config(self, config: Any) -> Any:
        return config

    def inputs(self, input: Any) -> list[Any]:
        """The inputs that the graph is run on, one after the other, in place of this one."""
        return [input]

    def event(self, mode: str, value: Any) -> Any:
        """What comes out in place of this event, or LEFT_OUT. `invoke`'s result is one too."""
        return value


@dataclass(frozen=True)
class Scripted(Variation):
    """The graph that has these nodes runs these supersteps, each a mapping of node to update."""

    supersteps: Sequence[Mapping[str, Mapping[str, Any]]]

    def graph(self, graph: Any) -> Any:
        ours = all(node in graph.nodes for superstep in self.supersteps for node in superstep)
        return rewiring.scripted(graph, self.supersteps) if ours else graph

    def __str__(self) -> str:
        order = in_order(self.supersteps)
        return tr("the graph runs {order}, and the checker chooses what they write", order=order)


@dataclass(frozen=True)
class Written(Variation):
    """A node that writes one of these keys writes this value to it. `nodes` narrows which."""

    values: Mapping[str, Any]
    nodes: Sequence[str] = ()

    def graph(self, graph: Any) -> Any:
        return rewiring.with_updates(graph, self.nodes, lambda own: _replaced(own, self.values))

    def __str__(self) -> str:
        if not self.nodes:
            return tr("each node writes {values}", values=_listed(self.values))
        return tr(
            "{nodes} writes {values}", nodes="/".join(self.nodes), values=_listed(self.values)
        )


@dataclass(frozen=True)
class Reported(Variation):
    """Where the events of one mode ("invoke" is one) have these keys, they have these values."""

    mode: str
    values: Mapping[str, Any]

    def event(self, mode: str, value: Any) -> Any:
        return _replaced(value, self.values) if mode == self.mode else value

    def __str__(self) -> str:
        if self.mode == "invoke":
            return tr("invoke gives {values}", values=_listed(self.values))
        return tr("the {mode} stream gives {values}", mode=self.mode, values=_listed(self.values))


@dataclass(frozen=True)
class Withheld(Variation):
    """The debug stream lacks one node's events of this type."""

    type: str
    node: str

    def event(self, mode: str, value: Any) -> Any:
        ours = mode == "debug" and value["type"] == self.type
        return LEFT_OUT if ours and value["payload"]["name"] == self.node else value

    def __str__(self) -> str:
        return tr('{node} has no "{type}" event', node=self.node, type=self.type)


@dataclass(frozen=True)
class Reentered(Variation):
    """A paused thread is entered with no answer: after the run that pauses, and before a resume."""

    after_pause: int
    before_resume: int

    def inputs(self, input: Any) -> list[Any]:
        if hasattr(input, "resume"):
            return [*[None] * self.before_resume, input]
        return [input, *[None] * self.after_pause]

    def __str__(self) -> str:
        return tr(
            "the paused node is entered {before} more time(s) before the answer and {after} more "
            "with it",
            before=self.after_pause,
            after=self.before_resume,
        )


@dataclass(frozen=True)
class Unpaused(Variation):
    """The graph has no breakpoints."""

    def graph(self, graph: Any) -> Any:
        return rewiring.without_breakpoints(graph)

    def __str__(self) -> str:
        return tr("the graph has no breakpoint")


@dataclass(frozen=True)
class Remembered(Variation):
    """Every graph has a checkpointer, and every call is on one thread."""

    def installed(self) -> AbstractContextManager[object]:
        return rewiring.one_thread_for_all()

    def config(self, config: Any) -> Any:
        return rewiring.on_the_one_thread(config)

    def __str__(self) -> str:
        return tr("the graph has a checkpointer after all")


@contextmanager
def varied(*variations: Variation) -> Iterator[None]:
    """Vary every graph run that is made inside the block."""
    from properties.compat.langgraph import watch

    watch.install()
    with watch.watch(vary=variations):
        yield


def _replaced(mapping: Any, values: Mapping[str, Any]) -> Any:
    if not isinstance(mapping, dict):
        return mapping
    return {key: values.get(key, own) for key, own in mapping.items()}


def _listed(values: Mapping[str, Any]) -> str:
    return ", ".join(f"`{key}` = {value!r}" for key, value in values.items())


def in_order(supersteps: Iterable[Iterable[str]]) -> str:
    """Nodes in the order that they run, such as "a → b + c → d" for b and c side by side."""
    return " → ".join(" + ".join(superstep) for superstep in supersteps)
