"""A chat model that takes tools and a form for its output, and belongs to no provider."""

from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatResult
from langchain_core.runnables import Runnable


class PlainModel(BaseChatModel):
    """Its replies come from a subclass, or from an audit's stand-in."""

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **options: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(tools=list(tools), tool_choice=tool_choice, **options)

    def with_structured_output(
        self, schema: Any, *, include_raw: bool = False, **_: Any
    ) -> Runnable[LanguageModelInput, Any]:
        """A provider's options, such as `method`, change nothing here."""
        return super().with_structured_output(schema, include_raw=include_raw)

    @property
    def _llm_type(self) -> str:
        return "graphlaws-stand-in"

    def _generate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        raise NotImplementedError("Only a stand-in answers for this model.")
