"""Sound graphs that pause. Each sends its notice once."""

import operator
from typing import Annotated

from langgraph.checkpoint.memory import MemorySaver
from langgraph.errors import NodeInterrupt
from langgraph.graph import START
from langgraph.types import interrupt
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph

NOTICES = []


def notify(text):
    NOTICES.append(text)


class Expense(TypedDict):
    purpose: str
    large: bool


class State(Expense):
    answers: Annotated[list[str], operator.add]
    status: str


def file_claim(state):
    return {"status": "filed"}


def announce(state):
    notify(state["purpose"])
    return {"status": "announced"}


def claim_graph(*nodes, **breakpoints):
    builder = state_graph(State, Expense).add_sequence([file_claim, *nodes])
    return builder.add_edge(START, "file_claim").compile(MemorySaver(), **breakpoints)


def ask(state):
    return {"answers": [str(interrupt({"question": "Approve?", "purpose": state["purpose"]}))]}


def ask_three_things(state):
    return {"answers": [str(interrupt(question)) for question in ("Who?", "When?", "Why?")]}


async def ask_if_large(state):
    return {"answers": [str(interrupt("That much?")) if state["large"] else "automatic"]}


def ask_then_notify(state):
    answer = interrupt("Approve?")
    notify(state["purpose"])
    return {"answers": [str(answer)]}


def notify_twice_on_purpose(state):
    notify("reminder")
    notify("reminder")
    return {"status": "reminded"}


def ask_until_valid(state):
    answer = interrupt("approve or reject?")
    while answer not in ("approve", "reject"):
        answer = interrupt("Please answer approve or reject.")
    return {"answers": [answer]}


def hold_if_large(state):
    """Stays paused, whatever the answer, until somebody edits the state."""
    if state["large"]:
        raise NodeInterrupt("Split this claim into smaller ones.")
    return {"status": "cleared"}


breakpoint_before = claim_graph(announce, interrupt_before=["announce"])
breakpoint_after = claim_graph(announce, ask, interrupt_after=["announce"])
one_question = claim_graph(announce, ask)
several_questions = claim_graph(announce, ask_three_things)
question_on_some_inputs = claim_graph(ask_if_large, announce)
effect_after_question = claim_graph(ask_then_notify)
effect_twice_on_purpose = claim_graph(notify_twice_on_purpose, ask)
validates_answer = claim_graph(ask_until_valid, announce)
stays_paused = claim_graph(hold_if_large, announce)

# The child needs no checkpointer of its own: it uses its parent's.
approval = state_graph(State, Expense).add_sequence([announce, ask]).add_edge(START, "announce")
question_in_subgraph = claim_graph(("approval", approval.compile()))

# The sibling's write is saved when the other node pauses, so it does not run again.
siblings = state_graph(State, Expense).add_node(announce).add_node(ask)
siblings.add_edge(START, "announce").add_edge(START, "ask")
effect_beside_question = siblings.compile(MemorySaver())
