"""Dataclass state, a Command for the update, and EMAILS bound to a new list at each send."""

from __future__ import annotations

from dataclasses import dataclass

from langgraph.types import Command

EMAILS = []


@dataclass
class State:
    notified: bool = False
    step: str = ""


def notify(state: State):
    global EMAILS
    if state.notified:
        return None
    EMAILS = [*EMAILS, "환영합니다"]
    return Command(update={"notified": True, "step": "done"})
