"""How the providers differ: in their replies, their errors, and the prompts that they take."""

import functools
import importlib
import itertools
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

Maker = Literal["OpenAI", "Anthropic", "Gemini", "Bedrock", "Groq", "Ollama", ""]

_MAKERS: dict[str, Maker] = {
    "langchain_openai": "OpenAI",
    "langchain_anthropic": "Anthropic",
    "langchain_google_genai": "Gemini",
    "langchain_aws": "Bedrock",
    "langchain_groq": "Groq",
    "langchain_ollama": "Ollama",
}
# The key, and its value after text, after a tool call and at the token limit.
_ENDINGS = {
    "Anthropic": ("stop_reason", "end_turn", "tool_use", "max_tokens"),
    "Bedrock": ("stopReason", "end_turn", "tool_use", "max_tokens"),
    "Gemini": ("finish_reason", "STOP", "STOP", "MAX_TOKENS"),
    "Ollama": ("done_reason", "stop", "stop", "length"),
}
_USUAL_ENDING = ("finish_reason", "stop", "tool_calls", "length")
_WRAPPERS = {
    "OpenAI": "langchain_openai.chat_models.base",
    "Anthropic": "langchain_anthropic.chat_models",
}
_NO_PREFILL = re.compile(r"claude-\w+-(4[-.][6-9]|[5-9])(?!\d)")
_NOT_IN_A_NAME = re.compile(r"[\s<|\\/>]")
_RATE_LIMITED = "Error code: 429 - Rate limit reached. Please try again later."
_DOWN = "Error code: 503 - The service is unavailable."
_GEMINI = "langchain_google_genai.chat_models"


