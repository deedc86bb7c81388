import operator
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

AUTO_LIMIT = 100000
RISKY = ["분쟁", "도난", "VIP 요청", "Chargeback"]
SAVER = MemorySaver()
SIDE_EFFECTS = []


class State(TypedDict):
    amount: int
    reason: str
    decision: str
    outcome: str
    paid: int
    trace: Annotated[list, operator.add]


def needs_approval(amount, reason):
    return amount > AUTO_LIMIT or any(word in reason for word in RISKY)


def intake(state):
    return {"trace": ["intake"]}


def triage(state):
    return "hold" if needs_approval(state["amount"], state["reason"]) else "auto"


def auto_settle(state):
    # a lowered case can end up here, so the decision counts here too
    if state["decision"] == "reject":
        return {"outcome": "rejected", "paid": 0, "trace": ["auto_settle"]}
    return {"outcome": "auto_paid", "paid": state["amount"], "trace": ["auto_settle"]}


def settle(state):
    if state["decision"] == "reject":
        return {"outcome": "rejected", "paid": 0, "trace": ["settle"]}
    return {"outcome": "settled", "paid": state["amount"], "trace": ["settle"]}


def confirm(state):
    note = f"confirm {state['amount']}"
    SIDE_EFFECTS.append(note)
    answer = interrupt(f"{state['amount']}원을 환불할까요?")
    return {"decision": answer, "trace": ["confirm"]}


def _builder(asking=False):
    g = StateGraph(State)
    g.add_node("intake", intake)
    g.add_node("auto_settle", auto_settle)
    g.add_node("settle", settle)
    if asking:
        g.add_node("confirm", confirm)
        g.add_edge("confirm", "settle")
    g.add_edge(START, "intake")
    g.add_conditional_edges(
        "intake", triage, {"auto": "auto_settle", "hold": "confirm" if asking else "settle"}
    )
    g.add_edge("auto_settle", END)
    g.add_edge("settle", END)
    return g


def _case(amount, reason):
    return {
        "amount": amount,
        "reason": reason,
        "decision": "",
        "outcome": "",
        "paid": -1,
        "trace": [],
    }


def build_graph():
    return _builder().compile()


def build_forgotten():
    return _builder().compile(interrupt_before=["settle"])


def build_pausing():
    return _builder().compile(checkpointer=SAVER, interrupt_before=["settle"])


def build_asking():
    return _builder(asking=True).compile(checkpointer=SAVER)


def run_forgotten(amount, reason):
    app = build_forgotten()
    raised, state = False, {}
    try:
        state = app.invoke(_case(amount, reason))
    except Exception:
        raised = True
    try:
        app.invoke(None)
        resumable = True
    except Exception:
        resumable = False
    return {
        "raised": raised,
        "trace": state.get("trace"),
        "outcome": state.get("outcome"),
        "resumable": resumable,
    }


def thread(name):
    return {"configurable": {"thread_id": name}}


def start_case(amount, reason, name):
    app = build_pausing()
    app.invoke(_case(amount, reason), thread(name))
    snap = app.get_state(thread(name))
    return {"next": list(snap.next), "outcome": snap.values["outcome"], "paid": snap.values["paid"]}


def resume_case(name, amount=None, decision=None):
    app, config = build_pausing(), thread(name)
    edit = {}
    if amount is not None:
        edit["amount"] = amount
    if decision is not None:
        edit["decision"] = decision
    if edit:
        app.update_state(config, {**edit, "trace": ["human"]})
    state = app.invoke(None, config)
    return {"outcome": state["outcome"], "paid": state["paid"], "trace": state["trace"]}


def ask_and_answer(amount, reason, answer, name):
    app, config = build_asking(), thread(name)
    base = len(SIDE_EFFECTS)
    state = app.invoke(_case(amount, reason), config)
    questions = [i.value for task in app.get_state(config).tasks for i in task.interrupts]
    before = len(SIDE_EFFECTS) - base
    if questions:
        state = app.invoke(Command(resume=answer), config)
    return {
        "asked": questions,
        "before": before,
        "after": len(SIDE_EFFECTS) - base,
        "outcome": state["outcome"],
        "paid": state["paid"],
    }


def handle(amount, reason, name, amount_override=None, decision=None):
    result = start_case(amount, reason, name)
    approval = "not_required"
    if result["next"]:
        result = resume_case(name, amount_override, decision)
        approval = "rejected" if result["outcome"] == "rejected" else "approved"
    return {
        "approval": approval,
        "outcome": result["outcome"],
        "paid": result["paid"],
        "requested": amount,
        "changed_by_human": result["paid"] != amount,
    }
