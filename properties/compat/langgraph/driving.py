"""Start and resume a graph in the way that its version of LangGraph wants."""

import asyncio
import inspect
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from langgraph.pregel import Pregel
from langgraph.types import Command, Interrupt

from properties.compat.langgraph.trace import Call, Visit

TAKES_CONTEXT = "context" in inspect.signature(Pregel.invoke).parameters
# From 0.4 a pause has an id, under another name until 0.6.
_ID = "id" if hasattr(Interrupt(value=None), "id") else "interrupt_id"
RESUMES_BY_ID = hasattr(Interrupt(value=None), _ID)
USUAL_RECURSION_LIMIT: int = getattr(
    sys.modules.get("langgraph._internal._config"), "DEFAULT_RECURSION_LIMIT", 25
)
SERVER_SETTINGS = {"thread_id": "audit", "assistant_id": "audit", "graph_id": "audit"}
"""What a server puts in `configurable`. LangGraph makes `runtime.server_info` of them."""

_STREAM_MODES = ["values", "updates", "custom", "messages"]


def call_options(
    graph: Any, context: Any, configurable: Mapping[str, Any], recursion_limit: int
) -> dict[str, Any]:
    own = (graph.config or {}).get("configurable", {})
    config = {
        "recursion_limit": recursion_limit,
        "configurable": {"thread_id": "audit", **own, **configurable},
    }
    given = TAKES_CONTEXT and context is not None
    return {"config": config, **({"context": context} if given else {})}


def invoke(graph: Any, value: Any, options: dict[str, Any], loop: asyncio.Runner | None) -> Any:
    """The result of a start or a resume, less its pauses. With a `loop`, it is asynchronous."""
    options = {**options, "stream_mode": "values"}
    result = loop.run(graph.ainvoke(value, **options)) if loop else graph.invoke(value, **options)
    if isinstance(result, dict):
        return {key: item for key, item in result.items() if key != "__interrupt__"}
    return result


def stream(
    graph: Any, value: Any, options: dict[str, Any], loop: asyncio.Runner | None, events: list[Any]
) -> None:
    """Add to `events` all that a start or a resume can stream, as (namespace, mode, data)."""
    options = {**options, "stream_mode": _STREAM_MODES, "subgraphs": True}

    async def collect() -> None:
        async for event in graph.astream(value, **options):
            events.append(event)

    if loop:
        loop.run(collect())
    else:
        events.extend(graph.stream(value, **options))


def can_send(answer: Any) -> bool:
    """Whether a caller could resume with this: old versions take a false answer for none."""
    return RESUMES_BY_ID or bool(answer)


def id_of(pause: Any) -> str:
    """What a resume calls a pause, in the versions that resume by id."""
    return str(getattr(pause, _ID))


def resume_with(answers: Sequence[tuple[Call, Any, Any]]) -> Any:
    """The input that continues a run, from each open pause with its call and its answer."""
    if not answers:
        return None
    if RESUMES_BY_ID:
        return Command(resume={id_of(pause): answer for _, pause, answer in answers})
    if all(call.parent is None for call, _, _ in answers):
        return Command(resume={call.task: answer for call, _, answer in answers})
    return Command(resume=answers[0][2] or "no")


def resume_edited(graph: Any, options: dict[str, Any], update: dict[str, Any], visit: Visit) -> Any:
    """The input that continues from a breakpoint, once a person has changed the state."""
    last = visit.steps[-1].tasks[-1].node if visit.steps else None
    if visit.ending == "after" and any(router.source == last for router in visit.shape.routers):
        graph.update_state(options["config"], update, as_node=last)  # its router chooses again
        return None
    return Command(update=update)
