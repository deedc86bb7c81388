"""Stand in for every LangChain chat model.

A reply is chosen first, from the messages as the graph gave them. The model's own client then
gets it on the wire. Where that client cannot run, the reply is handed over as it is.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import ChatResult

from properties.audit.core import faults
from properties.audit.core.events import Refusal
from properties.audit.core.run import Run
from properties.audit.core.trouble import own_work
from properties.audit.generate.validators import forget_classes
from properties.audit.stand_ins import models, protocols, wire
from properties.compat.langchain import imitation
from properties.compat.langchain.chat_models import ChatCall, Output, models_handled_by
from properties.compat.langchain.tracing import without_tracing

_WORDS = "Hello"
_LONGEST_REASON = 200


@contextmanager
def installed(run: Run) -> Iterator[None]:
    forget_classes()
    with (
        without_tracing(),
        wire.installed(),
        models_handled_by(partial(_handle, run)),
    ):
        yield


def _handle(run: Run, call: ChatCall) -> Output:
    request = own_work(call.request)()
    has_client = request.provider.speaks_plain_http and call.has_sync_twin
    asked = models.answer(run, request, partial(_error, call if has_client else None))
    recording, reply = run.recording, asked.reply
    if recording.plain:
        return call.imitate(reply)
    # Only the client's own parser reads the content of structured output.
    wants_blocks = bool(recording.lasting(faults.BLOCKS)) and not request.structured
    if has_client:
        exchange = wire.exchanged(call, reply)
        if exchange.requests and exchange.output:
            messages = _messages(exchange.output)
            if not wants_blocks or any(isinstance(message.content, list) for message in messages):
                _keep_ids_steady(messages, reply)
                return exchange.output
        elif exchange.error and not (exchange.requests or wants_blocks):
            asked.refusal = _refusal(call, exchange.error)
    if request.provider.maker == "Bedrock" and reply.tool_calls and not request.structured:
        wants_blocks = True
    return call.imitate(imitation.in_blocks(reply) if wants_blocks else reply)


def _error(call: ChatCall | None, fault: str) -> Exception:
    """What the client raises once its retries are spent."""
    exchange = call and wire.exchanged(_greeting(call, {}), fault)
    if exchange and exchange.requests and exchange.error:
        return exchange.error
    if fault == faults.TIMEOUT:
        return TimeoutError("Request timed out.")
    if fault == faults.OUTAGE:
        return ConnectionError("Error code: 503 - The service is unavailable.")
    return ConnectionError("Error code: 429 - Rate limit reached. Please try again later.")


def _refusal(call: ChatCall, error: Exception) -> Refusal | None:
    """Vary a call that was not sent, to see why. None if the client can send nothing here."""
    if not _is_sent(_greeting(call, {})):
        return None
    if _is_sent(_greeting(call, call.options)):
        worded = [message.model_copy(update={"content": _WORDS}) for message in call.messages]
        is_certain = not _is_sent(replace(call, messages=worded))
        if not is_certain and any(m.type == "human" and not m.content for m in call.messages):
            return None  # an empty text may be a generated input's
    else:
        names_alone = wire.exchanged(_greeting(call, dict.fromkeys(call.options)), None)
        is_certain = repr(names_alone.error) == repr(error)
    reason = " ".join(str(error).split())[:_LONGEST_REASON]
    return Refusal(f"{type(error).__name__}: {reason}", is_certain)


def _greeting(call: ChatCall, options: dict[str, Any]) -> ChatCall:
    return replace(call, messages=[HumanMessage(_WORDS)], options=options)


def _is_sent(call: ChatCall) -> bool:
    return wire.exchanged(call, None).requests > 0


def _messages(output: Output) -> list[BaseMessage]:
    generations = output.generations if isinstance(output, ChatResult) else output
    return [generation.message for generation in generations]


def _keep_ids_steady(messages: list[BaseMessage], reply: AIMessage) -> None:
    """Some clients give tool calls random ids, and some name a message after its reply."""
    ours = [call["id"] for call in (*reply.tool_calls, *reply.invalid_tool_calls)]
    renamed, unused = dict(zip(ours, ours, strict=True)), iter(ours)
    for message in messages:
        if message.id and message.id.endswith(protocols.ID):
            message.id = None
        for part in ("tool_calls", "tool_call_chunks"):
            for call in getattr(message, part, ()):
                if call["id"] and call["id"] not in renamed:
                    renamed[call["id"]] = next(unused, call["id"])
                call["id"] = renamed.get(call["id"])
