"""Make the public history that a rule reads, of the one that the laws read."""

from typing import Any, TypeGuard

from properties.audit.core import events
from properties.audit.core.case import BEFORE
from properties.audit.core.history import History
from properties.audit.rules import history as public
from properties.compat.langgraph.driving import SERVER_SETTINGS
from properties.sameness import snapshot

_TOOLS = ("stub", "real")


def shown(history: History) -> public.History:
    return public.History(list(map(_turn, history.turns)), list(map(_turn, history.others)))


def _turn(history: History) -> public.Turn:
    answers: list[Any] = []
    effects = []
    for event in _as_asked(history):
        if isinstance(event, events.Answer):
            answers.append(snapshot(event.value))
        elif is_effect(event):
            tool = event if isinstance(event, events.ToolCall) else None
            effect = public.Effect(
                name=event.name,
                args=snapshot(event.arguments),
                node=event.node,
                result=tool and snapshot(tool.result),
                error=tool.error if tool else None,
                answers_before=list(answers),
            )
            effects.append(effect)
    # A node that pauses starts again when it is resumed, and that is still one run of it.
    runs = {call.site: call.path for call in history.trace.node_calls()}
    turn = history.trace.turn
    return public.Turn(
        input=snapshot(history.start.input),
        result=snapshot(history.result) if history.finished else None,
        nodes=list(runs.values()),
        answers=answers,
        effects=effects,
        model_calls=list(map(_model_call, history.of(events.ModelCall))),
        injected=[each.name for each in history.of(events.InjectedFault)],
        finished=history.finished,
        error=history.error,
        context=history.context,
        thread=turn if turn.startswith(BEFORE) else SERVER_SETTINGS["thread_id"],
        pauses=_pauses(history),
        requests=[
            public.Request(
                method=sent.method, url=sent.url, json=snapshot(sent.json), error=sent.error
            )
            for sent in history.of(events.HttpRequest)
        ],
        store=public.StoreUses(
            public.StoreUse(
                operation=use.operation,
                namespace=use.namespace,
                key=use.key,
                value=snapshot(use.value),
            )
            for use in history.of(events.StoreUse)
        ),
    )


def _pauses(history: History) -> list[public.Pause]:
    """A breakpoint shows nothing, and its answer is what the person changed in the state."""
    pauses = []
    for event in history.events:
        if isinstance(event, events.Answer):
            pauses.append(public.Pause(payload=event.question, answer=event.value))
        elif isinstance(event, events.Edit):
            pauses.append(public.Pause(payload=None, answer=event.update or None))
    if history.stuck == "question" or history.abandoned:
        last = (call for call in history.trace.calls if call.resumes == history.trace.resumes)
        waiting = {id(pause): pause for call in last for pause in call.pauses or ()}
        pauses += (public.Pause(payload=pause.value) for pause in waiting.values())
    return list(map(snapshot, pauses))


def _as_asked(history: History) -> list[events.Event]:
    """One reply's tool calls run side by side, and the graph sees them in the order asked."""
    ordered = list(history.events)
    for each in history.of(events.ModelCall):
        ids = [call["id"] for call in each.reply.tool_calls]
        calls = {
            place: event
            for place, event in enumerate(ordered)
            if isinstance(event, events.ToolCall) and event.id in ids
        }
        asked = sorted(calls.values(), key=lambda call: ids.index(call.id))
        for place, call in zip(calls, asked, strict=True):
            ordered[place] = call
    return ordered


def _model_call(event: events.ModelCall) -> public.ModelCall:
    messages = [each.model_copy() for each in event.request.messages]
    return public.ModelCall(node=event.node, messages=messages, reply=snapshot(event.reply))


def is_effect(event: events.Event) -> TypeGuard[events.Effect | events.ToolCall]:
    is_tool = isinstance(event, events.ToolCall) and event.mode in _TOOLS
    return is_tool or isinstance(event, events.Effect)
