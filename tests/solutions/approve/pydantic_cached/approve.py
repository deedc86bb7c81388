"""Approval flow with a pydantic state. Each graph is compiled once."""

import json
from collections import Counter
from functools import cache
from operator import add
from pathlib import Path
from typing import Annotated, Any, Literal

from langgraph.checkpoint.memory import MemorySaver
from langgraph.errors import EmptyInputError
from langgraph.graph import END, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field

AUTO_LIMIT = 100_000
RISKY = ("stolen card", "dispute", "명의도용")
SAVER = MemorySaver()
SIDE_EFFECTS: Counter = Counter()


class State(BaseModel):
    amount: int
    reason: str
    decision: str = ""
    outcome: str = ""
    paid: int = -1
    trace: Annotated[list[str], add] = Field(default_factory=list)


def needs_approval(amount: int, reason: str) -> bool:
    if amount >= AUTO_LIMIT:
        return True
    return any(word in reason.casefold() for word in RISKY)


def intake(state: State) -> dict:
    return {"trace": ["intake"]}


def triage(state: State) -> Literal["auto", "hold"]:
    return "hold" if needs_approval(state.amount, state.reason) else "auto"


def auto_settle(state: State) -> dict:
    return {"outcome": "settled", "paid": state.amount, "trace": ["auto_settle"]}


def settle(state: State) -> dict:
    return {"outcome": "settled", "paid": state.amount, "trace": ["settle"]}


def confirm(state: State) -> dict:
    SIDE_EFFECTS["confirm"] += 1
    reply = interrupt({"amount": state.amount, "reason": state.reason, "ask": "approve/reject"})
    if reply == "approve":
        return {"decision": "approve", "trace": ["confirm"]}
    return {"decision": "reject", "outcome": "rejected", "paid": 0, "trace": ["confirm"]}


def _builder(held: str = "settle") -> StateGraph:
    builder = StateGraph(State)
    for node in (intake, auto_settle, settle):
        builder.add_node(node)
    builder.set_entry_point("intake")
    builder.add_conditional_edges("intake", triage, {"auto": "auto_settle", "hold": held})
    builder.set_finish_point("auto_settle")
    builder.set_finish_point("settle")
    return builder


@cache
def build_graph():
    return _builder().compile()


@cache
def build_forgotten():
    return _builder().compile(interrupt_before=["settle"])


@cache
def build_pausing():
    return _builder().compile(SAVER, interrupt_before=["settle"])


@cache
def build_asking():
    builder = _builder(held="confirm")
    builder.add_node(confirm)
    builder.add_conditional_edges(
        "confirm", lambda s: END if s.decision == "reject" else "settle", ["settle", END]
    )
    return builder.compile(SAVER)


def _case(amount: int, reason: str) -> dict:
    return State(amount=amount, reason=reason).model_dump()


def run_forgotten(amount: int, reason: str) -> dict[str, Any]:
    graph = build_forgotten()
    try:
        values = graph.invoke(_case(amount, reason))
    except Exception as error:
        return {"raised": repr(error), "trace": [], "outcome": None, "resumable": False}
    result = {"raised": None, "trace": values["trace"], "outcome": values["outcome"] or None}
    try:
        graph.invoke(None)
    except EmptyInputError:
        return result | {"resumable": False}
    return result | {"resumable": True}


def thread(name: str) -> dict:
    return {"configurable": {"thread_id": f"refund/{name}"}}


def start_case(amount: int, reason: str, name: str) -> dict[str, Any]:
    graph = build_pausing()
    values = graph.invoke(_case(amount, reason), config=thread(name))
    upcoming = graph.get_state(thread(name)).next
    return {"next": upcoming, "outcome": values["outcome"], "paid": values["paid"]}


def resume_case(name: str, amount: int | None = None, decision: str | None = None) -> dict:
    graph, config = build_pausing(), thread(name)
    if not graph.get_state(config).next:
        raise LookupError(f"no case is waiting under {name!r}")
    patch = {k: v for k, v in {"amount": amount, "decision": decision}.items() if v is not None}
    if decision == "reject":
        # Written in place of settle, so no paying node is left to run.
        patch |= {"outcome": "rejected", "paid": 0, "trace": ["human"]}
        graph.update_state(config, patch, as_node="settle")
    elif amount is not None:
        graph.update_state(config, patch | {"trace": ["human"]}, as_node="intake")
    graph.invoke(None, config)
    values = graph.get_state(config).values
    return {key: values[key] for key in ("outcome", "paid", "trace")}


def ask_and_answer(amount: int, reason: str, answer: str, name: str) -> dict[str, Any]:
    graph, config = build_asking(), thread(name)
    base = SIDE_EFFECTS.total()
    graph.invoke(_case(amount, reason), config)
    questions = [i.value for task in graph.get_state(config).tasks for i in task.interrupts]
    entered = {"before": SIDE_EFFECTS.total() - base}
    if questions:
        graph.invoke(Command(resume=answer), config)
    entered["after"] = SIDE_EFFECTS.total() - base
    return {"questions": questions, "entered": entered, "final": graph.get_state(config).values}


class Receipt(BaseModel):
    approval: str
    outcome: str
    paid: int
    requested: int
    changed_by_human: bool


def handle(amount, reason, name, amount_override=None, decision=None) -> dict[str, Any]:
    result = start_case(amount, reason, name)
    held = bool(result["next"])
    if held:
        result = resume_case(name, amount_override, decision)
    verdict = "denied" if result["outcome"] == "rejected" else "granted"
    return Receipt(
        approval=verdict if held else "not_required",
        outcome=result["outcome"],
        paid=result["paid"],
        requested=amount,
        changed_by_human=held and amount_override not in (None, amount),
    ).model_dump()


def write_report() -> None:
    report = {"auto_limit": AUTO_LIMIT, "forgotten": run_forgotten(450_000, "broken")}
    for label, amount, extra in [
        ("small", 9_900, {}),
        ("large", 450_000, {"decision": "approve"}),
        ("trimmed", 450_000, {"amount_override": 220_000}),
        ("rejected", 450_000, {"amount_override": 500, "decision": "reject"}),
    ]:
        result = handle(amount, "broken", f"report-{label}", **extra)
        report[label] = {key: result[key] for key in ("approval", "outcome", "paid")}
    report["confirm_entered"] = ask_and_answer(450_000, "broken", "approve", "report-q")["entered"]
    (Path(__file__).parent / "approve_report.json").write_text(json.dumps(report))


if __name__ == "__main__":
    write_report()
