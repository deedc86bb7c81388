from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph

SHELF = {"pen": "12 in stock", "notebook": "3 in stock", "stapler": "sold out"}
TEMPLATE = ChatPromptTemplate.from_messages(
    [("system", "You are a shop assistant. Use the tools for prices and stock."), MessagesPlaceholder("messages")]
)


@tool
def shipping_cost(weight_grams: int, express: bool = False) -> int:
    """Return the shipping cost of a parcel in cents."""
    if not weight_grams > 0:
        raise ValueError("weight must be positive")
    factor = 2 if express else 1
    for limit, cents in ((500, 400), (2000, 700)):
        if weight_grams <= limit:
            return cents * factor
    whole, rest = divmod(weight_grams - 2000, 1000)
    return (700 + 150 * (whole + bool(rest))) * factor


@tool
def stock_level(item: str) -> str:
    """Say how many of an item are in stock."""
    item = item.strip().lower()
    return f"{item}: {SHELF.get(item, 'unknown item')}"


def route(state):
    match state["messages"]:
        case [*_, AIMessage(tool_calls=[_, *_])]:
            return "tools"
    return END


def budget(state):
    # checked on every way into the model
    history = state["messages"]
    start = max((i for i, m in enumerate(history) if isinstance(m, HumanMessage)), default=0)
    rounds = [m for m in history[start:] if isinstance(m, AIMessage) and m.tool_calls]
    return "llm" if len(rounds) < 3 else "give_up"


def give_up(state):
    return {"messages": AIMessage("I could not finish that request.")}


def answer_call(call):
    found = [t for t in (shipping_cost, stock_level) if t.name == call["name"]]
    problem = f"Error: unknown tool {call['name']}"
    if found:
        try:
            return ToolMessage(str(found[0].invoke(call["args"])), tool_call_id=call["id"], name=call["name"])
        except Exception:
            problem = f"Error: {call['name']} failed"
    return ToolMessage(problem, tool_call_id=call["id"], name=call["name"], status="error")


def build_agent(model):
    chain = TEMPLATE | model
    flow = StateGraph(MessagesState)
    flow.add_node("llm", lambda s: {"messages": [chain.invoke({"messages": s["messages"]})]})
    flow.add_node("tools", lambda s: {"messages": [answer_call(c) for c in s["messages"][-1].tool_calls]})
    flow.add_node("give_up", give_up)
    flow.add_conditional_edges(START, budget, ["llm", "give_up"])
    flow.add_conditional_edges("llm", route, ["tools", END])
    flow.add_conditional_edges("tools", budget, ["llm", "give_up"])
    flow.add_edge("give_up", END)
    return flow.compile()
