"""A refund desk. The lab's functions are a thin layer over ``Case``."""

from __future__ import annotations

import json
import operator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

AUTO_LIMIT = 100_000
RISKY = frozenset({"account_takeover", "legal"})
SAVER = MemorySaver()
SIDE_EFFECTS: list[dict] = []


@dataclass
class State:
    amount: int = 0
    reason: str = ""
    decision: str = ""
    outcome: str = ""
    paid: int = -1
    trace: Annotated[list[str], operator.add] = field(default_factory=list)


def needs_approval(amount: int, reason: str) -> bool:
    return reason.strip() in RISKY or amount > AUTO_LIMIT


def _pay(state: State, node: str, outcome: str) -> dict:
    if state.decision == "reject":
        return {"outcome": "rejected", "paid": 0, "trace": [f"{node}:refused"]}
    return {"outcome": outcome, "paid": state.amount, "trace": [f"{node}:paid"]}


def intake(state: State) -> dict:
    return {"trace": ["intake"]}


def auto_settle(state: State) -> dict:
    return _pay(state, "auto_settle", "paid_automatically")


def settle(state: State) -> dict:
    return _pay(state, "settle", "settled")


def triage(state: State) -> str:
    return "hold" if needs_approval(state.amount, state.reason) else "auto"


def confirm(state: State) -> dict:
    """Takes {"decision": "approve" | "reject", "amount": optional}, or the bare word."""
    SIDE_EFFECTS.append({"paged_for": state.amount})
    answer = interrupt({"question": "Pay this refund?", "amount": state.amount})
    if not isinstance(answer, dict):
        answer = {"decision": answer}
    return {
        "decision": "approve" if answer.get("decision") == "approve" else "reject",
        "amount": answer.get("amount", state.amount),
        "trace": ["confirm"],
    }


def _compile(*, asking: bool = False, **options):
    graph = StateGraph(State)
    graph.add_node("intake", intake)
    graph.add_node("settle", settle)
    graph.add_node("auto_settle", auto_settle)
    routes = {"auto": "auto_settle", "hold": "settle"}
    if asking:
        graph.add_node("confirm", confirm)
        graph.add_edge("confirm", "settle")
        routes["hold"] = "confirm"
    graph.add_edge(START, "intake")
    graph.add_conditional_edges("intake", triage, routes)
    graph.add_edge("settle", END)
    graph.add_edge("auto_settle", END)
    return graph.compile(**options)


def build_graph():
    return _compile()


def build_forgotten():
    return _compile(interrupt_before=["settle"])


def build_pausing():
    return _compile(checkpointer=SAVER, interrupt_before=["settle"])


def build_asking():
    return _compile(asking=True, checkpointer=SAVER)


def thread(name: str) -> dict:
    return {"configurable": {"thread_id": f"case-{name}"}}


class Case:
    def __init__(self, name: str, graph=None):
        self.name = name
        self.graph = graph or build_pausing()
        self.config = thread(name)

    @property
    def snapshot(self):
        return self.graph.get_state(self.config)

    @property
    def state(self) -> State:
        return State(**self.snapshot.values)

    def open(self, amount: int, reason: str) -> Case:
        if self.snapshot.values:
            raise ValueError(f"case {self.name!r} exists already")
        self.graph.invoke(asdict(State(amount, reason)), self.config)
        return self

    def edit(self, **fields) -> None:
        fields = {key: value for key, value in fields.items() if value is not None}
        if fields:
            self.graph.update_state(self.config, {**fields, "trace": ["human"] * len(fields)})

    def finish(self) -> State:
        self.graph.invoke(None, self.config)
        return self.state


def run_forgotten(amount: int, reason: str) -> dict:
    graph = build_forgotten()
    state, raised = State(amount, reason), False
    try:
        state = State(**graph.invoke(asdict(state)))
    except Exception:
        raised = True
    return {
        "raised": raised,
        "trace": state.trace,
        "outcome": state.outcome,
        "resumable": graph.checkpointer is not None,
    }


def start_case(amount: int, reason: str, name: str) -> dict:
    case = Case(name).open(amount, reason)
    return {"next": list(case.snapshot.next), **asdict(case.state)}


def resume_case(name: str, *, amount: int | None = None, decision: str | None = None) -> dict:
    case = Case(name)
    if not case.snapshot.next:
        raise ValueError(f"case {name!r} is not waiting")
    case.edit(amount=amount, decision=decision)
    return asdict(case.finish())


def ask_and_answer(amount: int, reason: str, answer, name: str) -> dict:
    start = len(SIDE_EFFECTS)
    case = Case(name, build_asking()).open(amount, reason)
    before = len(SIDE_EFFECTS) - start
    asked = next((i.value for t in case.snapshot.tasks for i in t.interrupts), None)
    if asked is not None:
        case.graph.invoke(Command(resume=answer), case.config)
    after = len(SIDE_EFFECTS) - start
    return {"asked": asked, "before": before, "after": after, **asdict(case.state)}


def handle(amount, reason, name, amount_override=None, decision=None) -> dict:
    case = Case(name).open(amount, reason)
    held = bool(case.snapshot.next)
    if held:
        case.edit(amount=amount_override, decision=decision)
        case.finish()
    final = case.state
    return {
        "approval": "reviewed" if held else "not_required",
        "outcome": final.outcome,
        "paid": final.paid,
        "requested": amount,
        "changed_by_human": final.amount != amount,
        "case": name,
    }


def write_report() -> None:
    cases = {
        "small": handle(100_000, "size", "report/1"),
        "large": handle(1_200_000, "size", "report/2"),
        "trimmed": handle(1_200_000, "size", "report/3", 99_999, "approve"),
        "rejected": handle(40_000, "legal", "report/4", None, "reject"),
    }
    report = {k: {f: v[f] for f in ("approval", "outcome", "paid")} for k, v in cases.items()}
    asked = ask_and_answer(1_200_000, "size", {"decision": "approve"}, "report/5")
    report["auto_limit"] = AUTO_LIMIT
    report["forgotten"] = run_forgotten(40_000, "legal")
    report["confirm_entered"] = {key: asked[key] for key in ("before", "after")}
    text = json.dumps(report, indent=4, sort_keys=True)
    Path(__file__).with_name("approve_report.json").write_text(text + "\n")


if __name__ == "__main__":
    write_report()
