"""Each tool call is its own task, started with Send."""

from langchain_core.messages import AIMessage, SystemMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Send

__all__ = ["build_agent", "route", "shipping_cost", "stock_level"]

_COUNTS = dict(pen=12, notebook=3, stapler=0)


@tool(description="Return the shipping cost of a parcel in cents.")
def shipping_cost(weight_grams: int, express: bool = False) -> int:
    if weight_grams <= 0:
        raise ValueError("weight must be positive")
    cents = 400 if weight_grams < 501 else 700 + 150 * max(0, (weight_grams - 1001) // 1000)
    return cents + cents if express else cents


@tool(description="Say how many of an item are in stock.")
def stock_level(item: str) -> str:
    name = item.strip().lower()
    try:
        left = _COUNTS[name]
    except KeyError:
        return "%s: unknown item" % name
    return "%s: %d in stock" % (name, left) if left > 0 else "%s: sold out" % name


def route(state: MessagesState):
    last = next(reversed(state["messages"]), None)
    return "tools" if getattr(last, "tool_calls", None) else END


def _dispatch(state: MessagesState):
    if route(state) == END:
        return END
    return [Send("one_call", {"call": call}) for call in state["messages"][-1].tool_calls]


def _one_call(job: dict):
    call = job["call"]
    chosen = {t.name: t for t in [shipping_cost, stock_level]}.get(call["name"])
    status = "error"
    if chosen is None:
        text = f"Error: unknown tool {call['name']}"
    else:
        try:
            text = str(chosen.invoke(call["args"]))
            status = "success"
        except Exception:
            text = f"Error: {call['name']} failed"
    return {"messages": [ToolMessage(text, tool_call_id=call["id"], name=call["name"], status=status)]}


def build_agent(model):
    with_tools = model.bind_tools([shipping_cost, stock_level])

    def assistant(state: MessagesState):
        marks = "".join("|" if m.type == "human" else "x" if getattr(m, "tool_calls", None) else "" for m in state["messages"])
        if marks.endswith("xxxx"):
            return {"messages": [AIMessage("I could not finish that request.")]}
        prompt = list(state["messages"])
        prompt.insert(0, SystemMessage("You are a shop assistant. Use the tools for prices and stock."))
        return {"messages": [with_tools.invoke(prompt)]}

    workflow = StateGraph(MessagesState)
    workflow.add_node("assistant", assistant)
    workflow.add_node("one_call", _one_call)
    workflow.add_edge(START, "assistant")
    workflow.add_conditional_edges("assistant", _dispatch, ["one_call", END])
    workflow.add_edge("one_call", "assistant")
    return workflow.compile()
