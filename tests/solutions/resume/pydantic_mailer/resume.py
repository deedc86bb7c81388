"""Pydantic state, with the outbox in a helper module and a node that takes the config."""

import mailer
from langchain_core.runnables import RunnableConfig
from pydantic import BaseModel

EMAILS = mailer.EMAILS


class State(BaseModel):
    notified: bool = False
    step: str = ""


def notify(state: State, config: RunnableConfig):
    if state.notified:
        return {"step": "건너뜀"}
    mailer.send(f"주문 {config['configurable']['thread_id']} 접수")
    return {"notified": True, "step": "발송함"}
