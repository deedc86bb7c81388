"""A reply as a client would hand it over, for a chat model whose own client does not run."""

import json
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.tool import tool_call_chunk

# Each key that clients use, with its value after text, after a tool call and at the token limit.
_ENDINGS = {
    "finish_reason": ("stop", "tool_calls", "length"),
    "stop_reason": ("end_turn", "tool_use", "max_tokens"),
    "stopReason": ("end_turn", "tool_use", "max_tokens"),
    "done_reason": ("stop", "stop", "length"),
}


def as_sent(reply: AIMessage, response_format: Any) -> AIMessage:
    reply = reply.model_copy(deep=True)  # the graph may change its message, but not the record
    ending = 2 if reply.invalid_tool_calls else 1 if reply.tool_calls else 0
    reply.response_metadata = {
        **{key: values[ending] for key, values in _ENDINGS.items()},
        "model_name": "generated",
        "model": "generated",
        "token_usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
    reply.usage_metadata = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    if reply.tool_calls:
        reply.additional_kwargs["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": call["name"], "arguments": json.dumps(call["args"])},
            }
            for call in reply.tool_calls
        ]
    elif isinstance(response_format, type):
        # OpenAI's parser reads this field, and the older one takes an empty dict for none.
        reply.additional_kwargs["parsed"] = json.loads(str(reply.content)) or response_format()
    return reply


def in_blocks(reply: AIMessage) -> AIMessage:
    blocks: list[Any] = [{"type": "text", "text": reply.content}] if reply.content else []
    blocks += [
        {"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["args"]}
        for call in reply.tool_calls
    ]
    return reply.model_copy(update={"content": blocks})


def chunks(reply: AIMessage) -> Iterator[AIMessageChunk]:
    half = len(reply.content) // 2 if isinstance(reply.content, str) else 0
    if half:
        yield AIMessageChunk(content=reply.content[:half])
    yield AIMessageChunk(
        content=reply.content[half:],
        additional_kwargs=reply.additional_kwargs,
        response_metadata=reply.response_metadata,
        usage_metadata=reply.usage_metadata,
        tool_call_chunks=[
            tool_call_chunk(name=name, args=arguments, id=id, index=index)
            for index, (id, name, arguments) in enumerate(written_calls(reply, streamed=True))
        ],
    )


def written_calls(reply: AIMessage, *, streamed: bool) -> list[tuple[Any, Any, str]]:
    """The id, the name and the JSON text of each tool call."""
    # A chunk's parser would complete arguments that are merely cut off.
    end = "]" if streamed else ""
    return [(call["id"], call["name"], json.dumps(call["args"])) for call in reply.tool_calls] + [
        (call["id"], call["name"], f"{call['args']}{end}") for call in reply.invalid_tool_calls
    ]
