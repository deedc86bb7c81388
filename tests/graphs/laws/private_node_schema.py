"""On one branch a Command hands a score to a node with a schema of its own, and it is streamed."""

from typing import Literal

from langgraph.graph import END, START
from langgraph.types import Command
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Applicant(TypedDict):
    first_loan: bool


class State(Applicant):
    decision: str


class Scored(TypedDict):
    risk_score: int


async def underwrite(state: Scored):
    return {"decision": "refer" if state["risk_score"] > 50 else "accept"}


async def score_into_state(state) -> Command[Literal["underwrite", "__end__"]]:
    if state["first_loan"]:
        return Command(update={"risk_score": 70}, goto="underwrite")
    return Command(update={"decision": "accept"}, goto=END)


async def score_locally(state):
    return await underwrite({"risk_score": 70 if state["first_loan"] else 0})


leaking = state_graph(State, Applicant)
leaking.add_node(underwrite)
leaking.add_node("score", score_into_state)
leaking.add_edge(START, "score")
faulty = leaking.compile()

discreet = state_graph(State, Applicant)
discreet.add_node("score", score_locally)
discreet.add_edge(START, "score")
sound = discreet.compile()
