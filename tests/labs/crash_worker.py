"""Run a notifier on SQLite: python -m tests.labs.crash_worker FOLDER flag|key crash|resume."""

import sys
import time
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

from labs.resume import idempotent, resume

THREAD = {"configurable": {"thread_id": "order-1"}}


def flag_graph(mail, saver):
    # With no key to go by, the receiver takes every attempt for a new email.
    resume.EMAILS = SimpleNamespace(append=lambda body: mail.send(uuid4().hex, body))
    builder = StateGraph(resume.State).add_node(resume.notify).add_edge(START, "notify")
    return builder.compile(checkpointer=saver)


def main(folder, guard, phase):
    class StallsAfterSending(idempotent.MailService):
        def send(self, key, body):
            super().send(key, body)
            # The checkpoint before this node is written in the background.
            while graph.get_state(THREAD).next != ("notify",):
                time.sleep(0.01)
            print("in the window", flush=True)
            sys.stdin.read()

    service = StallsAfterSending if phase == "crash" else idempotent.MailService
    build = flag_graph if guard == "flag" else idempotent.build_graph
    with SqliteSaver.from_conn_string(str(folder / "checkpoints.db")) as saver:
        graph = build(service(folder / "mail.db"), saver)
        state = graph.invoke({"notified": False, "step": ""} if phase == "crash" else None, THREAD)
        print(state["notified"], state["step"])


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
