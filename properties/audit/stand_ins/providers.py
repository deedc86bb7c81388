"""Answer the models' own web APIs, for their SDKs and for code that posts to them itself.

The reply is the one that a LangChain model would get, in the provider's form.
"""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from properties.audit.core.run import Run
from properties.audit.core.trouble import own_work
from properties.audit.stand_ins import models, wire
from properties.audit.stand_ins.protocols import Json, Reply, api_at, embeddings
from properties.compat.langchain.chat_models import Request, read_request


def reply(run: Run, path: str, body: Any) -> Reply | None:
    """None unless both the path and the body are those of a call of a model."""
    wire.leave_if_open()
    if not isinstance(body, Mapping):
        return None
    if path.endswith(("/embeddings", "/api/embed")) and "model" in body:
        # A real index can only be searched with real vectors.
        return None if run.options.allow_network else embeddings(body)
    api = api_at(path)
    if not (api and api.prompt in body and ("model" in body or ":" in path)):
        return None
    return api.answer(models.answer(run, _request(body, api.prompt)).reply, path, body)


@own_work
def _request(body: Mapping[str, Any], prompt: str) -> Request:
    return read_request(_messages(body, prompt), _options(body))


def _messages(body: Mapping[str, Any], prompt: str) -> list[BaseMessage]:
    """Just their words, which is all that a reply goes by."""
    told = _words([body.get(key) for key in ("system", "instructions", "systemInstruction")])
    turns = body[prompt] if isinstance(body[prompt], list) else [body[prompt]]
    asked = (each for each in turns if _role(each) not in ("assistant", "model", "tool"))
    return [*[SystemMessage(told)] * bool(told), *(HumanMessage(_words(each)) for each in asked)]


def _role(turn: Any) -> Any:
    return turn.get("role") if isinstance(turn, Mapping) else None


def _words(part: Any) -> str:
    if isinstance(part, Mapping):
        return _words([part.get(key) for key in ("content", "parts", "text")])
    if isinstance(part, list):
        return " ".join(filter(None, map(_words, part)))
    return part if isinstance(part, str) else ""


def _options(body: Mapping[str, Any]) -> Json:
    """Gemini's names and OpenAI's older ones, as the other providers have them."""
    if "functions" in body:
        older = {"tools": body["functions"], "tool_choice": body.get("function_call")}
        return {**body, **older, "parallel_tool_calls": False}
    config = body.get("generationConfig") or {}
    schema = config.get("responseJsonSchema") or config.get("responseSchema")
    json_mode = "json" if config.get("responseMimeType") == "application/json" else None
    declared = [d for tool in body.get("tools") or () for d in tool.get("functionDeclarations", ())]
    gemini = {"response_schema": schema, "format": json_mode, "tools": declared}
    return {**body, **{key: _lower_types(value) for key, value in gemini.items() if value}}


def _lower_types(part: Any) -> Any:
    if isinstance(part, dict):
        named = {k: v.lower() for k, v in part.items() if k == "type" and isinstance(v, str)}
        return {key: _lower_types(value) for key, value in part.items()} | named
    return [_lower_types(each) for each in part] if isinstance(part, list) else part
