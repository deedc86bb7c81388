"""A rejection is written in place of settle; graphs compiled once; an integer counts entries."""

from __future__ import annotations

from operator import add
from typing import Annotated, TypedDict

import policy
from langgraph.checkpoint.memory import MemorySaver
from langgraph.errors import EmptyInputError
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt
from policy import needs_approval

AUTO_LIMIT = policy.AUTO_LIMIT
RISKY = policy.RISKY
SAVER = MemorySaver()
SIDE_EFFECTS = 0


class State(TypedDict, total=False):
    amount: int
    reason: str
    requested: int
    decision: str
    outcome: str
    paid: int
    note: str
    trace: Annotated[list[str], add]


def intake(state: State) -> State:
    return {"requested": state["amount"], "trace": ["intake"]}


def triage(state: State) -> str:
    return "hold" if needs_approval(state["amount"], state["reason"]) else "auto"


def auto_settle(state: State) -> State:
    return {"outcome": "settled", "paid": state["amount"], "trace": ["auto_settle"]}


def settle(state: State) -> State:
    return {"outcome": "settled", "paid": state["amount"], "trace": ["settle"]}


def confirm(state: State) -> State:
    global SIDE_EFFECTS
    SIDE_EFFECTS += 1
    note = ""
    if triage(state) == "hold":
        note = interrupt("메모를 남겨 주세요")
    return {"note": note, "trace": ["confirm"]}


def make(*front) -> StateGraph:
    graph = StateGraph(State).add_sequence(front)
    graph.add_node(auto_settle).add_node(settle)
    graph.add_edge(START, "intake")
    routes = {"auto": "auto_settle", "hold": "settle"}
    graph.add_conditional_edges(front[-1].__name__, triage, path_map=routes)
    return graph.add_edge("auto_settle", END).add_edge("settle", END)


PLAIN = make(intake).compile()
FORGOTTEN = make(intake).compile(interrupt_before=["settle"])
PAUSING = make(intake).compile(SAVER, interrupt_before=["settle"])
ASKING = make(intake, confirm).compile(SAVER)


def build_graph():
    return PLAIN


def build_forgotten():
    return FORGOTTEN


def build_pausing():
    return PAUSING


def build_asking():
    return ASKING


def case(amount: int, reason: str) -> State:
    return {"amount": amount, "reason": reason, "outcome": "", "paid": -1}


def run_forgotten(amount, reason):
    state = FORGOTTEN.invoke(case(amount, reason))
    report = {"raised": "", "trace": state["trace"], "outcome": state["outcome"], "resumable": True}
    try:
        FORGOTTEN.invoke(None, thread("forgotten"))
    except EmptyInputError:
        report["resumable"] = False
    return report


def thread(name):
    return {"configurable": {"thread_id": name.encode().hex() + "-case"}}


def start_case(amount, reason, name):
    for _ in PAUSING.stream(case(amount, reason), thread(name)):
        pass
    snapshot = PAUSING.get_state(thread(name))
    return {**snapshot.values, "next": list(snapshot.next)}


def resume_case(name, *, amount=None, decision=None):
    config = thread(name)
    if not PAUSING.get_state(config).next:
        return {"error": "대기 중인 건이 아닙니다"}
    if decision == "reject":
        verdict = {"decision": decision, "outcome": "rejected", "paid": 0, "trace": ["human"]}
        PAUSING.update_state(config, verdict, as_node="settle")
        return PAUSING.get_state(config).values
    for key, value in (("amount", amount), ("decision", decision)):
        if value is not None:
            PAUSING.update_state(config, {key: value, "trace": ["human"]}, as_node="intake")
    return PAUSING.invoke(None, config=config)


def ask_and_answer(amount, reason, answer, name):
    global SIDE_EFFECTS
    SIDE_EFFECTS = 0
    ASKING.invoke(case(amount, reason), thread(name))
    entries = [SIDE_EFFECTS]
    questions = [i.value for t in ASKING.get_state(thread(name)).tasks for i in t.interrupts]
    if questions:
        ASKING.invoke(Command(resume=answer), thread(name))
    return {"questions": questions, "entries": [*entries, SIDE_EFFECTS]}


def handle(amount, reason, name, amount_override=None, decision=None):
    state = start_case(amount, reason, name)
    approval = "not_required"
    if state["next"]:
        approval = "사람이 검토함"
        state = resume_case(name, amount=amount_override, decision=decision)
    return {
        "approval": approval,
        "outcome": state["outcome"],
        "paid": state["paid"],
        "requested": state["requested"],
        "changed_by_human": state["paid"] != state["requested"],
        "trace": state["trace"],
    }


print(handle(420000, "단순 변심", "시연용 환불 0001", amount_override=300000))
print(ask_and_answer(420000, "단순 변심", "확인함", "시연용 환불 0002"))
