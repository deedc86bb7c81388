"""Watch the system prompt of each request that an agent's middleware makes or changes."""

from contextlib import AbstractContextManager
from typing import Any

from properties.audit import source
from properties.audit.core.events import Instructions
from properties.audit.core.run import Run
from properties.audit.stand_ins.patching import method_replaced, once_imported
from properties.compat.langgraph.trace import current_call


def installed(run: Run) -> AbstractContextManager[None]:
    def made(original: Any, request: Any, *arguments: Any, **options: Any) -> None:
        original(request, *arguments, **options)
        frames = source.own_frames()[:1]
        where = "".join(source.place(f.f_code.co_filename, f.f_lineno) for f in frames)
        text = str(request.system_prompt or "")
        run.recording.record(Instructions(current_call.get(), text, where))

    def watched(module: Any) -> AbstractContextManager[object]:
        return method_replaced(run.process, module.ModelRequest, "__init__", made)

    return once_imported({"langchain.agents.middleware.types": watched})
