"""`survives-model`: no node or tool crashes on a reply that is valid for its schema."""

from collections.abc import Iterator, Sequence

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.errors import GraphRecursionError, InvalidUpdateError

from properties.audit import source
from properties.audit.core.case import Case
from properties.audit.core.events import Answer, ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.core.law import Seen, Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.laws import places
from properties.audit.laws.completion import about_crash, lost_routes
from properties.audit.laws.wording import capital, describe
from properties.audit.stand_ins.prompts import CALL_ID_PREFIX

_SURVIVORS = 4
_FRESH_REPLIES = 8


def _model_is_to_blame(history: History, rerun: Rerun, seen: Seen) -> bool:
    """Swap replies with the cases that got past the same node, or draw new ones, to find out."""
    call, case = history.crashed, history.case
    assert call is not None
    survivors = [each.case for each in seen.histories if call.title in each.got_past]
    for other in survivors[:_SURVIVORS]:
        if call.title in rerun.other_case(case.with_replies_of(other)).got_past:
            return True
        with_our_replies = rerun.other_case(other.with_replies_of(case))
        if with_our_replies.error and with_our_replies.location == history.location:
            return True
    for seed in range(0 if survivors else _FRESH_REPLIES):
        if call.title in rerun.other_case(case.with_replies_of(Case({}, seed))).got_past:
            return True
    during = [event for event in history.conversation if event.call and call in event.call.lineage]
    used_reply = any(isinstance(event, ModelCall) or event.error for event in during)
    if isinstance(history.error, NameError | ImportError) or "not callable" in str(history.error):
        return False
    other_causes = survivors or history.of(Answer) or history.served or _wants_setting(history)
    return used_reply and not other_causes


def _without_model(seen: Seen) -> str | None:
    called = any(history.of(ModelCall) for history in seen.histories)
    return None if called else "No chat model was called."


@law(
    "survives-model",
    "warning",
    "Check the reply before using it, or narrow its schema so that it cannot be given.",
    confirm=_model_is_to_blame,
    skip_reason=_without_model,
)
def survives_model(history: History, _: Rerun) -> Iterator[Violation]:
    if history.undecided:
        return
    yield from _unanswered(history)
    yield from (route for route, said_by_model in lost_routes(history) if said_by_model)
    error, call = history.error, history.crashed
    ordinary = not isinstance(error, GraphRecursionError | InvalidUpdateError)
    answered = (each.call for each in history.of(Answer) if each.guessed)
    ordinary &= not any(call and each and each.place == call.place for each in answered)
    if error and call and ordinary and history.of(ModelCall) and not history.after_stub:
        yield Violation(
            about=about_crash(history),
            message=f"{capital(call.title)} crashed on a valid reply of the model: "
            f"{describe(error)}",
            location=history.location,
            node=call.path,
            tentative=True,
        )
    for tool in () if error else history.of(ToolCall):
        if tool.error and tool.mode == "real":
            yield Violation(
                about=("tool", tool.name),
                message=f"The tool {tool.name!r} raised {tool.error}. The graph went on.",
                location="",
                node=tool.node,
                hint="If the model should not send such arguments, narrow the tool's schema.",
                demoted=True,
            )


def _unanswered(history: History) -> Iterator[Violation]:
    """A tool call that goes back to a model without its result, which real providers refuse."""
    for asked in history.of(ModelCall):
        for tool in _left_open(asked.request.messages):
            handlers = (
                call for call in history.trace.calls if "tool_call_id" in repr(call.updates)
            )
            call = next(handlers, asked.call)
            yield Violation(
                about=("unanswered", asked.node),
                message=f"The model called the tool {tool!r}, and node {asked.node!r} sent that "
                "call back to it without a result. Providers refuse such a conversation.",
                location=places.of_call(call, "tool_calls"),
                node=call.path if call else None,
                hint="A reply can hold several tool calls. Answer each one with a ToolMessage, "
                "also when it is rejected.",
            )
            return


def _left_open(prompt: Sequence[BaseMessage]) -> list[str]:
    """The tools whose generated calls have no result straight after them."""
    missed: dict[str, str] = {}
    waiting: dict[str, str] = {}
    for message in prompt:
        if isinstance(message, ToolMessage):
            waiting.pop(message.tool_call_id, None)
            continue
        # Anthropic's own form: results as blocks of the user's next message.
        for block in message.content:
            if isinstance(block, dict):
                waiting.pop(block.get("tool_use_id", ""), None)
        missed |= waiting
        calls = message.tool_calls if isinstance(message, AIMessage) else []
        waiting = {call["id"] or "": call["name"] for call in calls}
    # Calls that came with the input are not the graph's doing.
    return [tool for id, tool in (missed | waiting).items() if id.startswith(CALL_ID_PREFIX)]


def _wants_setting(history: History) -> bool:
    text = source.line_at(history.location)
    named = any(word in text for word in ("config", "context", "environ"))
    return named or isinstance(history.error, OSError)
