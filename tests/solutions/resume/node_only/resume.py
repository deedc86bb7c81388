"""The 'already sent' flag is part of the state, so every checkpoint carries it."""

import logging
from datetime import datetime, timezone

from typing_extensions import TypedDict

log = logging.getLogger(__name__)
EMAILS = []


class State(TypedDict):
    notified: bool
    step: str


def send_email():
    EMAILS.append({"subject": "Welcome", "at": datetime.now(timezone.utc).isoformat()})


def notify(state: State):
    if state.get("notified", False):
        log.info("already notified, nothing to do")
        return {}
    send_email()
    return {"notified": True, "step": "notify"}
