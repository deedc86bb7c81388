"""Pydantic state, a confirm that every case passes and that routes by Command, and tuples."""

import operator
from typing import Annotated, Literal

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel

AUTO_LIMIT = 100000
RISKY = frozenset({"stolen card"})
SAVER = MemorySaver()
SIDE_EFFECTS = []


class State(BaseModel):
    amount: int
    reason: str
    decision: str = ""
    outcome: str = ""
    paid: int = -1
    trace: Annotated[list[str], operator.add] = []


def needs_approval(amount, reason):
    return not (amount < AUTO_LIMIT and RISKY.isdisjoint([reason]))


def intake(state: State):
    return {"trace": ["intake"]}


def triage(state: State):
    refused = state.decision == "reject"
    return "hold" if refused or needs_approval(state.amount, state.reason) else "auto"


def auto_settle(state: State):
    return {"outcome": "auto", "paid": state.amount, "trace": ["auto_settle"]}


def settle(state: State):
    outcome, paid = ("rejected", 0) if state.decision == "reject" else ("settled", state.amount)
    return {"outcome": outcome, "paid": paid, "trace": ["settle"]}


def confirm(state: State) -> Command[Literal["settle"]]:
    SIDE_EFFECTS.append({"asked_about": state.amount})
    answer = interrupt(["approve", "reject"])
    return Command(update={"decision": answer.strip().lower(), "trace": ["confirm"]}, goto="settle")


def build_graph(**options):
    graph = StateGraph(State).add_node(intake).add_node(auto_settle).add_node(settle)
    graph.add_edge(START, "intake")
    graph.add_conditional_edges("intake", triage, {"hold": "settle", "auto": "auto_settle"})
    return graph.compile(**options)


def build_forgotten():
    return build_graph(interrupt_before=["settle"])


def build_pausing():
    return build_graph(interrupt_before=["settle"], checkpointer=SAVER)


def build_asking():
    graph = StateGraph(State).add_node(intake).add_node(confirm).add_node(settle)
    return graph.add_edge(START, "intake").add_edge("intake", "confirm").compile(checkpointer=SAVER)


def case(amount, reason):
    return State(amount=amount, reason=reason).model_dump()


def run_forgotten(amount, reason):
    graph = build_forgotten()
    state = graph.invoke(case(amount, reason))
    try:
        resumable = bool(graph.invoke(None))
    except Exception as error:
        print("cannot resume:", error)
        resumable = False
    trace = tuple(state["trace"])
    return {"raised": 0, "trace": trace, "outcome": state["outcome"], "resumable": resumable}


def thread(name):
    return {"configurable": {"thread_id": f"cases/{name}"}}


def view(name):
    snapshot = build_pausing().get_state(thread(name))
    values = snapshot.values
    return {
        "next": snapshot.next,
        "outcome": values["outcome"],
        "paid": values["paid"],
        "trace": tuple(values["trace"]),
    }


def start_case(amount, reason, name):
    build_pausing().invoke(case(amount, reason), thread(name))
    return view(name)


def resume_case(name, amount=None, decision=None):
    graph = build_pausing()
    given = {"amount": amount, "decision": decision}
    edits = {key: value for key, value in given.items() if value is not None}
    if edits:
        graph.update_state(thread(name), edits | {"trace": ["human"]})
    while graph.get_state(thread(name)).next:
        graph.invoke(None, thread(name))
    return view(name)


def ask_and_answer(amount, reason, answer, name):
    SIDE_EFFECTS.clear()
    graph = build_asking()
    graph.invoke(case(amount, reason), thread(name))
    (task,) = graph.get_state(thread(name)).tasks
    first = len(SIDE_EFFECTS)
    state = graph.invoke(Command(resume=answer), thread(name))
    return {"options": task.interrupts[0].value, "runs": (first, len(SIDE_EFFECTS)), **state}


def handle(amount, reason, name, amount_override=None, decision=None):
    held = start_case(amount, reason, name)["next"]
    result = resume_case(name, amount_override, decision) if held else view(name)
    return {
        "approval": (decision or "approve") if held else "not_required",
        "outcome": result["outcome"],
        "paid": result["paid"],
        "requested": amount,
        "changed_by_human": "human" in result["trace"],
    }
