"""A thread as the bytes that its checkpointer holds, and a checkpointer that holds those again."""

import pickle
import sqlite3
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from langgraph.checkpoint.memory import MemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START
from langgraph.types import Command

from properties.compat.langgraph import driving


@dataclass(frozen=True)
class StoredThread:
    """`data` has the `form` of a checkpointer's tables in memory, a database, or a listing."""

    id: str
    data: bytes
    form: Literal["memory", "sqlite", "listed"] = "memory"

    @classmethod
    def in_memory(cls, id: str, saver: Any) -> "StoredThread":
        """The tables hold what the serializer made, so no class of the user's is pickled."""
        tables = {name: dict(each) for name, each in vars(saver).items() if isinstance(each, dict)}
        return cls(id, pickle.dumps(tables))

    @classmethod
    def listed(cls, id: str, checkpoints: Iterable[Any]) -> "StoredThread":
        """Of what a checkpointer lists, the latest first, whose serializer is `Undecoding`."""
        return cls(id, pickle.dumps([tuple(stored) for stored in checkpoints][::-1]), "listed")

    @property
    def config(self) -> Any:
        return {"configurable": {"thread_id": self.id, "checkpoint_ns": ""}}

    def saver(self, serde: Any) -> Any:
        """Each has a copy of its own."""
        if self.form == "listed":
            return _refilled(pickle.loads(self.data), serde)
        if self.form == "sqlite":
            connection = sqlite3.Connection(":memory:", check_same_thread=False)
            connection.deserialize(self.data)
            return _AnySqliteSaver(connection, serde=serde)
        saver = MemorySaver(serde=serde)
        for name, table in pickle.loads(self.data).items():
            getattr(saver, name).update(table)
        return saver

    def latest_input(self, serde: Any) -> Any:
        """That of its last turn, or None if the checkpoint that held it has been pruned."""
        found = [*self.saver(serde).list(self.config, filter={"source": "input"}, limit=1)]
        return found[0].checkpoint["channel_values"].get(START) if found else None


class _Bytes(NamedTuple):
    """A value as a serializer has stored it."""

    type: str
    data: bytes


class Undecoding:
    """A serializer for a reader that must not run what is stored. Values stay `_Bytes`."""

    def __init__(self) -> None:
        self._values: dict[tuple[str, bytes], Any] = {}

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        """Many checkpoints share one value, and so one object."""
        return self._values.setdefault(data, _Bytes(*data))

    def dumps_typed(self, value: Any) -> tuple[str, bytes]:
        """A checkpointer joins the sends of an old checkpoint to a list, and reads that back."""
        token = "joined", str(len(self._values)).encode()
        self._values[token] = value
        return token


class _Restoring:
    """Stores `_Bytes` as they were, and anything else with the graph's serializer."""

    def __init__(self, serde: Any) -> None:
        self._serde = serde

    def dumps_typed(self, value: Any) -> Any:
        if isinstance(value, list):
            value = [self._serde.loads_typed(v) if isinstance(v, _Bytes) else v for v in value]
        return tuple(value) if isinstance(value, _Bytes) else self._serde.dumps_typed(value)


def _refilled(checkpoints: list[Any], serde: Any) -> Any:
    """A checkpointer in memory that has been given these checkpoints, the oldest first."""
    saver: Any = MemorySaver(serde=serde)
    own, saver.serde = saver.serde, _Restoring(serde)
    stored = set[tuple[str, str, Any]]()
    for config, checkpoint, metadata, parent, pending in checkpoints:
        names = config["configurable"]
        versions = {(names["checkpoint_ns"], *v) for v in checkpoint["channel_versions"].items()}
        new = {channel: version for _, channel, version in versions - stored}
        stored |= versions
        first = {"configurable": {**names, "checkpoint_id": None}}
        saver.put(parent or first, checkpoint, metadata, new)
        writes = defaultdict(list)
        for task, channel, value in pending:
            writes[task].append((channel, value))
        for place, (task, own_writes) in enumerate(writes.items()):
            # Writes are sorted by their task's path, of which a listing keeps only the order.
            saver.put_writes(config, own_writes, task, f"{place:08}")
    saver.serde = own
    return saver


class _AnySqliteSaver(SqliteSaver):
    """Serves an asynchronous graph too."""

    async def alist(self, *args: Any, **options: Any) -> AsyncIterator[Any]:
        for each in [*self.list(*args, **options)]:
            yield each

    def __del__(self) -> None:
        self.conn.close()


def _awaitable(name: str) -> Callable[..., Any]:
    async def method(saver: Any, *args: Any, **options: Any) -> Any:
        return getattr(saver, name)(*args, **options)

    return method


for _name in (name for name in dir(SqliteSaver) if name.startswith(("get", "put"))):
    if hasattr(SqliteSaver, f"a{_name}"):
        setattr(_AnySqliteSaver, f"a{_name}", _awaitable(_name))


def open_questions(state: Any) -> dict[str, Any]:
    """The pauses of a `StateSnapshot`, by what a resume calls each."""
    return {
        driving.id_of(pause) if driving.RESUMES_BY_ID else task.id: pause
        for task in _due(state)
        for pause in task.interrupts
    }


def waiting_nodes(state: Any) -> Iterator[str]:
    """The innermost paths at which a `StateSnapshot`, taken with its subgraphs, waits."""
    for task in _due(state):
        inner = [*waiting_nodes(task.state)] if hasattr(task.state, "tasks") else []
        yield from [f"{task.name}/{path}" for path in inner] or [task.name]


def _due(state: Any) -> list[Any]:
    """`next` leaves out a node that has had one answer, and waits for another."""
    return [t for t in state.tasks if t.name in state.next or (t.interrupts and not t.result)]


def as_callers_resume(value: Any) -> Any:
    """Callers answer a single question with no id, which reaches whichever task then asks."""
    answers = value.resume if isinstance(value, Command) else None
    if isinstance(answers, dict) and len(answers) == 1:
        [(key, answer)] = answers.items()
        if answer and len(str(key).replace("-", "")) == 32:
            return Command(resume=answer)
    return value
