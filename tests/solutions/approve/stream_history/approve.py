"""Reads its runs from the stream and from the checkpoint history."""

import contextlib
import json
import os
import uuid
from typing import Annotated

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt
from typing_extensions import TypedDict

AUTO_LIMIT = 100000
RISKY = {"fraud": "the card may be stolen", "lawsuit": "legal has to see it"}
SAVER = MemorySaver()
SIDE_EFFECTS = {}
BLANK = {"decision": "", "outcome": "", "paid": -1}


def extend(old, new):
    return [*old, *new]


class State(TypedDict):
    amount: int
    reason: str
    decision: str
    outcome: str
    paid: int
    trace: Annotated[list[str], extend]


def needs_approval(amount, reason):
    return amount > AUTO_LIMIT or any(flag in reason for flag in RISKY)


def intake(state):
    return {"trace": ["intake"]}


def triage(state):
    # Once somebody has decided, the case stays on the reviewed path.
    if state.get("decision") or needs_approval(state["amount"], state["reason"]):
        return "hold"
    return "auto"


def auto_settle(state):
    return {"trace": ["auto_settle"], "outcome": "auto_settled", "paid": state["amount"]}


def settle(state):
    refused = state.get("decision") == "reject"
    return {
        "trace": ["settle"],
        "outcome": "rejected" if refused else "settled",
        "paid": 0 if refused else state["amount"],
    }


def confirm(state):
    """Every case comes through here; only held ones are asked about. Answer True or False."""
    if not needs_approval(state["amount"], state["reason"]):
        return {"trace": ["confirm"]}
    SIDE_EFFECTS["entries"] = SIDE_EFFECTS.get("entries", 0) + 1
    answer = interrupt({"pay": state["amount"], "because": state["reason"]})
    if isinstance(answer, dict):
        answer = answer.get("ok")
    ok = answer in (True, "approve", "yes")
    return {"trace": ["confirm"], "decision": "approve" if ok else "reject"}


def chain(*head):
    g = StateGraph(State)
    last = START
    for fn in head:
        g.add_node(fn.__name__, fn)
        g.add_edge(last, fn.__name__)
        last = fn.__name__
    for fn in (auto_settle, settle):
        g.add_node(fn.__name__, fn)
        g.add_edge(fn.__name__, END)
    g.add_conditional_edges(last, triage, {"auto": "auto_settle", "hold": "settle"})
    return g


def build_graph():
    return chain(intake).compile()


def build_forgotten():
    return chain(intake).compile(interrupt_before=["settle"])


def build_pausing():
    return chain(intake).compile(checkpointer=SAVER, interrupt_before=["settle"])


def build_asking():
    return chain(intake, confirm).compile(checkpointer=SAVER)


def thread(name):
    return {"configurable": {"thread_id": str(uuid.uuid5(uuid.NAMESPACE_OID, name))}}


def seed(amount, reason):
    return {"amount": amount, "reason": reason, "trace": [], **BLANK}


def run_forgotten(amount, reason):
    app = build_forgotten()
    seen = {"raised": False, "trace": [], "outcome": "", "resumable": False}
    try:
        for event in app.stream(seed(amount, reason), stream_mode="updates"):
            for node, update in event.items():
                if node.startswith("__") or not update:
                    continue
                seen["trace"] += update.get("trace", [])
                seen["outcome"] = update.get("outcome", seen["outcome"])
    except Exception:
        seen["raised"] = True
    with contextlib.suppress(Exception):
        app.invoke(None)
        seen["resumable"] = True
    return seen


def start_case(amount, reason, name):
    app = build_pausing()
    for _ in app.stream(seed(amount, reason), thread(name), stream_mode="values"):
        pass
    newest = list(app.get_state_history(thread(name)))[0]
    return {
        "next": [task.name for task in newest.tasks],
        "outcome": newest.values["outcome"],
        "paid": newest.values["paid"],
    }


def resume_case(name, amount=None, decision=None):
    app = build_pausing()
    config = thread(name)
    if amount is not None or decision is not None:
        change = {"decision": decision or "approve", "trace": ["human"]}
        if amount is not None:
            change["amount"] = amount
        config = app.update_state(config, change)
    end = app.invoke(None, config)
    return {"outcome": end["outcome"], "paid": end["paid"], "trace": tuple(end["trace"])}


def ask_and_answer(amount, reason, answer, name):
    app = build_asking()
    config = thread(name)
    SIDE_EFFECTS["entries"] = 0
    question = None
    for event in app.stream(seed(amount, reason), config, stream_mode="updates"):
        if "__interrupt__" in event:
            question = event["__interrupt__"][0].value
    counts = [SIDE_EFFECTS["entries"]]
    if question is not None:
        # 0.2.60 refuses Command(resume=False), so a boolean travels in a mapping.
        reply = {"ok": answer} if isinstance(answer, bool) else answer
        list(app.stream(Command(resume=reply), config))
    counts.append(SIDE_EFFECTS["entries"])
    end = app.get_state(config).values
    return {"question": question, "counts": counts, "outcome": end["outcome"], "paid": end["paid"]}


def handle(amount, reason, name, amount_override=None, decision=None):
    waiting = start_case(amount, reason, name)["next"]
    if waiting:
        resume_case(name, amount_override, decision)
    history = list(build_pausing().get_state_history(thread(name)))
    end = history[0].values
    requested = next(s.values["amount"] for s in history if s.next == ("intake",))
    if not waiting:
        approval = "not_required"
    elif end["outcome"] == "rejected":
        approval = "rejected"
    else:
        approval = "approved" if end["paid"] == requested else "approved_with_changes"
    return {
        "approval": approval,
        "outcome": end["outcome"],
        "paid": end["paid"],
        "requested": requested,
        "changed_by_human": end["paid"] != requested,
    }


def write_report():
    before, after = ask_and_answer(180000, "damaged", False, "report ask")["counts"]
    report = {
        "auto_limit": AUTO_LIMIT,
        "forgotten": run_forgotten(180000, "damaged"),
        "confirm_entered": {"before": before, "after": after},
    }
    plan = {
        "small": (1, None, None),
        "large": (100001, None, None),
        "trimmed": (180000, 150000, None),
        "rejected": (180000, None, "reject"),
    }
    for key, (amount, override, decision) in plan.items():
        report[key] = handle(amount, "damaged", "report " + key, override, decision)
        del report[key]["requested"], report[key]["changed_by_human"]
    with open(os.path.join(os.path.dirname(__file__), "approve_report.json"), "w") as out:
        json.dump(report, out, indent=1)


if __name__ == "__main__":
    write_report()
