"""Tell a thread as a list of steps, each with its turn, its node, its kind and a few words."""

from collections.abc import Iterator
from typing import Any

from properties.audit.core.case import OTHER
from properties.audit.core.events import (
    Answer,
    Edit,
    Effect,
    Event,
    InjectedFault,
    ModelCall,
    StoreUse,
    ToolCall,
)
from properties.audit.core.faults import OTHER_THREAD
from properties.audit.core.history import History
from properties.audit.generate.json_form import to_json
from properties.audit.laws.wording import show
from properties.compat.langgraph.trace import Call
from properties.sameness import same

_MOST_STEPS = 400


def story(history: History, node: str | None = None) -> tuple[dict[str, Any], ...]:
    """With a `node` at fault, the steps that had no say in what it did are left out."""
    steps = [
        {"turn": number, "node": path, "kind": kind, "text": text}
        for number, turn in enumerate(history.turns)
        for path, kind, text in (
            *_other_threads(turn),
            *_steps(turn, _bystanders(turn, node if turn is history else None)),
        )
    ]
    ends = _MOST_STEPS // 2
    return tuple(steps if len(steps) <= _MOST_STEPS else steps[:ends] + steps[-ends:])


def _other_threads(history: History) -> Iterator[tuple[str, str, str]]:
    """Those that ran straight before this turn, each with what it put in the store."""
    for other in history.others[len(history.earlier.others) if history.earlier else 0 :]:
        is_another = not same(other.context, history.context)
        user = f" with the context {show(to_json(other.context))}" if is_another else ""
        puts = [use for use in other.of(StoreUse) if use.operation == "put"][:1]
        left = "".join(f", which put {show(use.value)} under {use.namespace}" for use in puts)
        yield "", "earlier run", f"{show(to_json(other.start.input))}{user}{left}"


def _bystanders(history: History, node: str | None) -> set[Call | None]:
    """The calls that ran beside the node or after it. Within a subgraph, its outer node counts."""
    own = [call.lineage[-1] for call in history.trace.calls if call.path == node]
    if not own:
        return set()
    steps, last = {call.step for call in own}, max(call.step for call in own)
    outer = ((call, call.lineage[-1]) for call in history.trace.calls)
    return {
        call
        for call, top in outer
        if top.step > last or (top.step in steps and top.node != own[0].node)
    }


def _steps(history: History, left_out: set[Call | None]) -> Iterator[tuple[str, str, str]]:
    yield "", "input", show(to_json(history.start.input))
    timed = [
        (place + 0.5, (call.path, "node", ""))
        for place, call in enumerate(history.trace.calls)
        if not call.router
    ]
    for moment, event in zip(history.moments, history.events, strict=True):
        matters = event.call not in left_out or isinstance(event, InjectedFault | Answer | Effect)
        if matters and (told := _told(event, history)):
            timed.append((moment, (event.node, *told)))
    yield from (step for _, step in sorted(timed, key=lambda step: step[0]))


def _told(event: Event, history: History) -> tuple[str, str] | None:
    match event:
        case ModelCall(reply=reply):
            calls = [*reply.tool_calls, *reply.invalid_tool_calls]
            called = ", ".join(f"{each['name']} with {show(each['args'])}" for each in calls)
            return "model", f"calls {called}" if calls else f"replies {show(reply.content)}"
        case ToolCall(error=None):
            return "tool", f"{event.name} gives {show(to_json(event.result))}"
        case ToolCall():
            return "tool", f"{event.name} raises {event.error}"
        case Effect() if event.name in history.options.effects:
            return "effect", f"{event.name} with {show(to_json(event.arguments))}"
        case Answer():
            return "answer", show(to_json(event.value))
        case Edit() if event.update:
            return "edit", show(to_json(event.update))
        case InjectedFault(name=name) if name in OTHER_THREAD:
            return "mishap", f"{name}, on {show(to_json(history.case.start_of(OTHER).input))}"
        case InjectedFault():
            return "mishap", ", ".join(filter(None, [event.name, event.detail]))
    return None
