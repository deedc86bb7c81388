from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import StateGraph


@dataclass
class Email:
    number: int
    subject: str


class Mailer:
    def __init__(self, outbox):
        self.outbox = outbox

    def send(self, subject):
        self.outbox.append(Email(len(self.outbox) + 1, subject))


EMAILS: list[Email] = []
mailer = Mailer(EMAILS)


class State(TypedDict, total=False):
    notified: bool
    step: str


def prepare(state: State) -> State:
    return {"step": "준비"}


def notify(state: State) -> State:
    if not state.get("notified"):
        mailer.send("접수되었습니다")
    return {**state, "notified": True, "step": "알림 완료"}


flow = StateGraph(State)
flow.add_node("prepare", prepare)
flow.add_node("send_mail", notify)
flow.set_entry_point("prepare")
flow.add_edge("prepare", "send_mail")
flow.set_finish_point("send_mail")
app = flow.compile(checkpointer=MemorySaver())

config = {"configurable": {"thread_id": "1"}}
app.invoke({"notified": False, "step": ""}, config)
app.invoke(None, config)
app.invoke({"step": ""}, config)
print("보낸 메일:", len(EMAILS))
