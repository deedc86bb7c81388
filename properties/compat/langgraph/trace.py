"""The record of one turn: each call of a node or router, and each superstep of each graph."""

from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

from langgraph.types import Send

from properties.compat.langgraph.shape import Router, Shape, as_list, destination_name, directives
from properties.sameness import Messages, snapshot

FIRST_TURN = "turn 0"


@dataclass(eq=False)
class Call:
    """One call of a node, or of a router after it.

    `place` and `site` are the same when a resume runs the call again, and `resumes` counts the
    resumes so far. `given`, `mutated` and `updates` are snapshots: the state as it came, the keys
    changed in place, and a dict that was returned.
    """

    shape: Shape
    node: str
    router: Router | None
    parent: "Call | None"
    task: str
    place: tuple[Any, ...]
    site: str
    resumes: int
    given: dict[str, Any]
    recursion_limit: int | None = None
    mutated: dict[str, Any] = field(default_factory=dict)
    returned: Any = None
    updates: dict[str, Any] = field(default_factory=dict)
    finished: bool = False
    error: BaseException | None = None
    pauses: list[Any] | None = None

    @property
    def path(self) -> str:
        return f"{self.parent.path}/{self.node}" if self.parent else self.node

    @property
    def lineage(self) -> list["Call"]:
        """This call and those that it is within, the innermost first."""
        return [self, *(self.parent.lineage if self.parent else ())]

    @property
    def step(self) -> int:
        return int(self.place[-1][1])

    @property
    def runnable(self) -> Any:
        return self.router.runnable if self.router else self.shape.nodes[self.node]

    @property
    def destinations(self) -> list[Any]:
        """The nodes that a router, or a node's Command, chose."""
        if not self.router:
            parts = (each for each in directives(self.returned) if not each.upward)
            return [destination_name(goto) for each in parts for goto in each.goto]
        names = map(destination_name, as_list(self.returned) if self.finished else ())
        ends = self.router.ends or {}
        return [ends.get(name, name) if isinstance(name, Hashable) else name for name in names]

    @property
    def lost_destinations(self) -> list[Any]:
        """Those that lead nowhere. LangGraph raises for some, and drops others without a word."""
        lost = []
        if not self.router:
            for directive in directives(self.returned):
                graph = self.parent.shape if directive.upward and self.parent else self.shape
                lost += [goto for goto in directive.goto if not graph.knows(goto)]
        elif self.finished:
            ends = list(self.router.ends or ())
            for answer in as_list(self.returned):
                is_mapped = ends and not isinstance(answer, Send)
                if not (answer in ends if is_mapped else self.shape.knows(answer)):
                    lost.append(answer)
        return list(map(destination_name, lost))

    def was_given(self, value: Any) -> bool:
        """Whether a dict has the keys of this call's state, and at most those that it has added."""
        most = {*self.given, *self.mutated}
        return isinstance(value, dict) and self.given.keys() <= value.keys() <= most

    @property
    def course(self) -> tuple[str, ...]:
        """Tells the ways through a node apart, by the keys that it wrote."""
        return self.path, *sorted(map(str, self.updates))

    @property
    def title(self) -> str:
        return f"the router after {self.path!r}" if self.router else f"node {self.path!r}"


@dataclass(frozen=True)
class Write:
    """`value` is a snapshot from when it was applied; `original` is the object itself."""

    task: "Task"
    key: str
    value: Any
    original: Any


@dataclass(frozen=True)
class Task:
    """A node's part in a superstep. `sent` is true if a `Send` started it."""

    id: str
    node: str
    sent: bool
    wakes: frozenset[str]


@dataclass(frozen=True)
class Superstep:
    """One superstep, with its writes in the order applied. `after` is None if they failed."""

    before: dict[str, Any]
    tasks: list[Task]
    writes: list[Write]
    after: dict[str, Any] | None

    def writes_to(self, key: str) -> list[Write]:
        return [write for write in self.writes if write.key == key]

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(write.key for write in self.writes))


@dataclass(frozen=True)
class Join:
    """An edge that waits for all of `sources`, of which `fed` have run."""

    node: str
    sources: frozenset[str]
    fed: frozenset[str]


@dataclass(eq=False)
class Visit:
    """One graph's run from its input to its end, across pauses. `parent` is None at the top.

    `ending` is "done", or "before" or "after" a node at a breakpoint, or None for any other.
    """

    shape: Shape
    parent: Call | None
    steps: list[Superstep] = field(default_factory=list)
    ending: Literal["done", "before", "after"] | None = None
    final: dict[str, Any] = field(default_factory=dict)
    half_fed: list[Join] = field(default_factory=list)

    def path(self, node: str) -> str:
        return f"{self.parent.path}/{node}" if self.parent else node


@dataclass(eq=False)
class Trace:
    """One turn of a thread. `turn` starts the site of each of its calls.

    `context` is the object that LangGraph has made of the caller's, in versions that do so.
    """

    turn: str = FIRST_TURN
    calls: list[Call] = field(default_factory=list)
    visits: list[Visit] = field(default_factory=list)
    resumes: int = 0
    numbered: dict[str, dict[str, int]] = field(default_factory=dict)
    context: Any = None
    _messages: Messages = field(default_factory=dict)

    def snapshot(self, value: Any) -> Any:
        """Its messages are shared with the trace's other snapshots, so never change them."""
        return snapshot(value, self._messages)

    def site(self, parent: Call | None, node: str, task: str) -> str:
        """A task's name in a case: its node's, numbered in the order in which tasks are met."""
        name = f"{parent.site if parent else self.turn}/{node}"
        met = self.numbered.setdefault(name, {})
        return f"{name}#{met.setdefault(task, len(met))}"

    def steps(self) -> Iterator[tuple[Visit, Superstep]]:
        return ((visit, step) for visit in self.visits for step in visit.steps)

    def node_calls(self, path: str | None = None) -> list[Call]:
        """The calls of all nodes, or of the one at that path, without those of routers."""
        return [call for call in self.calls if not call.router and (not path or call.path == path)]

    def call_for(self, task: Task) -> Call | None:
        """The call that produced a task's writes. The input has none."""
        calls = (call for call in reversed(self.calls) if not call.router)
        return next((call for call in calls if call.task == task.id), None)


current_call: ContextVar[Call | None] = ContextVar("current_call", default=None)
thread_starter: ContextVar[Callable[[], None] | None] = ContextVar("thread_starter", default=None)
"""Set in a thread of a node's own. It makes that node's call the current one there."""
