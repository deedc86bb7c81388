from typing import TypedDict

EMAILS = []


class State(TypedDict):
    notified: bool
    step: str


def notify(state):
    if state.get("notified"):
        return {"step": "done"}
    EMAILS.append("Your order has shipped.")
    return {"notified": True, "step": "done"}
