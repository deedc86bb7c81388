"""For one magic word the router gives a label that its path map lacks."""

from dataclasses import dataclass

from langgraph.graph import START, StateGraph


@dataclass
class Ticket:
    subject: str
    queue: str = ""


def triage(state):
    if "chargeback" in state.subject.lower():
        return "dispute"
    return "question" if state.subject.endswith("?") else "other"


def build(paths):
    builder = StateGraph(Ticket)
    builder.add_node("helpdesk", lambda state: {"queue": "helpdesk"})
    builder.add_node("backoffice", lambda state: {"queue": "backoffice"})
    builder.add_conditional_edges(START, triage, paths)
    return builder.compile()


faulty = build({"question": "helpdesk", "other": "backoffice"})
sound = build({"question": "helpdesk", "other": "backoffice", "dispute": "backoffice"})
