"""With no fork, end the audit before a thread of the calling program can act on what a run leaves.

Such a thread may poll a plain list, and no stand-in would hear of the work that it finds there.
"""

import contextlib
import sys
import threading
import traceback
from collections.abc import Iterator

from properties.audit import source
from properties.audit.core.run import Hooks
from properties.audit.stand_ins.memory import Memory
from properties.audit.stand_ins.open_handles import USE_A_TARGET
from properties.errors import UsageError
from properties.isolation import forked


@contextlib.contextmanager
def installed(graphs_memory: Memory) -> Iterator[Hooks]:
    memories = {thread: _memory_of(thread) for thread in forked.other_threads()}

    def refuse_sharing() -> None:
        for thread, memory in memories.items():
            if thread.is_alive() and graphs_memory.can_reach(memory):
                raise UsageError(
                    f"The graph's modules share data with the thread {thread.name!r}, which ran "
                    f"before the audit and cannot be confined. {USE_A_TARGET}."
                )

    yield Hooks(before_run=refuse_sharing)


def _memory_of(thread: threading.Thread) -> Memory:
    memory, innermost = Memory(), sys._current_frames().get(thread.ident or 0)
    for frame, _ in traceback.walk_stack(innermost) if innermost else ():
        if source.is_own_frame(frame):
            memory.follow_frame(frame)
    return memory
