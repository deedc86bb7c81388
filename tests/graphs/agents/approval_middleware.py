"""An agent whose refunds wait for a person. Needs LangChain 1."""

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_tool_call
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.types import interrupt

CALLS = []


@tool
def find_order(number: int) -> str:
    """Look up an order."""
    CALLS.append(("find_order", number))
    return "delivered"


@tool
def refund(number: int, reason: str) -> str:
    """Refund an order."""
    CALLS.append(("refund", number, reason))
    return "refunded"


@wrap_tool_call
def confirm_afterwards(request, handler):
    """Runs the refund and only then asks, so the resume runs it again."""
    result = handler(request)
    if request.tool_call["name"] == "refund" and not interrupt("Keep this refund?"):
        return ToolMessage("The refund was declined.", tool_call_id=request.tool_call["id"])
    return result


def build(approval):
    return create_agent(
        ChatAnthropic(model="claude-sonnet-4-5"),
        [find_order, refund],
        system_prompt="You handle returns.",
        middleware=[approval],
        checkpointer=MemorySaver(),
    )


sound = build(HumanInTheLoopMiddleware(interrupt_on={"refund": True, "find_order": False}))
tool_before_approval = build(confirm_afterwards)
