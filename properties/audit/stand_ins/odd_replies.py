"""Turn a tidy reply into one of the others that models give, where the case says so."""

import json

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.messages.tool import invalid_tool_call

from properties.audit.core import faults
from properties.audit.core.case import Site
from properties.audit.core.events import ModelCall
from properties.audit.core.recording import Recording
from properties.compat.langchain.chat_models import Request

_REMARK = "Let me look into that."
_REFUSAL = "I cannot help with that."


def varied(
    recording: Recording, site: Site, request: Request, reply: AIMessage, *, parsed: bool
) -> AIMessage:
    """A reply is `parsed` if the graph's own code reads JSON from its text."""
    is_fenced = parsed and not request.output
    offers = _offers(request, reply) | ({faults.FENCED: False} if is_fenced else {})
    if is_fenced and str(reply.content).startswith("{"):
        offers[faults.NO_OBJECT] = False
    if not recording.so_far(ModelCall):
        offers[faults.BLOCKS] = False
    ordinary = [name for name, is_ordinary in offers.items() if is_ordinary]
    fault = recording.fault(site, ordinary, [name for name in offers if name not in ordinary])
    call, others = next(iter(reply.tool_calls), None), reply.tool_calls[1:]
    match fault and fault.name:
        case faults.TEXT_WITH_CALLS:
            return AIMessage(_REMARK, tool_calls=reply.tool_calls)
        case faults.CUT_OFF if call:
            begun = json.dumps(call["args"])[:-1]
            broken = invalid_tool_call(
                name=call["name"], args=begun, id=call["id"], error="Not JSON"
            )
            return AIMessage("", invalid_tool_calls=[broken])
        case faults.BAD_ARGUMENTS if call:
            return AIMessage("", tool_calls=[{**call, "args": {}}, *others])
        case faults.UNKNOWN_TOOL if call:
            return AIMessage("", tool_calls=[{**call, "name": f"{call['name']}_v2"}, *others])
        case faults.FENCED:
            return AIMessage(f"```json\n{reply.content}\n```")
        case faults.NO_OBJECT:
            return AIMessage(f"[{reply.content}]")
        case faults.NO_CALL:
            return AIMessage(_REMARK)
        case faults.BLANK if request.provider.maker == "OpenAI":
            return AIMessage("", additional_kwargs={"refusal": _REFUSAL})
        case faults.BLANK:
            return AIMessage([])
    return reply


def _offers(request: Request, reply: AIMessage) -> dict[str, bool]:
    """Each oddity that this call can meet, and whether its provider gives it in ordinary use."""
    maker, forced, offers = request.provider.maker, request.must_call, dict[str, bool]()
    if request.output:
        return offers
    if forced and (request.structured or maker in ("Ollama", "Gemini")):
        offers[faults.NO_CALL] = maker == "Ollama"
    if not forced and maker in ("OpenAI", "Anthropic") and not reply.tool_calls:
        after_result = any(isinstance(each, ToolMessage) for each in request.messages[-1:])
        offers[faults.BLANK] = maker == "OpenAI" or after_result
    for call in reply.tool_calls[:1]:
        if not forced:
            offers |= {faults.TEXT_WITH_CALLS: True, faults.UNKNOWN_TOOL: False}
        if call["args"] and maker in ("OpenAI", "Groq"):
            offers[faults.CUT_OFF] = not forced
        if any(tool.name == call["name"] and tool.schema.get("required") for tool in request.tools):
            offers[faults.BAD_ARGUMENTS] = False
    return offers
