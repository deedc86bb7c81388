"""Watch for each `interrupt()` that means to pause, whether or not the run then does."""

import sys
import traceback
from contextlib import AbstractContextManager
from typing import Any

from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt

from properties.audit import source
from properties.audit.core.events import Question
from properties.audit.core.run import Run
from properties.audit.stand_ins.patching import method_replaced
from properties.compat.langgraph.trace import current_call


def installed(run: Run) -> AbstractContextManager[object]:
    def raised(original: Any, *arguments: Any, **options: Any) -> None:
        original(*arguments, **options)
        # A breakpoint raises the same error.
        frames = traceback.walk_stack(sys._getframe())
        if any(frame.f_code is interrupt.__code__ for frame, _ in frames):
            run.recording.record(Question(current_call.get(), source.called_from()))

    return method_replaced(run.process, GraphInterrupt, "__init__", raised)
