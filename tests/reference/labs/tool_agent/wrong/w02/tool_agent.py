from langchain_core.messages import AIMessage, SystemMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph


@tool
def shipping_cost(weight_grams: int, express: bool = False) -> int:
    """Return the shipping cost of a parcel in cents."""
    if weight_grams < 1:
        raise ValueError("weight must be positive")
    if weight_grams < 500:
        cost = 400
    elif weight_grams <= 2000:
        cost = 700
    else:
        kilos = (weight_grams - 2000) // 1000
        if weight_grams % 1000 != 0:
            kilos = kilos + 1
        cost = 700 + kilos * 150
    if express:
        cost = cost * 2
    return cost


@tool
def stock_level(item: str) -> str:
    """Say how many of an item are in stock."""
    item = item.lower().strip()
    stock = {"pen": 12, "notebook": 3, "stapler": 0}
    n = stock.get(item)
    if n is None:
        return item + ": unknown item"
    if n == 0:
        return item + ": sold out"
    return item + ": " + str(n) + " in stock"


def route(state):
    if len(state["messages"]) == 0:
        return END
    last = state["messages"][-1]
    if isinstance(last, AIMessage) and len(last.tool_calls) > 0:
        return "tools"
    return END


def build_agent(model):
    llm = model.bind_tools([shipping_cost, stock_level])

    def chatbot(state):
        used = 0
        for m in state["messages"]:
            if m.type == "human":
                used = 0
            elif m.type == "ai" and m.tool_calls:
                used += 1
        if used > 2:
            return {"messages": [AIMessage(content="I could not finish that request.")]}
        system = SystemMessage(content="You are a shop assistant. Use the tools for prices and stock.")
        answer = llm.invoke([system] + state["messages"])
        return {"messages": [answer]}

    def use_tools(state):
        out = []
        for c in state["messages"][-1].tool_calls:
            status = "success"
            try:
                if c["name"] == "shipping_cost":
                    text = str(shipping_cost.invoke(c["args"]))
                elif c["name"] == "stock_level":
                    text = stock_level.invoke(c["args"])
                else:
                    text = "Error: unknown tool " + c["name"]
                    status = "error"
            except Exception:
                text = "Error: " + c["name"] + " failed"
                status = "error"
            out.append(ToolMessage(content=text, name=c["name"], tool_call_id=c["id"], status=status))
        return {"messages": out}

    g = StateGraph(MessagesState)
    g.add_node("chatbot", chatbot)
    g.add_node("use_tools", use_tools)
    g.add_edge(START, "chatbot")
    g.add_conditional_edges("chatbot", route, {"tools": "use_tools", END: END})
    g.add_edge("use_tools", "chatbot")
    return g.compile()