@dataclass(frozen=True)
class Provider:
    """The client behind a call. Its text may come `in_blocks` always, and not only now and then."""

    model: Any = None
    maker: Maker = ""
    in_blocks: bool = False

    @classmethod
    def of(cls, model: Any, options: Mapping[str, Any]) -> "Provider":
        packages = (each.__module__.partition(".")[0] for each in type(model).__mro__)
        maker: Maker = next((_MAKERS[each] for each in packages if each in _MAKERS), "")
        in_blocks = getattr(model, "output_version", None) == "v1"
        if maker == "OpenAI" and hasattr(model, "_use_responses_api"):
            in_blocks |= bool(model._use_responses_api({**model._default_params, **options}))
        elif maker == "Anthropic":
            thinking = options.get("thinking") or getattr(model, "thinking", None) or {}
            in_blocks |= thinking.get("type", "disabled") != "disabled"
        elif maker == "Gemini":
            in_blocks |= "gemini-3" in model.model.lower()
        return cls(model, maker, in_blocks)

    @property
    def keeps_raw_calls(self) -> bool:
        """Whether a reply's `additional_kwargs` hold its tool calls too."""
        if self.maker == "OpenAI":
            return not hasattr(AIMessage, "content_blocks")  # before LangChain 1.0
        return self.maker in ("Groq", "")

    def gives_blocks(self, reply: AIMessage) -> bool:
        return self.in_blocks or (self.maker in ("Anthropic", "Bedrock") and bool(reply.tool_calls))

    def blocks(self, reply: AIMessage) -> list[Any]:
        """A reply's content as a list. Gemini alone keeps its tool calls out of it."""
        text: list[Any] = [{"type": "text", "text": reply.content}] if reply.content else []
        return text + [
            {"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["args"]}
            if self.maker != "OpenAI" or not self.in_blocks
            else {"type": "function_call", "call_id": call["id"], "name": call["name"]}
            for call in (reply.tool_calls if self.maker != "Gemini" else ())
        ]

    def ending(self, reply: AIMessage) -> dict[str, str]:
        """Why the reply ended, as its metadata says. An unknown client gets both usual keys."""
        which = 3 if reply.invalid_tool_calls else 2 if reply.tool_calls else 1
        if self.maker == "OpenAI" and self.in_blocks:
            return {"status": "incomplete" if which == 3 else "completed"}
        others = [] if self.maker else [_ENDINGS["Anthropic"]]
        return {each[0]: each[which] for each in [_ENDINGS.get(self.maker, _USUAL_ENDING), *others]}

    def rate_limit(self) -> Exception:
        if self.maker == "Gemini":
            module = sys.modules[_GEMINI]
            made = getattr(module, "GoogleRateLimitError", module.ChatGoogleGenerativeAIError)
            error: Exception = made("429 RESOURCE_EXHAUSTED")
        elif self.maker == "Ollama":
            error = sys.modules["ollama"].ResponseError(_RATE_LIMITED, 429)
        else:
            error = _refusal(
                self._error_class("RateLimitError", "RateLimitError"), 429, _RATE_LIMITED
            )
        return error

    def outage(self) -> Exception:
        if self.maker == "Gemini" and hasattr(sys.modules[_GEMINI], "GoogleAPIError"):
            body = {"error": {"code": 503, "message": _DOWN, "status": "UNAVAILABLE"}}
            error: Exception = sys.modules[_GEMINI].GoogleAPIError(503, body)
        elif self.maker == "Ollama":
            error = _http().ConnectError("Connection refused")
        else:
            error = _refusal(self._error_class("APIError", "InternalServerError"), 503, _DOWN)
        return error

    def timeout(self) -> Exception:
        if self.maker in ("Gemini", "Ollama"):
            error: Exception = _http().ReadTimeout("timed out")
            return error
        if not (made := self._error_class("TimeoutError", "APITimeoutError")):
            return TimeoutError("Request timed out.")
        return made(request=_http().Request("POST", "https://provider.invalid"))  # type: ignore[call-arg]

    def objection(self, prompt: Sequence[BaseMessage]) -> str | None:
        """Why this provider alone refuses a prompt. An empty text may be a generated input's."""
        spoken = [each for each in prompt if not isinstance(each, SystemMessage)]
        if self.maker == "OpenAI" and not self.in_blocks:
            names = (each.name for each in prompt if each.name and each.type != "tool")
            bad = next(filter(_NOT_IN_A_NAME.search, names), None)
            return bad and f"a message has the name {bad!r}"
        if self.maker not in ("Anthropic", "Gemini"):
            return None
        if not spoken:
            return "it has only system messages"
        ends_in_reply = isinstance(prompt[-1], AIMessage)
        if self.maker == "Anthropic" and ends_in_reply and _NO_PREFILL.search(self.model.model):
            return "its last message is the assistant's"
        late_system = any(isinstance(each, SystemMessage) for each in prompt[1:])
        if (late_system or ends_in_reply) and all(m.content or m.type != "human" for m in prompt):
            build = getattr(self.model, "_get_request_payload", None) or self.model._prepare_request
            try:
                build(list(prompt))
            except ValueError as error:
                return f"its client says {str(error).partition('. ')[0].rstrip('.')!r}"
            except Exception:
                return None
        return None

    def refuses_as_empty(self, prompt: Sequence[BaseMessage]) -> bool:
        """Anthropic's client joins the user's messages in a row, so one with text is enough."""
        spoken = (each for each in prompt if not isinstance(each, SystemMessage))
        rows = itertools.groupby(spoken, lambda each: isinstance(each, AIMessage))
        asked = (row for is_reply, row in rows if not is_reply)
        empty = (all(each.type == "human" and not each.content for each in row) for row in asked)
        return self.maker == "Anthropic" and any(empty)

    def _error_class(self, wrapper: str, own: str) -> type[Exception] | None:
        """Recent clients raise a subclass of their SDK's error."""
        if self.maker not in ("OpenAI", "Anthropic", "Groq"):
            return None
        wrappers = sys.modules.get(_WRAPPERS.get(self.maker, ""))
        sdk = sys.modules.get(self.maker.lower())
        return getattr(wrappers, self.maker + wrapper, None) or getattr(sdk, own, None)


def _refusal(error_class: Any, status: int, message: str) -> Exception:
    """An SDK's error for a status. A client that is not known has no `error_class`."""
    if error_class is None:
        return ConnectionError(message)
    request, body = _http().Request("POST", "https://provider.invalid"), {"message": message}
    response = _http().Response(status, request=request, json={"error": body})
    error: Exception = error_class(message, response=response, body=body)
    return error


@functools.cache
def _http() -> Any:
    return importlib.import_module("httpx")  # each of these SDKs, and LangChain, depends on it
