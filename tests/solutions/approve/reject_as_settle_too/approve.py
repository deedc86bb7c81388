"""Refunds that wait for a reviewer."""

import operator
import re
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

AUTO_LIMIT = 100000
RISKY = ["lost parcel", "chargeback", "해외 결제"]
SAVER = MemorySaver()
SIDE_EFFECTS = []


class State(TypedDict, total=False):
    amount: int
    requested: int
    reason: str
    decision: str
    outcome: str
    paid: int
    trace: Annotated[list[str], operator.add]


def needs_approval(amount, reason):
    flagged = re.search("|".join(map(re.escape, RISKY)), reason, re.IGNORECASE)
    return amount > AUTO_LIMIT or flagged is not None


def intake(state):
    return {"requested": state["amount"], "trace": ["intake"]}


def triage(state):
    return ("auto", "hold")[needs_approval(state["amount"], state["reason"])]


def auto_settle(state):
    return {"outcome": "refunded", "paid": state["amount"], "trace": ["auto_settle"]}


def settle(state):
    if state.get("decision") == "reject":
        return {"outcome": "rejected", "paid": 0, "trace": ["settle"]}
    return {"outcome": "settled", "paid": state["amount"], "trace": ["settle"]}


def confirm(state):
    SIDE_EFFECTS.append({"paged": "reviewer", "amount": state["amount"]})
    decision = "approve"
    if needs_approval(state["amount"], state["reason"]):
        decision = interrupt({"ask": "approve or reject?", "amount": state["amount"]})
    return {"decision": decision, "trace": ["confirm"]}


def skeleton():
    sg = StateGraph(State)
    sg.add_node("intake", intake).add_node("auto_settle", auto_settle).add_node("settle", settle)
    sg.add_edge(START, "intake").add_edge("auto_settle", END).add_edge("settle", END)
    sg.add_conditional_edges("intake", triage, {"auto": "auto_settle", "hold": "settle"})
    return sg


def build_graph():
    return skeleton().compile()


def build_forgotten():
    return skeleton().compile(interrupt_before=["settle"])


def build_pausing():
    return skeleton().compile(SAVER, interrupt_before=["settle"])


def build_asking():
    sg = StateGraph(State)
    sg.add_sequence([intake, confirm, settle])
    sg.add_edge(START, "intake").add_edge("settle", END)
    return sg.compile(SAVER)


def seed(amount, reason):
    return {
        "amount": amount,
        "reason": reason,
        "decision": "",
        "outcome": "",
        "paid": -1,
        "trace": [],
    }


def attempt(graph, value):
    try:
        return graph.invoke(value), None
    except Exception as exc:
        return {}, exc


def run_forgotten(amount, reason):
    graph = build_forgotten()
    state, first_error = attempt(graph, seed(amount, reason))
    _, second_error = attempt(graph, None)
    return {
        "raised": first_error is not None,
        "trace": state.get("trace", []),
        "outcome": state.get("outcome", ""),
        "resumable": second_error is None,
    }


def thread(name):
    return {"configurable": {"thread_id": f"{name}"}}


def start_case(amount, reason, name):
    graph = build_pausing()
    for _ in graph.stream(seed(amount, reason), thread(name)):
        pass
    now = graph.get_state(thread(name))
    return {
        "next": [task.name for task in now.tasks],
        "outcome": now.values["outcome"],
        "paid": now.values["paid"],
        "name": name,
    }


def resume_case(name, amount=None, decision=None):
    graph, config = build_pausing(), thread(name)
    if decision == "reject":
        # Written in settle's place: the router does not run again and no node is left to pay.
        graph.update_state(
            config,
            {"decision": decision, "outcome": "rejected", "paid": 0, "trace": ["human"]},
            as_node="settle",
        )
    elif amount is not None:
        graph.update_state(
            config, {"amount": amount, "decision": decision or "", "trace": ["human"]}
        )
    graph.invoke(None, config)
    values = graph.get_state(config).values
    return {"outcome": values["outcome"], "paid": values["paid"], "trace": values["trace"]}


def ask_and_answer(amount, reason, answer, name):
    graph, config = build_asking(), thread(name)
    SIDE_EFFECTS.clear()
    graph.invoke(seed(amount, reason), config)
    paused = graph.get_state(config)
    before = len(SIDE_EFFECTS)
    final = graph.invoke(Command(resume=answer), config) if paused.next else paused.values
    return {
        "waiting_in": list(paused.next),
        "before": before,
        "after": len(SIDE_EFFECTS),
        "outcome": final["outcome"],
        "paid": final["paid"],
    }


def handle(amount, reason, name, amount_override=None, decision=None):
    held = start_case(amount, reason, name)["next"] != []
    if held:
        resume_case(name, amount_override, decision)
    values = build_pausing().get_state(thread(name)).values
    verdict = "rejected" if values["outcome"] == "rejected" else "approved"
    return {
        "approval": verdict if held else "not_required",
        "outcome": values["outcome"],
        "paid": values["paid"],
        "requested": values["requested"],
        "changed_by_human": values["amount"] != values["requested"],
    }
