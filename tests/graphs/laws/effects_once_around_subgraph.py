"""An async node takes a deposit, then calls a subgraph that pauses for long stays only."""

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph

DEPOSITS = []


async def take_deposit(nights):
    DEPOSITS.append(nights)


class Stay(TypedDict):
    nights: int


class State(Stay):
    confirmed: bool


async def ask_manager(state):
    return {"confirmed": state["nights"] <= 14 or bool(interrupt("Allow this long stay?"))}


vetting = StateGraph(State).add_node(ask_manager).add_edge(START, "ask_manager").compile()


async def deposit(state):
    await take_deposit(state["nights"])
    return {"confirmed": False}


async def vet(state):
    vetted = await vetting.ainvoke({"nights": state["nights"]})
    return {"confirmed": vetted["confirmed"]}


async def deposit_and_vet(state):
    await deposit(state)
    return await vet(state)


def build(*nodes):
    builder = state_graph(State, Stay)
    builder.add_sequence(nodes)
    builder.add_edge(START, nodes[0].__name__)
    return builder.compile(checkpointer=MemorySaver())


faulty = build(deposit_and_vet)
sound = build(deposit, vet)
