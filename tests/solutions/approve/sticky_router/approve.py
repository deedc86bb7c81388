from __future__ import annotations

from functools import cache
from operator import add
from typing import Annotated, Literal, TypedDict

from langgraph.checkpoint.memory import MemorySaver
from langgraph.errors import EmptyInputError
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

AUTO_LIMIT = 100_000
RISKY = frozenset({"fraud", "legal threat", "duplicate claim"})
SAVER = MemorySaver()
SIDE_EFFECTS = {"confirm": 0}


class State(TypedDict, total=False):
    amount: int
    reason: str
    decision: str
    outcome: str
    paid: int
    reviewed: bool
    trace: Annotated[list[str], add]


def needs_approval(amount: int, reason: str) -> bool:
    return amount >= AUTO_LIMIT or reason in RISKY


def intake(state: State):
    return {"trace": ["intake"]}


def triage(state: State) -> Literal["auto", "hold"]:
    # update_state runs this router again; a case that a person touched stays held
    if state.get("reviewed") or needs_approval(state["amount"], state["reason"]):
        return "hold"
    return "auto"


def auto_settle(state: State):
    return {"outcome": "settled", "paid": state["amount"], "trace": ["auto_settle"]}


def settle(state: State):
    rejected = state.get("decision") == "reject"
    return {
        "outcome": "rejected" if rejected else "settled",
        "paid": 0 if rejected else state["amount"],
        "trace": ["settle"],
    }


def confirm(state: State):
    SIDE_EFFECTS["confirm"] += 1
    reply = interrupt({"question": "Pay this refund?", "amount": state["amount"]})
    agreed = reply is True or str(reply).lower() in {"y", "yes", "approve"}
    return {"decision": "approve" if agreed else "reject", "trace": ["confirm"]}


def blueprint(hold="settle"):
    graph = StateGraph(State)
    for node in (intake, auto_settle, settle):
        graph.add_node(node)
    graph.add_edge(START, "intake")
    graph.add_conditional_edges("intake", triage, {"auto": "auto_settle", "hold": hold})
    graph.add_edge("auto_settle", END)
    graph.add_edge("settle", END)
    return graph


def new_case(amount, reason):
    return State(amount=amount, reason=reason, decision="", outcome="", paid=-1, trace=[])


@cache
def build_graph():
    return blueprint().compile()


@cache
def build_forgotten():
    return blueprint().compile(interrupt_before=["settle"])


@cache
def build_pausing():
    return blueprint().compile(checkpointer=SAVER, interrupt_before=["settle"])


@cache
def build_asking():
    graph = blueprint(hold="confirm")
    graph.add_node(confirm)
    graph.add_edge("confirm", "settle")
    return graph.compile(checkpointer=SAVER)


def run_forgotten(amount, reason):
    report = {"raised": None, "trace": [], "outcome": None, "resumable": True}
    try:
        state = build_forgotten().invoke(new_case(amount, reason))
        report.update(trace=state["trace"], outcome=state["outcome"] or None)
    except Exception as error:
        report["raised"] = type(error).__name__
    try:
        build_forgotten().invoke(None)
    except EmptyInputError:
        report["resumable"] = False
    return report


def thread(name):
    return {"configurable": {"thread_id": f"refund/{name}"}}


def start_case(amount, reason, name):
    config = thread(name)
    if build_pausing().get_state(config).values:
        raise ValueError(f"case {name!r} already exists")
    state = build_pausing().invoke(new_case(amount, reason), config)
    return {
        "next": build_pausing().get_state(config).next,
        "outcome": state["outcome"],
        "paid": state["paid"],
    }


def resume_case(name, amount=None, decision=None):
    app, config = build_pausing(), thread(name)
    if not app.get_state(config).next:
        raise LookupError(f"case {name!r} is not waiting")
    for key, value in (("amount", amount), ("decision", decision)):
        if value is not None:
            app.update_state(
                config, {key: value, "reviewed": True, "trace": ["human"]}, as_node="intake"
            )
    state = app.invoke(None, config)
    return {key: state[key] for key in ("outcome", "paid", "trace")}


def ask_and_answer(amount, reason, answer, name):
    app, config = build_asking(), thread(name)
    SIDE_EFFECTS["confirm"] = 0
    app.invoke(new_case(amount, reason), config)
    tasks = app.get_state(config).tasks
    entered = {"before": SIDE_EFFECTS["confirm"]}
    if tasks:
        # 0.2.60 cannot resume with a falsy value
        app.invoke(Command(resume=answer or "no"), config)
    entered["after"] = SIDE_EFFECTS["confirm"]
    return {
        "question": tasks[0].interrupts[0].value if tasks else None,
        "entered": entered,
        "state": app.get_state(config).values,
    }


def handle(amount, reason, name, amount_override=None, decision=None):
    first = start_case(amount, reason, name)
    if not first["next"]:
        return {
            "approval": "not_required",
            "outcome": first["outcome"],
            "paid": first["paid"],
            "requested": amount,
            "changed_by_human": False,
        }
    last = resume_case(name, amount=amount_override, decision=decision)
    return {
        "approval": "denied" if last["outcome"] == "rejected" else "granted",
        "outcome": last["outcome"],
        "paid": last["paid"],
        "requested": amount,
        "changed_by_human": "human" in last["trace"],
    }
