"""A person decides before money goes out: pausing, editing and rejecting a refund."""

import operator
from contextlib import suppress
from typing import Annotated, Any, Literal, TypeAlias, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import MemorySaver
from langgraph.errors import EmptyInputError
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, interrupt

AUTO_LIMIT = 100000
RISKY = ("분쟁", "사기", "chargeback", "fraud")

# One saver for the module: a case is resumed by a later call than the one that started it.
SAVER = MemorySaver()
SIDE_EFFECTS: list[str] = []


class State(TypedDict, total=False):
    amount: int
    reason: str
    decision: str
    outcome: str
    paid: int
    trace: Annotated[list[str], operator.add]


# Quoted because these classes are not generic in langgraph 0.2.60.
Builder: TypeAlias = "StateGraph[State, None, State, State]"
Graph: TypeAlias = "CompiledStateGraph[State, None, State, State]"


def needs_approval(amount: int, reason: str) -> bool:
    return amount > AUTO_LIMIT or any(word in reason for word in RISKY)


def intake(state: State) -> State:
    return {"trace": ["intake"]}


def triage(state: State) -> Literal["auto", "hold"]:
    # update_state runs this router again. Were a lowered amount enough to reach auto_settle,
    # which never reads the decision, a rejected case would be paid.
    if "human" in state.get("trace", []):
        return "hold"
    return "hold" if needs_approval(state["amount"], state["reason"]) else "auto"


def auto_settle(state: State) -> State:
    return {"outcome": "auto_settled", "paid": state["amount"], "trace": ["auto_settle"]}


def settle(state: State) -> State:
    if state["decision"] == "reject":
        return {"outcome": "rejected", "paid": 0, "trace": ["settle"]}
    return {"outcome": "settled", "paid": state["amount"], "trace": ["settle"]}


def confirm(state: State) -> State:
    # The answer restarts the node from its first line, so this runs twice.
    SIDE_EFFECTS.append("confirm")
    answer = interrupt(f"{state['amount']}원 환불을 승인할까요?")
    return {"decision": answer, "trace": ["confirm"]}


def wire(held_goes_to: str) -> Builder:
    builder = StateGraph(State)
    builder.add_node("intake", intake)
    builder.add_node("auto_settle", auto_settle)
    builder.add_node("settle", settle)
    builder.add_edge(START, "intake")
    builder.add_conditional_edges("intake", triage, {"auto": "auto_settle", "hold": held_goes_to})
    builder.add_edge("auto_settle", END)
    builder.add_edge("settle", END)
    return builder


def build_graph() -> Graph:
    return wire("settle").compile()


def build_forgotten() -> Graph:
    """A breakpoint with no checkpointer: the run stops, and nothing remembers where."""
    return wire("settle").compile(interrupt_before=["settle"])


def build_pausing() -> Graph:
    return wire("settle").compile(checkpointer=SAVER, interrupt_before=["settle"])


def build_asking() -> Graph:
    builder = wire("confirm")
    builder.add_node("confirm", confirm)
    builder.add_edge("confirm", "settle")
    return builder.compile(checkpointer=SAVER)


def new_case(amount: int, reason: str) -> State:
    return State(amount=amount, reason=reason, decision="", outcome="", paid=-1, trace=[])


def run_forgotten(amount: int, reason: str) -> dict[str, Any]:
    graph = build_forgotten()
    state = graph.invoke(new_case(amount, reason))
    resumable = False
    with suppress(EmptyInputError):
        graph.invoke(None)
        resumable = True
    return {
        # Getting this far is the lesson: the first invoke stopped without a word.
        "raised": False,
        "trace": state["trace"],
        "outcome": state["outcome"],
        "resumable": resumable,
    }


def thread(name: str) -> RunnableConfig:
    return {"configurable": {"thread_id": name}}


def open_case(graph: Graph, amount: int, reason: str, name: str) -> None:
    """Run a new case until it pauses or ends. New input on a used thread would pay again."""
    if graph.get_state(thread(name)).values:
        raise ValueError(f"a case named {name!r} already exists")
    graph.invoke(new_case(amount, reason), thread(name))


def start_case(amount: int, reason: str, name: str) -> dict[str, Any]:
    graph = build_pausing()
    open_case(graph, amount, reason, name)
    snapshot = graph.get_state(thread(name))
    return {
        "next": list(snapshot.next),
        "outcome": snapshot.values["outcome"],
        "paid": snapshot.values["paid"],
    }


def resume_case(
    name: str, amount: int | None = None, decision: str | None = None
) -> dict[str, Any]:
    graph = build_pausing()
    config = thread(name)
    if not graph.get_state(config).next:
        raise ValueError(f"no case named {name!r} is waiting for approval")
    edits: State = {}
    if amount is not None:  # 0 is an edit too.
        edits["amount"] = amount
    if decision is not None:
        edits["decision"] = decision
    if edits:
        graph.update_state(config, {**edits, "trace": ["human"]})
    # None means "go on". Passing the input again would start the case over.
    state = graph.invoke(None, config)
    return {"outcome": state["outcome"], "paid": state["paid"], "trace": state["trace"]}


def ask_and_answer(amount: int, reason: str, answer: str, name: str) -> dict[str, Any]:
    graph = build_asking()
    config = thread(name)
    earlier = len(SIDE_EFFECTS)
    open_case(graph, amount, reason, name)
    before = len(SIDE_EFFECTS) - earlier
    asked = None
    if tasks := graph.get_state(config).tasks:
        asked = tasks[0].interrupts[0].value
        graph.invoke(Command(resume=answer), config)
    state = graph.get_state(config).values
    return {
        "asked": asked,
        "before": before,
        "after": len(SIDE_EFFECTS) - earlier,
        "outcome": state["outcome"],
        "paid": state["paid"],
    }


def handle(
    amount: int,
    reason: str,
    name: str,
    amount_override: int | None = None,
    decision: str | None = None,
) -> dict[str, Any]:
    """Run a case to its end. The override and the decision count only if the case is held."""
    result = start_case(amount, reason, name)
    approval = "not_required"
    changed = False
    if result["next"]:
        result = resume_case(name, amount=amount_override, decision=decision)
        approval = "rejected" if result["outcome"] == "rejected" else "approved"
        changed = amount_override not in (None, amount)
    return {
        "approval": approval,
        "outcome": result["outcome"],
        "paid": result["paid"],
        "requested": amount,
        "changed_by_human": changed,
    }
