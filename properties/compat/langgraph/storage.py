"""Checkpointers and stores that stand in for a graph's own."""

import copy
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any
from unittest import mock

from langgraph.channels import LastValue
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import MemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.store.base import BaseStore, GetOp, Op, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from properties.compat.langgraph.internals import module, wrapped
from properties.sameness import Messages, same, snapshot

FORGETS_NONE = not hasattr(LastValue[Any](object).from_checkpoint(None), "value")
"""Old versions take a stored None for no value, so the key is gone after a resume."""

_SAVING = ("_after_previous", "put_writes")


class _Keeper:
    """A serializer that loses nothing, because it keeps the objects."""

    def __init__(self) -> None:
        self._kept: dict[int, Any] = {}
        self._messages: Messages = {}

    def dumps_typed(self, value: Any) -> tuple[str, bytes]:
        kept = [snapshot(value, self._messages)]
        self._kept[id(kept)] = kept
        return "kept", str(id(kept)).encode()

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        return snapshot(self._kept[int(data[1])][0])


def lossless_saver() -> Any:
    """A checkpointer with which a run can pause, and yet go as it would with none."""
    saver: Any = MemorySaver()
    saver.serde = _Keeper()
    return saver


def saving_at_once() -> AbstractContextManager[object]:
    """LangGraph saves in other threads, which in memory costs far more than the saving does."""

    def wrap(original: Any) -> Any:
        def submit(executor: Any, work: Any, *args: Any, **options: Any) -> Any:
            if getattr(work, "__name__", "").endswith(_SAVING):
                executor = copy.copy(executor)
                executor.executor = _AtOnce()
            return original(executor, work, *args, **options)

        return submit

    return wrapped(module("executor").BackgroundExecutor, "submit", wrap)


class _AtOnce(Executor):
    def submit(self, work: Any, /, *args: Any, **options: Any) -> Future[Any]:
        future = Future[Any]()
        try:
            future.set_result(work(*args, **options))
        except Exception as error:
            future.set_exception(error)
        return future


def has_checkpointer(graph: Any) -> bool:
    return isinstance(graph.checkpointer, BaseCheckpointSaver)


def saver_like(graph: Any) -> Any:
    """An empty checkpointer that serializes as the graph's own does, or as the default would."""
    return MemorySaver(serde=serializer(graph))


def is_durable(graph: Any) -> bool:
    """Whether its checkpoints outlive its process."""
    return has_checkpointer(graph) and not isinstance(graph.checkpointer, MemorySaver)


def empty_cache() -> Any:
    from langgraph.cache.memory import InMemoryCache  # only versions that cache nodes have it

    return InMemoryCache()


def serializer(graph: Any) -> Any:
    return graph.checkpointer.serde if has_checkpointer(graph) else JsonPlusSerializer()


def storage_error(serde: Any, value: Any) -> Exception | None:
    try:
        serde.dumps_typed(value)
    except Exception as error:
        return error
    return None


def restored(serde: Any, value: Any) -> Any:
    """What comes back from storage, or the error that prevents it."""
    try:
        return serde.loads_typed(serde.dumps_typed(value))
    except Exception as error:
        return error


def survives_storage(serde: Any, value: Any) -> bool:
    return same(value, restored(serde, value), exact=True)


def as_served(graph: Any, index: Mapping[str, Any] | None, *, pickles: bool) -> Any:
    """A copy with the checkpointer and the store of a server, which may fall back to pickling."""
    served = copy.copy(graph)
    pickles &= "pickle_fallback" in inspect.signature(JsonPlusSerializer).parameters
    if not has_checkpointer(graph):
        serde = JsonPlusSerializer(pickle_fallback=True) if pickles else JsonPlusSerializer()
        served.checkpointer = MemorySaver(serde=serde)
    if graph.store is None:
        served.store = _indexed(index)
    return served


class WatchedStore(InMemoryStore):
    """Tells `on_use` of each operation: its kind, namespace, key and value, and a search's rest."""

    on_use: Callable[..., None] | None = None

    def batch(self, ops: Iterable[Op]) -> list[Any]:
        operations = list(ops)
        return self._told(operations, super().batch(operations))

    async def abatch(self, ops: Iterable[Op]) -> list[Any]:
        operations = list(ops)
        return self._told(operations, await super().abatch(operations))

    def _told(self, operations: list[Op], results: list[Any]) -> list[Any]:
        tell = self.on_use or (lambda *_: None)
        for operation, result in zip(operations, results, strict=True):
            match operation:
                case PutOp(namespace=namespace, key=key, value=value):
                    tell("delete" if value is None else "put", namespace, key, value, {})
                case GetOp(namespace=namespace, key=key):
                    tell("get", namespace, key, result and result.value, {})
                case SearchOp(namespace_prefix=namespace):
                    how = {name: part for name, part in operation._asdict().items() if part}
                    how.pop("namespace_prefix", None)
                    tell("search", namespace, None, [item.value for item in result], how)
        return results


def store_like(own: BaseStore | None) -> WatchedStore:
    """A store in memory. It starts with a copy of what `own` holds, if that is in memory too."""
    store = _indexed(getattr(own, "index_config", None))
    held = copy.deepcopy(dict(own._data)) if isinstance(own, InMemoryStore) else {}
    for item in (item for items in held.values() for item in items.values()):
        store.put(item.namespace, item.key, item.value)
    store._data.update(held)  # with their own times
    return store


def items_in(store: InMemoryStore) -> list[Any]:
    """All that it holds. A search would count as a use of it."""
    return [item for items in store._data.values() for item in items.values()]


def _indexed(index: Mapping[str, Any] | None) -> WatchedStore:
    """With an index, a search gives scores."""
    if not index:
        return WatchedStore()

    def embed(texts: Sequence[str]) -> list[list[float]]:
        return [[1.0, len(text) % 3] for text in texts]

    return WatchedStore(index={"dims": 2, "embed": embed, "fields": index.get("fields")})


@contextmanager
def diverted(own: BaseStore, stand_in: Any) -> Iterator[None]:
    """Send to `stand_in()` what nodes ask of `own` directly, not through their arguments."""

    def divert(name: str) -> Any:
        original = getattr(type(own), name)

        def method(store: BaseStore, operations: Any) -> Any:
            if store is own:
                return getattr(stand_in(), name)(operations)
            return original(store, operations)

        return mock.patch.object(type(own), name, method)

    with ExitStack() as patches:
        for name in ("batch", "abatch"):
            patches.enter_context(divert(name))
        yield
