"""Stand in for a graph on another server, which a `RemoteGraph` calls."""

import contextlib
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import AIMessage, convert_to_messages

from properties.audit.core.run import Run
from properties.audit.generate.parts import digest
from properties.audit.generate.uses import UNKNOWN
from properties.audit.stand_ins import failures, services
from properties.audit.stand_ins.patching import method_replaced, once_imported


def installed(run: Run) -> contextlib.AbstractContextManager[None]:
    def invoke(original: Any, _: Any, input: Any, *args: Any, **options: Any) -> Any:
        return _final_state(run, f"{original.__module__}.{original.__qualname__}", input)

    async def ainvoke(*args: Any, **options: Any) -> Any:
        return invoke(*args, **options)

    @contextlib.contextmanager
    def patch(module: Any) -> Iterator[None]:
        with (
            method_replaced(run.process, module.RemoteGraph, "invoke", invoke),
            method_replaced(run.process, module.RemoteGraph, "ainvoke", ainvoke),
        ):
            yield

    return once_imported({"langgraph.pregel.remote": patch})


def _final_state(run: Run, name: str, given: Any) -> Any:
    """It has the keys that the code reads, and a conversation gains one reply."""
    failures.of_service(run, name)
    state = services.answer(run, name, {}, Any, lambda _: {})
    messages = given.get("messages") if isinstance(given, dict) else None
    if isinstance(messages, list) and isinstance(state, dict):
        said = [*convert_to_messages(messages), AIMessage(UNKNOWN, id=_reply_id(run))]
        # The server sends messages as JSON.
        state["messages"] = [message.model_dump() for message in said]
    return state


def _reply_id(run: Run) -> str:
    return f"remote-{digest(run.recording.next_site('remote reply')):x}"
