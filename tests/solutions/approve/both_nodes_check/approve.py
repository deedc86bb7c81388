"""Exact reasons, the limit itself held, and a lowered case left to an auto_settle that checks."""

import operator
from collections import Counter
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

AUTO_LIMIT = 100_000
RISKY = {"파손", "오배송", "중복 결제"}
SAVER = MemorySaver()
SIDE_EFFECTS = Counter()


class State(TypedDict):
    amount: int
    reason: str
    decision: str
    outcome: str
    paid: int
    trace: Annotated[list, operator.add]


def needs_approval(amount, reason):
    return amount >= AUTO_LIMIT or reason in RISKY


def intake(state):
    print("접수:", state["amount"], state["reason"])
    return {"trace": ["intake"]}


def triage(state):
    if needs_approval(state["amount"], state["reason"]):
        return "hold"
    return "auto"


def pay(state, node, outcome):
    if state.get("decision") == "reject":
        return {"outcome": "rejected", "paid": 0, "trace": [node]}
    return {"outcome": outcome, "paid": state["amount"], "trace": [node]}


def auto_settle(state):
    return pay(state, "auto_settle", "자동 환불")


def settle(state):
    return pay(state, "settle", "settled")


def confirm(state):
    SIDE_EFFECTS["confirm"] += 1
    answer = interrupt({"question": "승인할까요?", "amount": state["amount"]})
    decision = "approve" if answer in ("yes", "approve") else "reject"
    return {"decision": decision, "trace": ["confirm"]}


def builder(asking=False):
    g = StateGraph(State)
    g.add_node("settle", settle)
    g.add_node("auto_settle", auto_settle)
    g.add_node("intake", intake)
    if asking:
        g.add_node("confirm", confirm)
        g.add_edge("confirm", "settle")
    g.add_edge(START, "intake")
    routes = {"auto": "auto_settle", "hold": "confirm" if asking else "settle"}
    g.add_conditional_edges("intake", triage, routes)
    g.add_edge("auto_settle", END)
    g.add_edge("settle", END)
    return g


def build_graph():
    return builder().compile()


def build_forgotten():
    return builder().compile(interrupt_before=["settle"])


def build_pausing():
    return builder().compile(checkpointer=SAVER, interrupt_before=["settle"])


def build_asking():
    return builder(asking=True).compile(checkpointer=MemorySaver())


def initial(amount, reason):
    blank = {"decision": "", "outcome": "", "paid": -1, "trace": []}
    return {"amount": amount, "reason": reason, **blank}


def run_forgotten(amount, reason):
    graph = build_forgotten()
    raised, state = None, {}
    try:
        state = graph.invoke(initial(amount, reason))
    except Exception as error:
        raised = type(error).__name__
    try:
        graph.invoke(None)
        resumable = True
    except Exception:
        resumable = False
    return {
        "raised": raised,
        "trace": state.get("trace"),
        "outcome": state.get("outcome") or None,
        "resumable": resumable,
    }


def thread(name):
    return {"configurable": {"thread_id": "refund-" + name}}


def start_case(amount, reason, name):
    graph = build_pausing()
    state = graph.invoke(initial(amount, reason), thread(name))
    waiting = graph.get_state(thread(name)).next
    return {"next": waiting, "outcome": state["outcome"], "paid": state["paid"]}


def resume_case(name, amount=None, decision=None):
    graph = build_pausing()
    edits = {}
    if amount is not None:
        edits["amount"] = amount
    if decision == "reject":
        edits["decision"] = decision
    if edits:
        graph.update_state(thread(name), {**edits, "trace": ["human"] * len(edits)})
    return graph.invoke(None, thread(name))


def ask_and_answer(amount, reason, answer, name):
    graph = build_asking()
    graph.invoke(initial(amount, reason), thread(name))
    tasks = graph.get_state(thread(name)).tasks
    if not tasks:
        return {"question": None}
    state = graph.invoke(Command(resume=answer), thread(name))
    return {"question": tasks[0].interrupts[0].value, "state": state}


def handle(amount, reason, name, amount_override=None, decision=None):
    state = start_case(amount, reason, name)
    held = bool(state["next"])
    if held:
        state = resume_case(name, amount_override, decision)
    return {
        "approval": "required" if held else "not_required",
        "outcome": state["outcome"],
        "paid": state["paid"],
        "requested": amount,
        "changed_by_human": amount_override is not None or decision is not None,
    }
