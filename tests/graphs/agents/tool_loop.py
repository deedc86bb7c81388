"""A shop assistant that calls tools until it can answer."""

from langchain_core.messages import AIMessage, SystemMessage, ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessagesState
from langgraph.prebuilt import ToolNode, tools_condition

from tests.graphs.schemas import state_graph

CALLS = []


@tool
def search_products(query: str) -> list[str]:
    """Find products by name."""
    CALLS.append(("search_products", query))
    return ["kettle"]


@tool
def add_to_cart(product: str, quantity: int = 1) -> str:
    """Put a product in the cart."""
    CALLS.append(("add_to_cart", product, quantity))
    return "added"


TOOLS = {each.name: each for each in (search_products, add_to_cart)}
model = ChatOpenAI(model="gpt-4o-mini").bind_tools(list(TOOLS.values()))


class State(MessagesState):
    receipts: list[str]


def assistant(state: State):
    return {"messages": [model.invoke([SystemMessage("You run a shop."), *state["messages"]])]}


def run_first_call(state: State):
    call = state["messages"][-1].tool_calls[0]
    return {"messages": [TOOLS[call["name"]].invoke(call)]}


def keep_receipts(state: State):
    request = next(m for m in reversed(state["messages"]) if isinstance(m, AIMessage))
    results = {m.tool_call_id: m for m in state["messages"] if isinstance(m, ToolMessage)}
    return {"receipts": [str(results[call["id"]].content) for call in request.tool_calls]}


def build(tools, *afterwards):
    builder = state_graph(State, MessagesState)
    builder.add_sequence([("tools", tools), *afterwards, assistant])
    builder.add_edge(START, "assistant")
    builder.add_conditional_edges("assistant", tools_condition, ["tools", END])
    return builder.compile()


sound = build(ToolNode(list(TOOLS.values())), keep_receipts)

# The second of two calls has no result, and `keep_receipts` raises KeyError.
first_call_only = build(run_first_call, keep_receipts)

# Nothing raises here: the unanswered call goes back to the provider, which refuses such a history.
call_left_unanswered = build(run_first_call)
