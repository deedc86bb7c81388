"""Read supersteps off LangGraph's running loop."""

import traceback
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from typing import Any

from langgraph.channels.base import BaseChannel
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.graph import START
from langgraph.types import Send

from properties.compat.langgraph.shape import Shape
from properties.compat.langgraph.trace import (
    Join,
    Superstep,
    Task,
    Trace,
    Visit,
    Write,
    current_call,
)

_ENDINGS: Any = {"done": "done", "interrupt_before": "before", "interrupt_after": "after"}
_HUGE = 5_000
_GROWTH = 1.5
_GROWING_STEPS = 6


class Exploding(BaseException):
    """The state multiplies at every turn of a loop, and would soon fill the memory."""


class LoopRecorder:
    """One graph's run from a start or a resume to the next pause or the end."""

    def __init__(
        self,
        loop: Any,
        shape: Shape,
        trace: Trace,
        latest: dict[tuple[int, str], "LoopRecorder"],
        *,
        detailed: bool,
    ) -> None:
        self._loop = loop
        self._shape = shape
        self._detailed = detailed
        self._snapshot = trace.snapshot
        self._size = self._spurts = 0
        self._state = self._read()
        key = (id(shape), loop.config["configurable"].get("checkpoint_ns", ""))
        earlier, latest[key] = latest.get(key), self
        self.visit: Visit
        if earlier and earlier._loop.status != "done" and loop.step > 0:
            self.visit = earlier.visit
            if shape.managed:  # or a pause of the audit's own would change `remaining_steps`
                loop.stop = earlier._loop.stop
        else:
            self.visit = Visit(shape, current_call.get())
            trace.visits.append(self.visit)

    @contextmanager
    def applying(self, tasks: Iterable[Any]) -> Iterator[None]:
        """Record the superstep whose writes LangGraph applies meanwhile."""
        ours = [task for task in tasks if task.name == START or task.name in self._shape.nodes]
        ours.sort(key=lambda task: task.path[:3])
        summaries = [self._summary(task) for task in ours]
        writes = [
            Write(summary, key, self._snapshot(value), value)
            for task, summary in zip(ours, summaries, strict=True)
            for key, value in task.writes
            if self._detailed and key in self._shape.keys
        ]
        before, after = self._state, None
        try:
            yield
            after = self._state = self._read()
        finally:
            if ours:
                self.visit.steps.append(Superstep(before, summaries, writes, after))
        self._refuse_explosion(len(ours))

    def close(self) -> None:
        """Note how it ended."""
        self.visit.ending = _ENDINGS.get(self._loop.status)
        self.visit.final = self._snapshot(self._shape.read(self._loop.channels))
        self.visit.half_fed = [
            Join(name.rpartition(":")[2], frozenset(channel.names), frozenset(channel.seen))
            for name, channel in self._loop.channels.items()
            if name.startswith("join:") and set() < channel.seen < channel.names
        ]

    def _read(self) -> dict[str, Any]:
        state = self._shape.read(self._loop.channels) if self._detailed else {}
        return {key: self._snapshot(value) for key, value in state.items()}

    def _summary(self, task: Any) -> Task:
        written = {channel for channel, _ in task.writes}
        nodes = self._loop.nodes.items()
        wakes = {name for name, node in nodes if not written.isdisjoint(node.triggers)}
        wakes |= {value.node for _, value in task.writes if isinstance(value, Send)}
        return Task(task.id, task.name, task.path[0] == "__pregel_push", frozenset(wakes))

    def _refuse_explosion(self, tasks: int) -> None:
        values = self._shape.read(self._loop.channels).values()
        size = 10 * tasks + sum(map(_size, values))
        if size > self._size * _GROWTH:
            self._size, self._spurts = size, self._spurts + 1
            if size > _HUGE and self._spurts > _GROWING_STEPS:
                raise Exploding


def has_multiplied(before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
    """Whether a state has grown so fast, and so large, that another turn would not end in time."""
    earlier, later = (sum(map(_size, state.values())) for state in (before, after))
    return later > max(_HUGE, earlier * _GROWTH)


def _size(value: Any) -> int:
    if isinstance(value, dict):
        return len(value) + sum(len(item) for item in value.values() if isinstance(item, Sized))
    if isinstance(value, str):
        return len(value) // 20
    if isinstance(value, int):
        return value.bit_length() // 20
    return len(value) if isinstance(value, list | tuple) else 0


def is_endless(error: BaseException | None) -> bool:
    return isinstance(error, GraphRecursionError | Exploding)


def is_invalid_update(error: BaseException | None) -> bool:
    return isinstance(error, InvalidUpdateError)


def key_refusing(error: BaseException) -> str | None:
    """The key whose reducer raised the error."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    owners = (frame.f_locals.get("self") for frame in frames if frame.f_code.co_name == "update")
    keys = (owner.key for owner in owners if isinstance(owner, BaseChannel))
    return None if is_invalid_update(error) else next(keys, None)
