import json
import operator
import uuid
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, StateGraph
from langgraph.types import Command, interrupt

REPORT = "/course/aghitl/approve_report.json"
AUTO_LIMIT = 100000
RISKY = {"소송", "명의 도용", "fraud"}
SAVER = MemorySaver()
SIDE_EFFECTS = 0


class State(TypedDict):
    amount: int
    reason: str
    decision: str
    outcome: str
    paid: int
    trace: Annotated[list, operator.add]


def needs_approval(amount, reason):
    for word in RISKY:
        if word in reason.lower():
            return True
    return amount > AUTO_LIMIT


def intake(state):
    return {"trace": ["intake"]}


def triage(state):
    if state.get("decision"):  # 사람이 이미 판단한 건은 자동으로 보내지 않는다
        return "hold"
    return "hold" if needs_approval(state["amount"], state["reason"]) else "auto"


def auto_settle(state):
    return {"outcome": "auto", "paid": state["amount"], "trace": ["auto_settle"]}


def settle(state):
    if state["decision"] == "reject":
        return {"outcome": "rejected", "paid": 0, "trace": ["settle"]}
    return {"outcome": "settled", "paid": state["amount"], "trace": ["settle"]}


def confirm(state):
    global SIDE_EFFECTS
    SIDE_EFFECTS += 1
    answer = interrupt("승인하시겠습니까? (approve/reject)")
    if answer == "approve":
        return {
            "decision": "approve",
            "outcome": "settled",
            "paid": state["amount"],
            "trace": ["confirm"],
        }
    return {"decision": "reject", "outcome": "rejected", "paid": 0, "trace": ["confirm"]}


def make(held_name, held_node):
    g = StateGraph(State)
    g.add_node("intake", intake)
    g.add_node("auto_settle", auto_settle)
    g.add_node(held_name, held_node)
    g.set_entry_point("intake")
    g.add_conditional_edges("intake", triage, {"auto": "auto_settle", "hold": held_name})
    g.add_edge("auto_settle", END)
    g.add_edge(held_name, END)
    return g


def build_graph():
    return make("settle", settle).compile()


def build_forgotten():
    return make("settle", settle).compile(interrupt_before=["settle"])


def build_pausing():
    return make("settle", settle).compile(checkpointer=SAVER, interrupt_before=["settle"])


def build_asking():
    return make("confirm", confirm).compile(checkpointer=MemorySaver())


PAUSING = build_pausing()


def initial(amount, reason):
    return {
        "amount": amount,
        "reason": reason,
        "decision": "",
        "outcome": "",
        "paid": -1,
        "trace": [],
    }


def run_forgotten(amount, reason):
    app = build_forgotten()
    out = {"raised": False, "trace": [], "outcome": "", "resumable": False}
    try:
        state = app.invoke(initial(amount, reason))
    except Exception:
        out["raised"] = True
        return out
    out["trace"], out["outcome"] = state["trace"], state["outcome"]
    try:
        app.invoke(None)
    except Exception as e:
        print("이어갈 수 없음:", type(e).__name__)
    else:
        out["resumable"] = True
    return out


def thread(name):
    return {"configurable": {"thread_id": str(uuid.uuid5(uuid.NAMESPACE_OID, name))}}


def start_case(amount, reason, name):
    state = PAUSING.invoke(initial(amount, reason), thread(name))
    return {
        "next": list(PAUSING.get_state(thread(name)).next),
        "outcome": state["outcome"],
        "paid": state["paid"],
    }


def resume_case(name, amount=None, decision=None):
    if amount is not None or decision:
        patch = {"decision": decision or "approve", "trace": ["human"]}
        if amount is not None:
            patch["amount"] = amount
        PAUSING.update_state(thread(name), patch)
    state = PAUSING.invoke(None, thread(name))
    return {"outcome": state["outcome"], "paid": state["paid"], "trace": state["trace"]}


def ask_and_answer(amount, reason, answer, name):
    global SIDE_EFFECTS
    SIDE_EFFECTS = 0
    app = build_asking()
    state = app.invoke(initial(amount, reason), thread(name))
    before, question = SIDE_EFFECTS, None
    for task in app.get_state(thread(name)).tasks:
        question = task.interrupts[0].value
        state = app.invoke(Command(resume=answer), thread(name))
    return {
        "question": question,
        "before": before,
        "after": SIDE_EFFECTS,
        "outcome": state["outcome"],
        "paid": state["paid"],
    }


def handle(amount, reason, name, amount_override=None, decision=None):
    r = start_case(amount, reason, name)
    approval, changed = "not_required", False
    if "settle" in r["next"]:
        r = resume_case(name, amount_override, decision)
        approval = "reviewed"
        changed = amount_override is not None and amount_override != amount
    return {
        "approval": approval,
        "outcome": r["outcome"],
        "paid": r["paid"],
        "requested": amount,
        "changed_by_human": changed,
    }


def sample(amount, **edits):
    r = handle(amount, "단순 변심", uuid.uuid4().hex, **edits)
    return {k: r[k] for k in ("approval", "outcome", "paid")}


asked = ask_and_answer(480000, "단순 변심", "approve", "demo")
with open(REPORT, "w", encoding="utf-8") as f:
    json.dump(
        {
            "auto_limit": AUTO_LIMIT,
            "forgotten": run_forgotten(480000, "단순 변심"),
            "small": sample(9900),
            "large": sample(480000),
            "trimmed": sample(480000, amount_override=70000),
            "rejected": sample(480000, decision="reject"),
            "confirm_entered": {"before": asked["before"], "after": asked["after"]},
        },
        f,
        ensure_ascii=False,
        indent=2,
    )
