"""An async tutor that streams its explanation, then streams a tool call to set an exercise."""

from langchain_anthropic import ChatAnthropic
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_openai import ChatOpenAI
from langgraph.graph import START
from langgraph.types import StreamWriter
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph

EXERCISES = ["warm-up", "practice", "challenge"]
explainer = (
    ChatPromptTemplate.from_messages([("system", "You teach."), ("human", "Explain {topic}.")])
    | ChatAnthropic(model="claude-sonnet-4-5")
    | StrOutputParser()
)


class SetExercise(BaseModel):
    """Give the pupil one of the exercises."""

    index: int = Field(ge=0)


class Lesson(TypedDict):
    topic: str


class State(Lesson):
    explanation: str
    homework: list[str]


async def explain(state: State, writer: StreamWriter):
    pieces = []
    async for piece in explainer.astream({"topic": state["topic"]}):
        writer(piece)
        pieces.append(piece)
    return {"explanation": "".join(pieces)}


async def chosen_indexes(state):
    planner = ChatOpenAI(model="gpt-4o-mini", streaming=True).bind_tools([SetExercise])
    reply = None
    async for chunk in planner.astream(f"Set some of {EXERCISES} on: {state['explanation']}"):
        reply = chunk if reply is None else reply + chunk
    return [SetExercise(**call["args"]).index for call in reply.tool_calls]


async def assign(state: State):
    return {"homework": [EXERCISES[i] for i in await chosen_indexes(state) if i < len(EXERCISES)]}


async def assign_unchecked(state: State):
    return {"homework": [EXERCISES[i] for i in await chosen_indexes(state)]}


def build(assigner):
    builder = state_graph(State, Lesson)
    builder.add_sequence([explain, ("assign", assigner)])
    builder.add_edge(START, "explain")
    return builder.compile()


sound = build(assign)
index_out_of_range = build(assign_unchecked)
