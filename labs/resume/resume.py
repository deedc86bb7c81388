"""Resuming without repeating a side effect.

A checkpointer restores state, but does not know which nodes have side effects. So the
"already done" flag lives in the state, where each thread has its own and a restart keeps it.
"""

from typing import TypedDict

EMAILS: list[str] = []


class State(TypedDict):
    notified: bool
    step: str


def notify(state: State) -> State:
    if state["notified"]:
        return {"notified": True, "step": "skipped"}
    EMAILS.append("주문이 접수되었습니다")
    # A crash here leaves the email sent and the flag unsaved: see idempotent.py.
    return {"notified": True, "step": "sent"}
