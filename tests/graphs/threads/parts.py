"""What the graphs in this folder share. Each of them is a pair: the faulty one, then the sound."""

from itertools import pairwise

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState
from langgraph.prebuilt import ToolNode, tools_condition

from tests.graphs.schemas import state_graph

OFFLINE = {"base_url": "http://127.0.0.1:9", "api_key": "placeholder"}
model = ChatOpenAI(model="gpt-4o-mini", **OFFLINE)


@tool
def timetable(line: str) -> str:
    """The next departures on a line."""
    if line == "7":
        return "In five minutes."
    raise ConnectionError(f"No timetable for {line} here.")


with_tools = model.bind_tools([timetable])


def in_a_row(state, inputs, **nodes):
    builder = state_graph(state, inputs)
    for name, node in nodes.items():
        builder.add_node(name, node)
    for edge in pairwise([START, *nodes]):
        builder.add_edge(*edge)
    return builder


def remembering(builder):
    return builder.compile(checkpointer=MemorySaver())


def tool_loop(assistant, tools=None, route=tools_condition, state=MessagesState):
    builder = in_a_row(state, MessagesState, assistant=assistant)
    builder.add_node("tools", tools or ToolNode([timetable], handle_tool_errors=True))
    builder.add_conditional_edges("assistant", route, ["tools", END])
    builder.add_edge("tools", "assistant")
    return builder


def assistant(state):
    return {"messages": [with_tools.invoke(state["messages"])]}
