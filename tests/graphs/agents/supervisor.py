"""A supervisor hands the conversation to one of two teams, each a subgraph, until it is done."""

from datetime import UTC, datetime
from typing import Literal

from langchain_anthropic import ChatAnthropic
from langchain_core.messages import SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import BaseModel

from tests.graphs.schemas import state_graph

MAX_HANDOFFS = 3
CALLS = []


@tool
def search_archive(query: str) -> list[str]:
    """Search the archive."""
    CALLS.append(("search_archive", query))
    return ["a clipping"]


lead_model = ChatAnthropic(model="claude-sonnet-4-5")
team_model = ChatOpenAI(model="gpt-4o-mini")


class Route(BaseModel):
    """Who acts next."""

    next: Literal["research", "writing", "FINISH"]


class RouteWithEditing(BaseModel):
    """Who acts next."""

    next: Literal["research", "writing", "editing", "FINISH"]


class State(MessagesState):
    next: str
    handoffs: int


def researcher(state: MessagesState):
    prompt = [SystemMessage("Find the facts."), *state["messages"]]
    return {"messages": [team_model.bind_tools([search_archive]).invoke(prompt)]}


def writer(state: MessagesState):
    return {"messages": [team_model.invoke([SystemMessage("Write it up."), *state["messages"]])]}


research = StateGraph(MessagesState)
research.add_sequence([("tools", ToolNode([search_archive])), researcher])
research.add_edge(START, "researcher")
research.add_conditional_edges("researcher", tools_condition, ["tools", END])

writing = StateGraph(MessagesState).add_node(writer).add_edge(START, "writer")


def build(route_schema):
    def supervise(state: State):
        handoffs = state.get("handoffs", 0)
        if handoffs >= MAX_HANDOFFS:
            return {"next": "FINISH"}
        prompt = [
            SystemMessage(f"You lead a newsroom. It is {datetime.now(UTC)}."),
            *state["messages"],
        ]
        route = lead_model.with_structured_output(route_schema).invoke(prompt)
        return {"next": route.next, "handoffs": handoffs + 1}

    builder = state_graph(State, MessagesState)
    builder.add_node(supervise)
    builder.add_node("research", research.compile())
    builder.add_node("writing", writing.compile())
    builder.add_edge(START, "supervise")
    builder.add_conditional_edges(
        "supervise",
        lambda state: state["next"],
        {"research": "research", "writing": "writing", "FINISH": END},
    )
    builder.add_edge("research", "supervise")
    builder.add_edge("writing", "supervise")
    return builder.compile()


sound = build(Route)
unknown_route = build(RouteWithEditing)
