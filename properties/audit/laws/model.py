"""`survives-model`: no node or tool crashes on a reply that is valid for its schema."""

import sqlite3
from collections.abc import Iterator

from langchain_core.exceptions import OutputParserException
from pydantic import ValidationError

from properties.audit import source
from properties.audit.core import faults
from properties.audit.core.case import Case
from properties.audit.core.events import Answer, InjectedFault, ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Seen, Violation, law
from properties.audit.core.observations import VARIABLE
from properties.audit.core.runner import Rerun
from properties.audit.laws.completion import lost_routes
from properties.audit.laws.crashes import (
    about_crash,
    is_refusal_of_a_tool,
    lacks_attribute,
)
from properties.audit.laws.tool_arguments import uninjected_arguments
from properties.audit.laws.wording import capital, describe
from properties.compat.langgraph.error_texts import refuses_open_calls
from properties.compat.langgraph.shape import SETTING_HOLDERS
from properties.compat.langgraph.supersteps import is_endless, is_invalid_update
from properties.sameness import fields

_SURVIVORS = 4
_FRESH_REPLIES = 8
_HINTS = {
    faults.BLOCKS: "Read a reply's `.text`, since its `.content` may be a list.",
    faults.FENCED: "Use structured output, or a JsonOutputParser, which takes a fence off.",
    faults.NO_OBJECT: "Use structured output, or check that what was parsed is a dict.",
    faults.CUT_OFF: "A reply may have `invalid_tool_calls`, and then no `tool_calls`.",
}


def _model_is_to_blame(found: Violation, history: History, rerun: Rerun, seen: Seen) -> bool:
    """Swap replies with the cases that got past the same node, or draw new ones, to find out."""
    call, case = history.crashed, history.case
    assert call is not None
    if history.of(InjectedFault) or call.title in rerun(plain=True, detailed=False).got_past:
        return True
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
    is_misnamed = isinstance(history.error, NameError | ImportError) or lacks_attribute(
        history.error
    )
    if is_misnamed or "not callable" in str(history.error):
        return False
    other_causes = (
        survivors or history.of(Answer) or history.service_calls or _wants_setting(history)
    )
    return used_reply and not other_causes


def without_model(seen: Seen) -> str | None:
    called = any(history.of(ModelCall) for history in seen.histories)
    return None if called else "No chat model was called."


@law(
    "survives-model",
    "warning",
    "Check the reply before using it, or narrow its schema so that it cannot be given.",
    confirm=_model_is_to_blame,
    skip_reason=without_model,
    faults=faults.ODD_REPLIES | {faults.NEVER_STOPS},
)
def survives_model(history: History, _: Rerun) -> Iterator[Violation]:
    if history.undecided:
        return
    yield from (route for route, said_by_model in lost_routes(history) if said_by_model)
    error, call = history.error, history.crashed
    ordinary = not (is_endless(error) or is_invalid_update(error))
    answered = (each.call for each in history.of(Answer) if each.guessed or each.is_edit)
    ordinary &= not any(call and each and each.place == call.place for each in answered)
    ordinary &= not is_refusal_of_a_tool(history)
    odd = [each.name for each in history.faults]
    odd.sort(key=faults.ODD_REPLIES.__contains__)  # one that never stops only leads there
    # A client's parser that refuses a reply has failed, as its model may.
    ordinary &= not (odd and _is_refused_by_client(history))
    if error and call and ordinary and history.of(ModelCall) and (odd or not history.after_stub):
        reply = odd[-1] if odd else "a valid reply of the model"
        last = history.of(ModelCall)[-1]
        is_free = not (last.request.output or last.reply.tool_calls)
        in_tool = any(tool.raised is error for tool in history.of(ToolCall))
        yield Violation(
            about=about_crash(history),
            message=f"{capital(call.title)} crashed on {reply}: {describe(error)}",
            location=history.location,
            node=call.path,
            hint=_HINTS.get(reply, ""),
            tentative=True,
            # Code that checks an odd reply or free text, and raises, has chosen to fail on it.
            hardening=(bool(odd or is_free) and history.is_deliberate)
            or (in_tool and _is_unparsed(error))
            or None,
            follows=(Cause("wired", call.path),) * any(uninjected_arguments(history)),
            demoted=history.after_stub and not isinstance(history.conversation[-1], ModelCall),
        )
    for tool in () if error else history.of(ToolCall):
        if tool.error and tool.mode == "real" and not history.faults:
            yield Violation(
                about=("tool", tool.name),
                message=f"The tool {tool.name!r} raised {tool.error}. The graph went on.",
                location="",
                node=tool.node,
                hint="If the model should not send such arguments, narrow the tool's schema.",
                demoted=True,
            )


def _is_unparsed(error: BaseException) -> bool:
    """A tool may take text in a form that only its description gives, such as a date or a sum."""
    is_evaluated = type(error) is NameError and not source.is_raised_here(error)
    return is_evaluated or isinstance(error, ValueError | SyntaxError | OSError | sqlite3.Error)


def _is_refused_by_client(history: History) -> bool:
    structured = any(each.request.structured for each in history.of(ModelCall)[-1:])
    unparsed = isinstance(history.error, OutputParserException | ValidationError)
    return (structured and unparsed) or refuses_open_calls(history.error)


def _wants_setting(history: History) -> bool:
    """Whether the line that failed read a setting, the context or an environment variable."""
    line = source.number_at(history.location)
    read = {e.key for e in history.reads if e.call is history.crashed and e.probe.line == line}
    settings = {*SETTING_HOLDERS, *history.unset_settings, *(fields(history.context) or ())}
    is_variable = any(key.startswith(VARIABLE) for key in read)
    return is_variable or not read.isdisjoint(settings) or isinstance(history.error, OSError)
