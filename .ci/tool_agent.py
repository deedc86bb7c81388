"""A tool agent that needs nothing but graphlaws's own dependencies, for .ci/smoke to audit."""

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.prebuilt import create_react_agent


class Model(BaseChatModel):
    @property
    def _llm_type(self):
        return "unreachable"

    def bind_tools(self, tools, **options):
        return self.bind(tools=[convert_to_openai_tool(each) for each in tools], **options)

    def _generate(self, *_, **__):
        raise AssertionError("The audit stands in for the model.")


@tool
def add_to_cart(product: str, quantity: int = 1) -> str:
    """Put a product in the cart."""
    return f"Added {quantity} of {product}."


graph = create_react_agent(Model(), [add_to_cart])
