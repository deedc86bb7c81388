"""The node changes its argument and returns all of it, and counts its entries in a global."""

from __future__ import annotations

from typing import TypedDict

EMAILS: list[None] = []
entries = 0


class State(TypedDict, total=False):
    notified: bool
    step: str


def notify(state: State) -> State:
    global entries
    entries += 1
    if not state["notified"]:
        state["notified"] = True
        EMAILS.append(None)
    state["step"] = f"entry {entries}"
    return state
