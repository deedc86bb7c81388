"""What a stored thread's checkpoints tell of each turn: its input, and what each node wrote."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from langgraph.graph import START

from properties.compat.langgraph.shape import Shape

_RESUME = "__resume__"
_OF_PAUSES_AND_ERRORS = (_RESUME, "__interrupt__", "__error__")
_CALLER = "00000000-0000-0000-0000-000000000000"
"""The task under which a caller's `Command` is stored."""
_OWN_METADATA = ("source", "step", "parents", "writes", "thread_id", "checkpoint_id")


@dataclass(frozen=True)
class StoredTask:
    """One run of a node. It has no `path` if the graph no longer has that node.

    `writes` has each channel with its value, and `answers` those that its pauses got.
    """

    path: str | None
    writes: list[tuple[str, Any]]
    answers: list[Any]


@dataclass
class StoredTurn:
    """`settings` has what the metadata keeps of the caller's config.

    A subgraph's `tasks` come before that of its node. One that `was_edited` ends in a state that
    no node has made.
    """

    input: Any
    settings: dict[str, Any]
    tasks: list[StoredTask] = field(default_factory=list)
    was_edited: bool = False


def turns_of(graph: Shape, saver: Any, thread_id: str) -> Iterator[StoredTurn]:
    """Those that lead to the latest checkpoint. There are none if the first input is not stored.

    The graph has to use `saver`. It only names the tasks.
    """
    checkpoints = _Checkpoints(graph, saver, thread_id)
    line, turn = checkpoints.main_line(), None
    if not line or line[0].metadata.get("step") != -1:
        return
    for stored in line:
        if stored.metadata.get("source") == "input":
            yield from [turn] if turn else []
            settings = {k: v for k, v in stored.metadata.items() if k not in _OWN_METADATA}
            turn = StoredTurn(stored.checkpoint["channel_values"].get(START), settings)
        elif turn is None:
            return
        else:
            sent = [channel for task, channel, _ in stored.pending_writes if task == _CALLER]
            turn.was_edited |= stored.metadata.get("source") == "update" or bool(
                {*sent} - {_RESUME}
            )
            turn.tasks += checkpoints.tasks_at(stored, [])
    yield from [turn] if turn else []


class _Checkpoints:
    """All those of one thread, in the top graph and in its subgraphs."""

    def __init__(self, graph: Shape, saver: Any, thread_id: str) -> None:
        self._graph, self._paths = graph.graph, set(graph.paths())
        self._all = sorted(saver.list({"configurable": {"thread_id": thread_id}}), key=_id_of)
        self._within: dict[str, list[Any]] = defaultdict(list)
        for stored in self._all:
            if parents := stored.metadata.get("parents"):
                self._within[parents[max(parents, key=len)]].append(stored)

    def main_line(self) -> list[Any]:
        """The latest checkpoint of the top graph and its ancestors, without abandoned forks."""
        top = {_id_of(stored): stored for stored in self._all if not _namespace_of(stored)}
        line, id = [], max(top, default=None)
        while stored := top.pop(id or "", None):
            line.append(stored)
            id = stored.parent_config and stored.parent_config["configurable"]["checkpoint_id"]
        return line[::-1]

    def tasks_at(self, stored: Any, last_answer: list[Any]) -> Iterator[StoredTask]:
        """`last_answer` is that which the caller sent to a graph around this one."""
        writes: dict[str, list[tuple[str, Any]]] = defaultdict(list)
        for task, channel, value in stored.pending_writes:
            writes[task].append((channel, value))
        sent = [value for channel, value in writes.pop(_CALLER, ()) if channel == _RESUME]
        last_answer = sent or last_answer
        if stored.metadata.get("source") == "input" or not writes:
            return
        names = self._names_at(stored)
        order = [task for task in {**names, **writes} if task in writes]
        levels = (level.partition(":")[0] for level in _namespace_of(stored).split("|"))
        around = "".join(f"{name}/" for name in levels if name and not name.isdigit())

        def place(inner: Any) -> int:
            return next((n for n, task in enumerate(order) if task in _namespace_of(inner)), 0)

        for inner in sorted(self._within[_id_of(stored)], key=place):
            yield from self.tasks_at(inner, last_answer)
        for task in order:
            own = dict(writes[task])
            answers = own.get(_RESUME, [])
            answers = answers if isinstance(answers, list) else [answers]
            # A task that has asked twice and then returned is stored without its last answer.
            if answers and any(not channel.startswith("__") for channel in own):
                answers = [*answers, *last_answer]
            # Before 0.3, a node writes its name to a channel of that name.
            signed = [key for key, value in own.items() if isinstance(value, str) and value == key]
            path = around + names.get(task, next(iter(signed), ""))
            results = [w for w in writes[task] if w[0] not in (*_OF_PAUSES_AND_ERRORS, *signed)]
            yield StoredTask(path if path in self._paths else None, results, answers)

    def _names_at(self, stored: Any) -> dict[str, str]:
        """The node of each task that the graph would start at a checkpoint, by its id."""
        with contextlib.suppress(Exception):  # a subgraph may be gone, or hidden in a function
            tasks = self._graph.get_state(stored.config).tasks
            return {task.id: task.name for task in tasks}
        return {}


def _id_of(stored: Any) -> str:
    return str(stored.config["configurable"]["checkpoint_id"])


def _namespace_of(stored: Any) -> str:
    return str(stored.config["configurable"]["checkpoint_ns"])
