"""A shop assistant that calls tools."""

from typing import Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool, tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph

__all__ = ["shipping_cost", "stock_level", "route", "build_agent"]

SYSTEM: str = "You are a shop assistant. Use the tools for prices and stock."
STOCK: dict[str, int] = {"pen": 12, "notebook": 3, "stapler": 0}
MAX_ROUNDS: int = 3


@tool
def shipping_cost(weight_grams: int, express: bool = False) -> int:
    """Return the shipping cost of a parcel in cents."""
    if weight_grams <= 0:
        raise ValueError("weight must be positive")
    price = 400 if weight_grams <= 500 else 700
    if weight_grams > 2000:
        price += 150 * ((weight_grams - 2000 + 999) // 1000)
    return price * 2 if express else price


@tool
def stock_level(item: str) -> str:
    """Say how many of an item are in stock."""
    name = item.strip().lower()
    if name not in STOCK:
        return f"{name}: unknown item"
    return f"{name}: {STOCK[name]} in stock" if STOCK[name] else f"{name}: sold out"


TOOLS: dict[str, BaseTool] = {t.name: t for t in (shipping_cost, stock_level)}


def route(state: MessagesState) -> Literal["tools", "__end__"]:
    """Go to the tools if the last message asks for any."""
    messages = state["messages"]
    if messages and isinstance(messages[-1], AIMessage) and messages[-1].tool_calls:
        return "tools"
    return END


def _rounds(messages: list[AnyMessage]) -> int:
    count = 0
    for message in reversed(messages):
        if isinstance(message, HumanMessage):
            break
        if isinstance(message, AIMessage) and message.tool_calls:
            count += 1
    return count


def _run(call: ToolCall) -> ToolMessage:
    name = call["name"]
    if name not in TOOLS:
        content, status = f"Error: unknown tool {name}", "error"
    else:
        try:
            content, status = str(TOOLS[name].invoke(call["args"])), "success"
        except Exception:
            content, status = f"Error: {name} failed", "error"
    return ToolMessage(content, tool_call_id=call["id"], name=name, status=status)


def build_agent(model: BaseChatModel) -> CompiledStateGraph:
    """Build the model-and-tools loop."""
    bound = model.bind_tools(list(TOOLS.values()))

    def agent(state: MessagesState) -> dict[str, list[AnyMessage]]:
        if _rounds(state["messages"]) >= MAX_ROUNDS:
            return {"messages": [AIMessage("I could not finish that request.")]}
        return {"messages": [bound.invoke([SystemMessage(SYSTEM), *state["messages"]])]}

    def tools(state: MessagesState) -> dict[str, list[AnyMessage]]:
        return {"messages": [_run(call) for call in state["messages"][-1].tool_calls]}

    builder = StateGraph(MessagesState)
    builder.add_node("agent", agent)
    builder.add_node("tools", tools)
    builder.add_edge(START, "agent")
    builder.add_conditional_edges("agent", route)
    builder.add_edge("tools", END)
    return builder.compile()
