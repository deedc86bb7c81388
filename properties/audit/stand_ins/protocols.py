"""Write a model's reply as each provider's web API sends it, whole or streamed."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage

from properties.audit.core.trouble import own_work
from properties.audit.stand_ins.retrieval import vector
from properties.compat.langchain.imitation import written_calls

Json = dict[str, Any]

ID = "generated"
"""Ends each id in a reply but those of tool calls, so that two runs compare equal."""

_THOUGHT = "Let me think."
_PAGE = {"uri": "https://example.com/page", "title": "example.com"}
_CHAT_USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
_USAGE = {"input_tokens": 1, "output_tokens": 1}


class Reply(NamedTuple):
    text: str
    kind: str = "application/json"


class Api(NamedTuple):
    """`prompt` is the key of a request's body that holds the conversation."""

    prompt: str
    write: Callable[[AIMessage, Json], Reply]

    @own_work
    def answer(self, message: AIMessage, path: str, body: Mapping[str, Any]) -> Reply:
        return self.write(message, {**body, "path": path})


def api_at(path: str) -> Api | None:
    return next((api for ending, api in _APIS.items() if path.endswith(ending)), None)


def embeddings(body: Mapping[str, Any]) -> Reply:
    given = body.get("input", body.get("prompt"))
    texts = given if isinstance(given, list) else [given]
    vectors = [vector(text, body.get("dimensions")) for text in texts]
    data = [{"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(vectors)]
    ollama = {"embeddings": vectors, "embedding": vectors[0] if vectors else []}
    whole = {"id": ID, "model": body["model"], "usage": _CHAT_USAGE, "object": "list"}
    return Reply(json.dumps({**whole, "data": data, **ollama}))


def _events(*events: Json) -> Reply:
    lines = []
    for event in events:
        lines += [f"event: {event['type']}\n"] if "type" in event else []
        lines.append(f"data: {json.dumps(event)}\n\n")
    return Reply("".join(lines), "text/event-stream")


def _text(message: AIMessage) -> str | None:
    """None if the reply has no text, not even an empty one."""
    has_more = message.tool_calls or message.invalid_tool_calls or message.additional_kwargs
    if not isinstance(message.content, str) or (has_more and not message.content):
        return None
    return message.content


def _chat(message: AIMessage, body: Json) -> Reply:
    streamed = bool(body.get("stream"))
    calls = [
        {"index": n, "id": id, "type": "function", "function": {"name": name, "arguments": text}}
        for n, (id, name, text) in enumerate(written_calls(message, streamed=streamed))
    ]
    said: Json = {"role": "assistant", "content": _text(message), **message.additional_kwargs}
    if calls and "functions" in body:
        said["function_call"] = calls[0]["function"]
    elif calls:
        said["tool_calls"] = calls
    ending = "length" if message.invalid_tool_calls else "tool_calls" if calls else "stop"
    choice = {"index": 0, "finish_reason": ending}
    whole = {"id": ID, "model": body.get("model") or ID, "created": 0, "usage": _CHAT_USAGE}
    if streamed:
        chunk = {"object": "chat.completion.chunk", "choices": [{**choice, "delta": said}]}
        return _events(whole | chunk | {"x_groq": {"usage": _CHAT_USAGE}})
    choices = [{**choice, "message": said, "text": message.content}] * (body.get("n") or 1)
    return Reply(json.dumps({**whole, "object": "chat.completion", "choices": choices}))


def _responses(message: AIMessage, body: Json) -> Reply:
    output: list[Json] = []
    if (body.get("reasoning") or {}).get("effort", "none") != "none":
        output.append({"type": "reasoning", "id": f"rs_{ID}", "summary": []})
    parts: list[Json] = []
    if refusal := message.additional_kwargs.get("refusal"):
        parts.append({"type": "refusal", "refusal": refusal})
    if (text := _text(message)) is not None:
        parts.append({"type": "output_text", "text": text, "annotations": []})
    if parts:
        output.append({"type": "message", "id": f"msg_{ID}", "role": "assistant", "content": parts})
    output += [
        {"type": "function_call", "id": id, "call_id": id, "name": name, "arguments": arguments}
        for id, name, arguments in written_calls(message, streamed=bool(body.get("stream")))
    ]
    details = {
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    status = "incomplete" if message.invalid_tool_calls else "completed"
    whole = {
        "id": f"resp_{ID}",
        "object": "response",
        "created_at": 0,
        "model": body.get("model") or ID,
        "status": status,
        "output": output,
        "text": body.get("text"),
        "usage": {**_USAGE, "total_tokens": 2, **details},
    }
    if not body.get("stream"):
        return Reply(json.dumps(whole))
    events = [{"type": "response.created", "response": {**whole, "output": []}}]
    for index, item in enumerate(output):
        events += _item_events(item, {"output_index": index, "item_id": item["id"]})
    return _events(*events, {"type": f"response.{status}", "response": whole})


def _item_events(item: Json, place: Json) -> list[Json]:
    """One item of the Responses API's output, as a stream builds it up."""
    blank = {key: type(item[key])() for key in item.keys() & {"content", "arguments"}}
    steps: list[tuple[str, Json]] = [("output_item.added", {"item": item | blank})]
    if "arguments" in item:
        steps.append(("function_call_arguments.delta", {"delta": item["arguments"]}))
    for part in item.get("content", ()):
        key = "text" if "text" in part else "refusal"
        steps += [
            ("content_part.added", {"part": {**part, key: ""}}),
            (f"{part['type']}.delta", {"delta": part[key], "logprobs": []}),
            (f"{part['type']}.done", {key: part[key], "logprobs": []}),
        ]
    steps.append(("output_item.done", {"item": item}))
    return [
        {"type": f"response.{kind}", "content_index": 0, **place, **fields}
        for kind, fields in steps
    ]


def _anthropic(message: AIMessage, body: Json) -> Reply:
    blocks: list[Json] = []
    if (body.get("thinking") or {}).get("type", "disabled") != "disabled":
        blocks.append({"type": "thinking", "thinking": _THOUGHT, "signature": ID})
    if (text := _text(message)) is not None:
        blocks.append({"type": "text", "text": text})
    blocks += [
        {"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["args"]}
        for call in message.tool_calls
    ]
    stop = {"stop_reason": "tool_use" if message.tool_calls else "end_turn"}
    whole = {"id": ID, "type": "message", "role": "assistant", "model": body.get("model") or ID}
    whole["usage"] = _USAGE
    if not body.get("stream"):
        return Reply(json.dumps({**whole, "content": blocks, **stop}))
    events: list[Json] = [{"type": "message_start", "message": {**whole, "content": []}}]
    for index, block in enumerate(blocks):
        kind = block["type"]
        if kind == "tool_use":
            blank: Json = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        else:
            blank, delta = {kind: ""}, {"type": f"{kind}_delta", kind: block[kind]}
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | blank},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    ending = {"type": "message_delta", "delta": stop, "usage": _USAGE}
    return _events(*events, ending, {"type": "message_stop"})


def _gemini(message: AIMessage, body: Json) -> Reply:
    thinking = (body.get("generationConfig") or {}).get("thinkingConfig") or {}
    parts: list[Json] = []
    if thinking.get("includeThoughts") or thinking.get("include_thoughts"):
        parts.append({"text": _THOUGHT, "thought": True})
    if (text := _text(message)) is not None:
        parts.append({"text": text})
    parts += [
        {"functionCall": {"id": call["id"], "name": call["name"], "args": call["args"]}}
        for call in message.tool_calls
    ]
    candidate: Json = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    if any("googleSearch" in tool or "google_search" in tool for tool in body.get("tools") or ()):
        segment = {"startIndex": 0, "endIndex": len(message.content)}
        candidate["groundingMetadata"] = {
            "groundingChunks": [{"web": _PAGE}],
            "groundingSupports": [{"segment": segment, "groundingChunkIndices": [0]}],
        }
    model, _, method = body["path"].rpartition("/")[2].rpartition(":")
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    whole = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}
    return _events(whole) if method.startswith("stream") else Reply(json.dumps(whole))


def _ollama(message: AIMessage, body: Json) -> Reply:
    calls = [{"function": {"name": c["name"], "arguments": c["args"]}} for c in message.tool_calls]
    said = {"role": "assistant", "content": message.content, "tool_calls": calls}
    if body.get("think"):
        said["thinking"] = _THOUGHT
    ending = {"done": True, "done_reason": "stop", "prompt_eval_count": 1, "eval_count": 1}
    whole = {"model": body["model"], "message": said, "response": message.content, **ending}
    return Reply(json.dumps(whole))


_APIS = {
    "/chat/completions": Api("messages", _chat),
    "/completions": Api("prompt", _chat),
    "/responses": Api("input", _responses),
    "/messages": Api("messages", _anthropic),
    ":generateContent": Api("contents", _gemini),
    ":streamGenerateContent": Api("contents", _gemini),
    "/api/chat": Api("messages", _ollama),
    "/api/generate": Api("prompt", _ollama),
}
