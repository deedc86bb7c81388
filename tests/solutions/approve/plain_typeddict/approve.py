"""Refunds that wait for a person."""

import json
import operator
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

AUTO_LIMIT = 100000
RISKY = {"fraud", "chargeback", "도난", "VIP complaint"}
SAVER = MemorySaver()
SIDE_EFFECTS = []


def needs_approval(amount, reason):
    return amount > AUTO_LIMIT or reason in RISKY


class State(TypedDict):
    amount: int
    reason: str
    decision: str
    outcome: str
    paid: int
    trace: Annotated[list, operator.add]


def intake(state):
    return {"trace": ["intake"]}


def triage(state):
    return "hold" if needs_approval(state["amount"], state["reason"]) else "auto"


def auto_settle(state):
    # an edit can move a held case over here, so look at the decision too
    if state["decision"] == "reject":
        return {"outcome": "rejected", "paid": 0, "trace": ["auto_settle"]}
    return {"outcome": "auto", "paid": state["amount"], "trace": ["auto_settle"]}


def settle(state):
    if state["decision"] == "reject":
        return {"outcome": "rejected", "paid": 0, "trace": ["settle"]}
    return {"outcome": "settled", "paid": state["amount"], "trace": ["settle"]}


def wire():
    g = StateGraph(State)
    g.add_node("intake", intake)
    g.add_node("auto_settle", auto_settle)
    g.add_node("settle", settle)
    g.add_edge(START, "intake")
    g.add_conditional_edges("intake", triage, {"auto": "auto_settle", "hold": "settle"})
    g.add_edge("auto_settle", END)
    g.add_edge("settle", END)
    return g


def fresh(amount, reason):
    return dict(amount=amount, reason=reason, decision="", outcome="", paid=-1, trace=[])


def build_graph():
    return wire().compile()


def build_forgotten():
    return wire().compile(interrupt_before=["settle"])


def run_forgotten(amount, reason):
    app = build_forgotten()
    out, raised = {}, False
    try:
        out = app.invoke(fresh(amount, reason))
    except Exception:
        raised = True
    try:
        app.invoke(None)
        resumable = True
    except Exception:
        resumable = False
    return {
        "raised": raised,
        "trace": out.get("trace", []),
        "outcome": out.get("outcome", ""),
        "resumable": resumable,
    }


def build_pausing():
    return wire().compile(checkpointer=SAVER, interrupt_before=["settle"])


def thread(name):
    return {"configurable": {"thread_id": name}}


def start_case(amount, reason, name):
    app = build_pausing()
    app.invoke(fresh(amount, reason), thread(name))
    snap = app.get_state(thread(name))
    return {"next": list(snap.next), "outcome": snap.values["outcome"], "paid": snap.values["paid"]}


def resume_case(name, amount=None, decision=None):
    app = build_pausing()
    config = thread(name)
    edit = {}
    if amount is not None:
        edit["amount"] = amount
    if decision is not None:
        edit["decision"] = decision
    if edit:
        edit["trace"] = ["human"]
        app.update_state(config, edit)
    out = app.invoke(None, config)
    return {"outcome": out["outcome"], "paid": out["paid"], "trace": out["trace"]}


def confirm(state):
    SIDE_EFFECTS.append(f"asked about {state['amount']}")
    answer = interrupt(f"Refund {state['amount']} won?")
    return {"decision": answer, "trace": ["confirm"]}


def build_asking():
    g = StateGraph(State)
    g.add_node("intake", intake)
    g.add_node("confirm", confirm)
    g.add_node("auto_settle", auto_settle)
    g.add_node("settle", settle)
    g.add_edge(START, "intake")
    g.add_conditional_edges("intake", triage, {"auto": "auto_settle", "hold": "confirm"})
    g.add_edge("confirm", "settle")
    g.add_edge("auto_settle", END)
    g.add_edge("settle", END)
    return g.compile(checkpointer=SAVER)


def ask_and_answer(amount, reason, answer, name):
    SIDE_EFFECTS.clear()
    app = build_asking()
    config = thread(name)
    out = app.invoke(fresh(amount, reason), config)
    tasks = app.get_state(config).tasks
    before = len(SIDE_EFFECTS)
    question = None
    if tasks:
        question = tasks[0].interrupts[0].value
        out = app.invoke(Command(resume=answer), config)
    return {
        "question": question,
        "before": before,
        "after": len(SIDE_EFFECTS),
        "outcome": out["outcome"],
        "paid": out["paid"],
    }


def handle(amount, reason, name, amount_override=None, decision=None):
    out = start_case(amount, reason, name)
    approval = "not_required"
    if out["next"]:
        out = resume_case(name, amount=amount_override, decision=decision)
        approval = "rejected" if out["outcome"] == "rejected" else "approved"
    return {
        "approval": approval,
        "outcome": out["outcome"],
        "paid": out["paid"],
        "requested": amount,
        "changed_by_human": out["paid"] != amount,
    }


def write_report():
    def short(result):
        return {key: result[key] for key in ("approval", "outcome", "paid")}

    asked = ask_and_answer(300000, "late", "approve", "report-ask")
    report = {
        "auto_limit": AUTO_LIMIT,
        "forgotten": run_forgotten(300000, "late"),
        "small": short(handle(30000, "late", "report-small")),
        "large": short(handle(300000, "late", "report-large")),
        "trimmed": short(handle(300000, "late", "report-trimmed", 80000)),
        "rejected": short(handle(300000, "late", "report-rejected", decision="reject")),
        "confirm_entered": {"before": asked["before"], "after": asked["after"]},
    }
    Path(__file__).with_name("approve_report.json").write_text(json.dumps(report, indent=2))


if __name__ == "__main__":
    write_report()
