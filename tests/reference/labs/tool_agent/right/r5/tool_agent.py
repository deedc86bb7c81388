from __future__ import annotations

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import END, MessagesState, StateGraph


class Shop:
    stock = {"pen": 12, "notebook": 3, "stapler": 0}

    @staticmethod
    def postage(grams: int) -> int:
        if grams > 2000:
            return 850 + (grams - 2001) // 1000 * 150
        return 700 if grams > 500 else 400


@tool("shipping_cost")
def shipping_cost(weight_grams: int, express: bool = False) -> int:
    """Return the shipping cost of a parcel in cents."""
    if weight_grams <= 0:
        raise ValueError("weight must be positive")
    return Shop.postage(weight_grams) * (1 + express)


@tool("stock_level")
def stock_level(item: str) -> str:
    """Say how many of an item are in stock."""
    name = item.strip().lower()
    count = Shop.stock.get(name, -1)
    return f"{name}: " + {-1: "unknown item", 0: "sold out"}.get(count, f"{count} in stock")


def route(state: MessagesState) -> str:
    if not state["messages"] or not isinstance(state["messages"][-1], AIMessage):
        return END
    return "tools" if state["messages"][-1].tool_calls else END


class ModelStep:
    def __init__(self, model, tools):
        self.model = model.bind_tools(tools)

    def __call__(self, state: MessagesState, config):
        this_turn = []
        for message in state["messages"]:
            this_turn = [] if isinstance(message, HumanMessage) else [*this_turn, message]
        if sum(route({"messages": [m]}) == "tools" for m in this_turn) >= 3:
            return {"messages": [{"role": "assistant", "content": "I could not finish that request."}]}
        system = {"role": "system", "content": "You are a shop assistant. Use the tools for prices and stock."}
        return {"messages": [self.model.invoke([system, *state["messages"]], config)]}


class ToolStep:
    def __init__(self, tools):
        self.tools = {t.name: t for t in tools}

    def outcome(self, name, args):
        if name not in self.tools:
            return {"content": f"Error: unknown tool {name}", "status": "error"}
        try:
            return {"content": str(self.tools[name].invoke(args))}
        except Exception:
            return {"content": f"Error: {name} failed", "status": "error"}

    def __call__(self, state: MessagesState):
        calls = state["messages"][-1].tool_calls
        return {"messages": [ToolMessage(tool_call_id=c["id"], name=c["name"], **self.outcome(c["name"], c["args"])) for c in calls]}


def build_agent(model: BaseChatModel):
    tools = [shipping_cost, stock_level]
    graph = StateGraph(MessagesState)
    graph.add_node("model", ModelStep(model, tools))
    graph.add_node("tools", ToolStep(tools))
    graph.set_entry_point("model")
    graph.add_conditional_edges("model", route, ["tools", END])
    graph.add_edge("tools", "model")
    return graph.compile(name="shop")
