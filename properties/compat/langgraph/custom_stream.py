"""See what a node writes to the custom stream, although nobody streams the run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.runnables import RunnableConfig

_RUNTIME = "__pregel_runtime"
_WRITER = "__pregel_stream_writer"  # before LangGraph 0.6


@dataclass(frozen=True)
class _Writer:
    listener: Callable[[Any], None]
    original: Callable[[Any], None] | None

    def __call__(self, chunk: Any) -> None:
        self.listener(chunk)
        if self.original:
            self.original(chunk)


def listen(config: RunnableConfig, listener: Callable[[Any], None]) -> None:
    """Change a task's config in place. A subgraph's tasks may have inherited the change."""
    settings = config["configurable"]
    runtime = settings.get(_RUNTIME)
    writer = runtime.stream_writer if runtime else settings.get(_WRITER)
    if isinstance(writer, _Writer):
        return
    if runtime:
        settings[_RUNTIME] = replace(runtime, stream_writer=_Writer(listener, writer))
    else:
        settings[_WRITER] = _Writer(listener, writer)
