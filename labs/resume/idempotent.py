"""Closing the window that the flag in resume.py leaves open. Learners are not graded on this.

The flag is saved only after the node returns. If the process dies between the email and that
checkpoint, the node runs again and cannot tell that it has sent anything. Only the receiver
can, so every attempt carries the same key and the receiver delivers each key once.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph


class State(TypedDict):
    notified: bool
    step: str


class MailService:
    """A receiver that honours idempotency keys, and outlives the sender's process."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._execute("CREATE TABLE IF NOT EXISTS emails (key TEXT PRIMARY KEY, body TEXT)")

    def send(self, key: str, body: str) -> None:
        # One statement both delivers and records the key, so there is no window here.
        self._execute("INSERT OR IGNORE INTO emails VALUES (?, ?)", key, body)

    def delivered(self) -> list[str]:
        return [body for (body,) in self._execute("SELECT body FROM emails ORDER BY rowid")]

    def _execute(self, statement: str, *values: str) -> list[Any]:
        with closing(sqlite3.connect(self.path)) as connection, connection:
            return connection.execute(statement, values).fetchall()


def build_graph(
    mail: MailService, checkpointer: BaseCheckpointSaver[Any]
) -> "CompiledStateGraph[State, None, State, State]":
    def notify(state: State, config: RunnableConfig) -> State:
        if state["notified"]:
            return {"notified": True, "step": "skipped"}
        # The key names the effect, not the attempt: a random one would differ after a crash.
        key = f"{config['configurable']['thread_id']}:notify"
        mail.send(key, "주문이 접수되었습니다")
        return {"notified": True, "step": "sent"}

    builder = StateGraph(State)
    builder.add_node("notify", notify)
    builder.add_edge(START, "notify")
    builder.add_edge("notify", END)
    return builder.compile(checkpointer=checkpointer)
