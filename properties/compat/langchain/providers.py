"""Which provider is behind a chat model, and the prompts that its server refuses."""

import itertools
import re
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
_NO_PREFILL = re.compile(r"claude-\w+-(4[-.][6-9]|[5-9])(?!\d)")
_NOT_IN_A_NAME = re.compile(r"[\s<|\\/>]")


@dataclass(frozen=True)
class Provider:
    """The client behind a call. Only OpenAI's chat API `checks_names` of messages."""

    model: Any = None
    maker: Maker = ""
    checks_names: bool = False

    @classmethod
    def of(cls, model: Any, options: Mapping[str, Any]) -> "Provider":
        packages = (base.__module__.partition(".")[0] for base in type(model).__mro__)
        maker: Maker = next((_MAKERS[package] for package in packages if package in _MAKERS), "")
        checks_names = maker == "OpenAI" and not (
            hasattr(model, "_use_responses_api")
            and model._use_responses_api({**model._default_params, **options})
        )
        return cls(model, maker, checks_names)

    @property
    def speaks_plain_http(self) -> bool:
        """Whether its client asks a known API through httpx, with no credentials to fetch first."""
        if self.maker == "Gemini":  # earlier clients use gRPC
            sdk = self.model.client
            return type(sdk).__module__.startswith("google.genai") and not sdk.vertexai
        has_token_provider = getattr(self.model, "azure_ad_token_provider", None)
        return self.maker not in ("", "Bedrock") and not has_token_provider

    def objection(self, prompt: Sequence[BaseMessage]) -> str | None:
        """Why this provider's server alone refuses a prompt."""
        if self.checks_names:
            names = (message.name for message in prompt if message.name and message.type != "tool")
            bad = next(filter(_NOT_IN_A_NAME.search, names), None)
            return bad and f"a message has the name {bad!r}"
        if self.maker not in ("Anthropic", "Gemini"):
            return None
        if all(isinstance(message, SystemMessage) for message in prompt):
            return "it has only system messages"
        ends_in_reply = isinstance(prompt[-1], AIMessage)
        if self.maker == "Anthropic" and ends_in_reply and _NO_PREFILL.search(self.model.model):
            return "its last message is the assistant's"
        return None

    def refuses_as_empty(self, prompt: Sequence[BaseMessage]) -> bool:
        """Anthropic's client joins the user's messages in a row, so one with text is enough."""
        spoken = (each for each in prompt if not isinstance(each, SystemMessage))
        rows = itertools.groupby(spoken, lambda each: isinstance(each, AIMessage))
        asked = (row for is_reply, row in rows if not is_reply)
        empty = (all(each.type == "human" and not each.content for each in row) for row in asked)
        return self.maker == "Anthropic" and any(empty)
