"""The prebuilt ReAct agent, alone and inside a graph that cites what it looked up."""

from typing import Literal

from langchain.chat_models import init_chat_model
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState
from langgraph.prebuilt import create_react_agent
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph

CALLS = []


@tool
def timetable(station: str, day: Literal["weekday", "weekend"] = "weekday") -> str:
    """List the departures from a station."""
    CALLS.append(("timetable", station, day))
    return "08:15"


prebuilt = create_react_agent(init_chat_model("openai:gpt-4o-mini"), [timetable])


class Enquiry(TypedDict):
    question: str


class State(MessagesState):
    question: str
    source: str | None


def open_conversation(state: State):
    return {"messages": [HumanMessage(state["question"])]}


def lookups(state):
    return [str(m.content) for m in state["messages"] if isinstance(m, ToolMessage)]


def cite(state: State):
    return {"source": next(reversed(lookups(state)), None)}


def cite_expecting_lookup(state: State):
    return {"source": lookups(state)[-1]}


def build(citer):
    builder = state_graph(State, Enquiry)
    builder.add_sequence([open_conversation, ("clerk", prebuilt), ("cite", citer)])
    builder.add_edge(START, "open_conversation")
    return builder.compile()


sound = build(cite)
tool_call_assumed = build(cite_expecting_lookup)
