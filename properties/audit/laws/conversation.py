"""`valid-history`: each prompt is one that the model's provider takes."""

from collections.abc import Iterator, Sequence

from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage, ToolMessage

from properties.audit import source
from properties.audit.core import faults
from properties.audit.core.events import Answer, ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Seen, Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.generate.conversation import conversation_key
from properties.audit.generate.json_form import to_json
from properties.audit.laws import places
from properties.audit.laws.model import without_model
from properties.compat.langgraph.error_texts import refuses_open_calls
from properties.compat.langgraph.trace import Call
from properties.safe_values import safe_repr

_OPEN, _BROKEN, _ORPHAN, _TWICE = "open", "broken", "orphan", "twice"
_FLAWS = {
    _OPEN: "a call of {} with no result straight after it",
    _BROKEN: "a cut-off call of {} with no result straight after it",
    _ORPHAN: "a result of {} with no call before it",
    _TWICE: "two results for one call of {}",
}
_HINTS = {
    _ORPHAN: "Cut a conversation only before a person's message, so that a call and its results "
    "stay together.",
    _TWICE: "Answer each tool call once.",
}
_WITNESSES = 3
_AFTERMATH = "Before calling the model, give each call that was left open a ToolMessage."


@law(
    "valid-history",
    "fault",
    "A reply can hold several tool calls. Answer each one with a ToolMessage, also when it is "
    "rejected.",
    confirm=lambda found, history, rerun, seen: _is_empty_by_itself(history, seen),
    skip_reason=without_model,
    faults=faults.ORDINARY | faults.ABANDONED | {faults.NEVER_STOPS},
)
def valid_history(history: History, _: Rerun) -> Iterator[Violation]:
    if history.crashed and refuses_open_calls(history.error):
        yield _violation(history, history.crashed, _OPEN, "a tool")
    for asked in history.of(ModelCall):
        for flaw, id, tool in _flaws(asked.request.messages):
            # What came with the input is not the graph's doing.
            if asked.call and not (id and any(id in repr(t.start.input) for t in history.turns)):
                lenient = flaw == _ORPHAN and asked.request.provider.maker == "Ollama"
                yield _violation(history, asked.call, flaw, repr(tool), lenient=lenient)
                return
        if asked.call and any(isinstance(each, RemoveMessage) for each in asked.request.messages):
            yield Violation(
                about=("marker", asked.node),
                message=f"Node {asked.node!r} sent the model a RemoveMessage, which no client "
                "takes. It was stored as if it were a message.",
                location=places.around(asked.call),
                node=asked.node,
                hint="Give the conversation's key the reducer add_messages, which acts on it.",
            )
            return
        provider = asked.request.provider
        if asked.call and (objection := provider.objection(asked.request.messages)):
            yield Violation(
                about=("refused", asked.node),
                message=f"Node {asked.node!r} sent a prompt that {provider.maker} refuses: "
                f"{objection}.",
                location=places.around(asked.call),
                node=asked.node,
                hint="Put system messages first, end with a person's message or a tool's result, "
                "and keep names to letters, digits, `-` and `_`.",
            )
            return
        if asked.call and (refusal := asked.refusal):
            yield Violation(
                about=("refused" if refusal.is_certain else "refused value", asked.node),
                message=f"Node {asked.node!r} made a call that {provider.maker}'s client refuses: "
                f"{refusal.reason}",
                location=places.around(asked.call),
                node=asked.node,
                hint="Put system messages first, end with a person's message or a tool's result, "
                "and pass only content and options that this client takes.",
                demoted=not refusal.is_certain,
            )
    for asked in _empty_prompts(history)[:1]:
        yield Violation(
            about=("empty", asked.node),
            message=f"Node {asked.node!r} sent the model an empty message of the user's, which "
            f"{asked.request.provider.maker} refuses.",
            location=places.around(asked.call),
            node=asked.node,
            hint="Leave the message out when it has no text.",
            tentative=True,
        )


