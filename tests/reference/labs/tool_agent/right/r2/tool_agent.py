"""Shop agent. The nodes steer with Command, so there is only one edge."""

from itertools import takewhile
from typing import Literal

from langchain.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain.tools import tool
from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command

PROMPT = "You are a shop assistant. Use the tools for prices and stock."


@tool
def shipping_cost(weight_grams: int, express: bool = False) -> int:
    """Return the shipping cost of a parcel in cents."""
    if weight_grams <= 0:
        raise ValueError("weight must be positive")
    extra = max(0, -((2000 - weight_grams) // 1000))
    return ((700 if weight_grams > 500 else 400) + 150 * extra) * (2 if express else 1)


@tool
def stock_level(item: str) -> str:
    """Say how many of an item are in stock."""
    key = item.strip().lower()
    match {"pen": 12, "notebook": 3, "stapler": 0}.get(key):
        case None:
            return f"{key}: unknown item"
        case 0:
            return f"{key}: sold out"
        case n:
            return f"{key}: {n} in stock"


def _asks(message) -> bool:
    return isinstance(message, AIMessage) and bool(message.tool_calls)


def route(state: MessagesState) -> str:
    return "tools" if any(map(_asks, state["messages"][-1:])) else END


def build_agent(model: BaseChatModel):
    registry = {"shipping_cost": shipping_cost, "stock_level": stock_level}
    llm = model.bind_tools([shipping_cost, stock_level])

    def think(state: MessagesState) -> Command[Literal["act", "__end__"]]:
        turn = takewhile(lambda m: not isinstance(m, HumanMessage), state["messages"][::-1])
        if sum(map(_asks, turn)) >= 3:
            return Command(update={"messages": [AIMessage("I could not finish that request.")]}, goto=END)
        reply = llm.invoke([SystemMessage(PROMPT), *state["messages"]])
        return Command(update={"messages": [reply]}, goto="act" if _asks(reply) else END)

    def act(state: MessagesState) -> Command[Literal["think"]]:
        results = []
        for call in state["messages"][-1].tool_calls:
            name = call["name"]
            tag = {"tool_call_id": call["id"], "name": name}
            if name not in registry:
                results.append(ToolMessage(f"Error: unknown tool {name}", status="error", **tag))
                continue
            try:
                results.append(ToolMessage(str(registry[name].invoke(call["args"])), **tag))
            except Exception:
                results.append(ToolMessage(f"Error: {name} failed", status="error", **tag))
        return Command(update={"messages": results}, goto="think")

    return StateGraph(MessagesState).add_node(think).add_node(act).add_edge(START, "think").compile()
