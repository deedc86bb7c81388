"""Stand in for what happens between two checkpoints: a stop, a crash, or another thread's turn."""

from contextlib import AbstractContextManager

from langgraph.graph import START

from properties.audit.core.faults import CRASH, OTHER_MEANWHILE, STOP
from properties.audit.core.run import Run
from properties.audit.stand_ins.scheduler import may_be_awaited
from properties.compat.langgraph.scheduling import before_each_task
from properties.compat.langgraph.trace import current_call


class Ended(BaseException):
    """No handler of the graph's gets to see it."""


def installed(run: Run) -> AbstractContextManager[None]:
    def interfere(node: str, task: str) -> None:
        recording, parent = run.recording, current_call.get()
        # A graph that runs in a thread of a node's own would die alone.
        in_own_thread = sum(visit.parent is None for visit in recording.trace.visits) > 1
        if node == START or in_own_thread or may_be_awaited(run, node):
            return
        # The node that calls a subgraph may hold a lock.
        ordinary = [CRASH] if parent else [CRASH, OTHER_MEANWHILE]
        if fault := recording.fault(recording.trace.site(parent, node, task), ordinary, [STOP]):
            fault.detail = f"before {node!r}"
            if fault.name != OTHER_MEANWHILE:
                raise Ended(fault.name)
            recording.run_other_thread()

    return before_each_task(interfere)