def _empty_prompts(history: History) -> list[ModelCall]:
    """An empty text in the input, or in a made-up answer, is not the graph's doing."""
    calls = [each for each in history.of(ModelCall) if each.call]
    empty = [
        each for each in calls if each.request.provider.refuses_as_empty(each.request.messages)
    ]
    given = (value for turn in (history.turns if empty else ()) for value in _supplied(turn))
    return [] if any("''" in safe_repr(to_json(value)) for value in given) else empty


def _supplied(turn: History) -> list[object]:
    """The values that the audit made up with no schema's word on whether they may be empty."""
    replies = [each.reply.content for each in turn.of(ModelCall) if each.guessed]
    results = [each.result for each in turn.guessed if isinstance(each, ToolCall)]
    answers = [each.value for each in turn.of(Answer)]
    return [turn.start.input, turn.start.context, *replies, *results, *answers]


def _is_empty_by_itself(history: History, seen: Seen) -> bool:
    """Whether it is empty whatever the input and the replies are."""
    site = _empty_prompts(history)[0].site
    alike = [asked for each in seen.histories for asked in each.of(ModelCall) if asked.site == site]
    refused = (each.request.provider.refuses_as_empty(each.request.messages) for each in alike)
    return len(alike) >= _WITNESSES and all(refused)


def _flaws(prompt: Sequence[BaseMessage]) -> Iterator[tuple[str, str, str]]:
    """Each flaw, with the id of its call and the name of its tool."""
    waiting: dict[str, tuple[str, str, str]] = {}
    asked: dict[str, str] = {}
    for message in prompt:
        results = [message.tool_call_id] if isinstance(message, ToolMessage) else []
        # Anthropic's own form: results as blocks of the user's next message.
        blocks = [each for each in message.content if isinstance(each, dict)]
        for id in results or [each["tool_use_id"] for each in blocks if _is_result(each)]:
            if not waiting.pop(id, None):
                yield _TWICE if id in asked else _ORPHAN, id, asked.get(id) or message.name or "?"
        if not results:
            yield from waiting.values()
            waiting = {flaw[1]: flaw for flaw in _calls(message)}
            asked = {id: tool for _, id, tool in waiting.values()}
    yield from waiting.values()


def _is_result(block: dict[str, object]) -> bool:
    return block.get("type") == "tool_result" and "tool_use_id" in block


def _calls(message: BaseMessage) -> Iterator[tuple[str, str, str]]:
    if isinstance(message, AIMessage):
        yield from ((_OPEN, c["id"] or "", c["name"]) for c in message.tool_calls)
        yield from ((_BROKEN, c["id"] or "", c["name"] or "") for c in message.invalid_tool_calls)


def _violation(
    history: History, call: Call, flaw: str, tool: str, *, lenient: bool = False
) -> Violation:
    unfinished = any(not turn.finished for turn in history.turns[:-1])
    aftermath = flaw == _BROKEN or (flaw == _OPEN and unfinished)
    culprit = call if aftermath else _culprit(history, flaw) or call
    when = "After a turn that did not finish, node" if unfinished and aftermath else "Node"
    return Violation(
        about=("prompt", *(["aftermath"] if aftermath else [flaw, call.path])),
        message=f"{when} {call.path!r} sent the model {_FLAWS[flaw].format(tool)}. Providers "
        "refuse such a conversation.",
        location=places.of_call(culprit, flaw == _OPEN and "tool_calls") or places.around(culprit),
        node=culprit.path,
        hint=_AFTERMATH if aftermath else _HINTS.get(flaw, ""),
        hardening=aftermath or lenient or None,
        follows=(Cause("no-echo", key=conversation_key(history.graph)), Cause("replay")),
    )


def _culprit(history: History, flaw: str) -> Call | None:
    """The user's node that last removed messages, or that answers tool calls."""
    sign = "RemoveMessage" if flaw == _ORPHAN else "tool_call_id"
    own = (call for call in history.calls_in_thread[::-1] if source.user_functions(call.runnable))
    return next((call for call in own if sign in repr(call.updates)), None)
