"""Terse version: tables, closures, and SQLite for the checkpoints."""

import json
import re
import sqlite3
from functools import partial
from operator import add, itemgetter
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph import graph as lg
from langgraph import types as lgt
from langgraph.checkpoint.sqlite import SqliteSaver

AUTO_LIMIT = 10**5
RISKY = ("Fraud", "Charge-back", "보이스피싱")
SAVER = SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False))
SIDE_EFFECTS = []


class State(TypedDict):
    amount: int
    reason: str
    decision: str
    outcome: str
    paid: int
    requested: int
    trace: Annotated[list, add]


def needs_approval(amount, reason):
    risky = re.search("|".join(map(re.escape, RISKY)), reason, re.IGNORECASE)
    return bool(risky) or amount > AUTO_LIMIT


def payer(node, outcome):
    def run(s):
        match s.get("decision"):
            case "reject":
                return dict(outcome="rejected", paid=0, trace=[node])
            case _:
                return dict(outcome=outcome, paid=s["amount"], trace=[node])

    return run


def intake(s):
    return dict(requested=s["amount"], trace=["intake"])


def triage(s):
    return ("auto", "hold")[needs_approval(*itemgetter("amount", "reason")(s))]


def confirm(s):
    SIDE_EFFECTS.append(s["amount"])
    return dict(decision=lgt.interrupt(f"{s['amount']:,}: approve or reject?"), trace=["confirm"])


auto_settle, settle = payer("auto_settle", "instant"), payer("settle", "settled")
NODES = dict(intake=intake, auto_settle=auto_settle, settle=settle)
EDGES = [(lg.START, "intake"), ("auto_settle", lg.END), ("settle", lg.END)]


def make(nodes=NODES, edges=EDGES, hold="settle", **options):
    g = lg.StateGraph(State)
    for name, fn in nodes.items():
        g.add_node(name, fn)
    for edge in edges:
        g.add_edge(*edge)
    g.add_conditional_edges("intake", triage, dict(auto="auto_settle", hold=hold))
    return g.compile(**options)


build_graph = partial(make)
build_forgotten = partial(make, interrupt_before=["settle"])
build_pausing = partial(make, interrupt_before=["settle"], checkpointer=SAVER)
build_asking = partial(
    make,
    NODES | dict(confirm=confirm),
    [*EDGES, ("confirm", "settle")],
    "confirm",
    checkpointer=SAVER,
)


def pick(mapping, keys):
    return {k: mapping[k] for k in keys.split()}


def case(amount, reason):
    return dict(amount=amount, reason=reason, decision="", outcome="", paid=-1, trace=[])


def attempt(fn, *args):
    try:
        return fn(*args), None
    except Exception as e:
        return None, type(e).__name__


def thread(name):
    return dict(configurable=dict(thread_id=str(name)))


def run_forgotten(amount, reason):
    app = build_forgotten()
    out, raised = attempt(app.invoke, case(amount, reason))
    _, why = attempt(app.invoke, None)
    seen = pick(out or case(amount, reason), "trace outcome")
    return dict(raised=raised, resumable=why is None, resume_error=why, **seen)


def start_case(amount, reason, name):
    app = build_pausing()
    out = app.invoke(case(amount, reason), thread(name))
    return dict(out, next=app.get_state(thread(name)).next)


def resume_case(name, amount=None, decision=None):
    app = build_pausing()
    if edits := {k: v for k, v in (("amount", amount), ("decision", decision)) if v is not None}:
        app.update_state(thread(name), dict(edits, trace=["human"]))
    return app.invoke(None, thread(name))


def ask_and_answer(amount, reason, answer, name):
    app, n = build_asking(), len(SIDE_EFFECTS)
    out = app.invoke(case(amount, reason), thread(name))
    asked = [i.value for t in app.get_state(thread(name)).tasks for i in t.interrupts]
    before = len(SIDE_EFFECTS) - n
    if asked:
        out = app.invoke(lgt.Command(resume=answer), thread(name))
    return dict(pick(out, "outcome paid"), asked=asked, before=before, after=len(SIDE_EFFECTS) - n)


def handle(amount, reason, name, amount_override=None, decision=None):
    s = start_case(amount, reason, name)
    approval = "not_required"
    if s["next"]:
        s = resume_case(name, amount_override, decision)
        approval = s["decision"] or "approve"
    changed = s["amount"] != s["requested"]
    return dict(pick(s, "outcome paid requested"), approval=approval, changed_by_human=changed)


def write_report():
    rows = dict(
        small=(70000,), large=(700000,), trimmed=(700000, 350000), rejected=(700000, 0, "reject")
    )
    report = {
        k: pick(handle(a, "wrong item", f"report:{k}", *rest), "approval outcome paid")
        for k, (a, *rest) in rows.items()
    }
    asked = ask_and_answer(700000, "wrong item", "reject", "report:ask")
    report.update(
        auto_limit=AUTO_LIMIT,
        forgotten=run_forgotten(700000, "wrong item"),
        confirm_entered=pick(asked, "before after"),
    )
    Path(__file__).with_name("approve_report.json").write_text(json.dumps(report, indent=2))


if __name__ == "__main__":
    write_report()
