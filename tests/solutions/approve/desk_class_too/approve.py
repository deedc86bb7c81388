import operator
from collections import Counter
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

AUTO_LIMIT = 100000
RISKY = ("사기 의심", "고객 분쟁")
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
    if amount > AUTO_LIMIT:
        return True
    return reason.strip() in RISKY


def _payout(state, outcome):
    if state.get("decision") == "reject":
        return {"outcome": "rejected", "paid": 0}
    return {"outcome": outcome, "paid": state["amount"]}


def intake(state):
    return {"trace": ["intake"]}


def auto_settle(state):
    return {**_payout(state, "자동 지급"), "trace": ["auto"]}


def settle(state):
    return {**_payout(state, "settled"), "trace": ["settle"]}


def triage(state):
    return "hold" if needs_approval(state["amount"], state["reason"]) else "auto"


def confirm(state):
    """답은 {"decision": "approve" 또는 "reject", "amount": 고친 금액(선택)}."""
    SIDE_EFFECTS["알림"] += 1
    reply = interrupt({"amount": state["amount"], "reason": state["reason"]})
    return {
        "decision": reply["decision"],
        "amount": reply.get("amount", state["amount"]),
        "trace": ["confirm"],
    }


def _graph(gate=None, **options):
    g = StateGraph(State)
    g.add_node("intake", intake)
    g.add_node("auto_settle", auto_settle)
    g.add_node("settle", settle)
    if gate:
        g.add_node("confirm", gate)
        g.add_edge("confirm", "settle")
    g.add_edge(START, "intake")
    g.add_conditional_edges(
        "intake", triage, {"auto": "auto_settle", "hold": "confirm" if gate else "settle"}
    )
    g.add_edge("auto_settle", END)
    g.add_edge("settle", END)
    return g.compile(**options)


def build_graph():
    return _graph()


def build_forgotten():
    return _graph(interrupt_before=["settle"])


def build_pausing():
    return _graph(checkpointer=SAVER, interrupt_before=["settle"])


def build_asking():
    return _graph(confirm, checkpointer=SAVER)


def thread(name):
    return {"configurable": {"thread_id": "case-" + name}}


def blank(amount, reason):
    return dict(amount=amount, reason=reason, decision="", outcome="", paid=-1, trace=[])


class Desk:
    """환불 한 건을 다루는 창구."""

    def __init__(self, app, name):
        self.app = app
        self.config = thread(name)

    def run(self, value):
        self.app.invoke(value, self.config)
        return self

    @property
    def snapshot(self):
        return self.app.get_state(self.config)

    def pick(self, *keys):
        values = self.snapshot.values
        return {key: values[key] for key in keys}


def run_forgotten(amount, reason):
    app = build_forgotten()
    try:
        state, raised = app.invoke(blank(amount, reason)), ""
    except Exception as e:
        state, raised = blank(amount, reason), repr(e)
    try:
        resumable = bool(app.invoke(None, thread("forgotten")))
    except Exception:
        resumable = False
    return {
        "raised": raised,
        "trace": state["trace"],
        "outcome": state["outcome"],
        "resumable": resumable,
    }


def start_case(amount, reason, name):
    desk = Desk(build_pausing(), name).run(blank(amount, reason))
    return {"next": list(desk.snapshot.next), **desk.pick("outcome", "paid")}


def resume_case(name, amount=None, decision=None):
    desk = Desk(build_pausing(), name)
    edit = {}
    if decision == "reject":
        edit = {"decision": "reject"}  # 거절이면 금액은 볼 필요가 없다
    elif amount is not None:
        edit = {"amount": amount}
    if edit:
        desk.app.update_state(desk.config, dict(edit, trace=["human"]))
    return desk.run(None).pick("outcome", "paid", "trace")


def ask_and_answer(amount, reason, answer, name):
    desk = Desk(build_asking(), name)
    counts = [sum(SIDE_EFFECTS.values())]
    tasks = desk.run(blank(amount, reason)).snapshot.tasks
    counts.append(sum(SIDE_EFFECTS.values()))
    if tasks:
        desk.run(Command(resume=answer))
    counts.append(sum(SIDE_EFFECTS.values()))
    return {
        "payload": tasks[0].interrupts[0].value if tasks else None,
        "before": counts[1] - counts[0],
        "after": counts[2] - counts[0],
        **desk.pick("decision", "outcome", "paid"),
    }


def handle(amount, reason, name, amount_override=None, decision=None):
    result = start_case(amount, reason, name)
    held = bool(result["next"])
    if held:
        result = resume_case(name, amount=amount_override, decision=decision)
    rejected = result["outcome"] == "rejected"
    changed = held and not rejected and result["paid"] != amount
    if not held:
        approval = "not_required"
    elif rejected:
        approval = "반려"
    else:
        approval = "수정 승인" if changed else "승인"
    return {
        "approval": approval,
        "outcome": result["outcome"],
        "paid": result["paid"],
        "requested": amount,
        "changed_by_human": changed,
    }
