"""Sound graphs that need a recent LangGraph: deferred nodes, Overwrite and runtime context."""

import operator
from dataclasses import dataclass
from typing import Annotated

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, Overwrite, interrupt
from typing_extensions import TypedDict


class Request(TypedDict):
    subject: str
    thorough: bool


class State(Request):
    notes: Annotated[list[str], operator.add]
    report: str


def noting(*names, context=None):
    builder = StateGraph(State, context, input_schema=Request)
    for name in names:
        builder.add_node(name, lambda state, name=name: {"notes": [name]})
    return builder


def write_report(state):
    return {"report": ", ".join(state["notes"])}


def deferred_fan_in():
    builder = noting("skim", "read", "reread").add_node(write_report, defer=True)
    builder.add_conditional_edges(
        START, lambda state: ["skim", "read"] if state["thorough"] else ["skim"], ["skim", "read"]
    )
    builder.add_edge("read", "reread")
    return builder.add_edge("skim", "write_report").add_edge("reread", "write_report").compile()


def deferred_join():
    builder = noting("skim", "read").add_node(write_report, defer=True)
    builder.add_edge(START, "skim").add_edge(START, "read")
    return builder.add_edge(["skim", "read"], "write_report").compile()


def overwrites():
    def tidy(state):
        return {"notes": Overwrite([*state["notes"], "tidied"] if state["thorough"] else [])}

    builder = noting("skim").add_sequence([tidy, write_report])
    return builder.add_edge(START, "skim").add_edge("skim", "tidy").compile()


def overwrites_first():
    builder = noting().add_node("reset", lambda state: {"notes": Overwrite(["fresh"])})
    return builder.add_edge(START, "reset").compile()


@dataclass
class Tenant:
    name: str
    language: str = "en"


def runtime_context():
    def sign(state, runtime: Runtime[Tenant]):
        return {"report": f"{runtime.context.name}/{runtime.context.language}: {state['subject']}"}

    return noting(context=Tenant).add_node(sign).add_edge(START, "sign").compile()


def parallel_questions():
    builder = noting()
    for name in ("legal", "finance"):
        builder.add_node(name, lambda state, name=name: {"notes": [str(interrupt(f"{name}?"))]})
        builder.add_edge(START, name)
    return builder.compile(MemorySaver())


def handoff_from_subgraph_node():
    def escalate(state):
        return Command(graph=Command.PARENT, update={"notes": ["escalated"]}, goto="manager")

    child = StateGraph(Request).add_node(escalate).add_edge(START, "escalate").compile()
    builder = noting("manager").add_node("clerk", child, destinations=("manager",))
    return builder.add_edge(START, "clerk").compile()
