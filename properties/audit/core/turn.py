"""Drive one turn of a thread from its input to its end, resuming its pauses."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from unittest import mock

from properties.audit.core import faults
from properties.audit.core.events import Answer
from properties.audit.core.simulator import Simulator
from properties.audit.generate.annotations import is_record
from properties.audit.generate.uses import Use
from properties.audit.generate.watching import MADE_UP, handed_out
from properties.audit.stand_ins import edits, people
from properties.audit.stand_ins.crashes import Ended
from properties.audit.stand_ins.memory import Snapshot
from properties.compat.langgraph import driving
from properties.compat.langgraph.trace import Call
from properties.compat.langgraph.tracer import Tracer

_MAX_QUESTIONS = 12


@dataclass(kw_only=True)
class Turn:
    """`outcome` has the `limit` of supersteps, and gains the other fields of the turn's history.

    A process that takes over from one that died starts with the `memory` that a setup left.
    """

    tracer: Tracer
    simulator: Simulator
    loop: asyncio.Runner | None
    outcome: dict[str, Any]
    thread_id: str | None = None
    streaming: bool = False
    memory: Snapshot | None = None
    wrap_context: Callable[[Any], Any] | None = None

    def drive(self, value: Any, context: Any) -> None:
        run, setup, outcome = self.simulator.run, self.tracer.setup, self.outcome
        trace = run.recording.trace
        options, limit = self._call_options(context), outcome["limit"]
        most_resumes = limit * (len(self.tracer.shapes) + 1) if setup.pause_depth else limit // 2
        run.recording.loop = self.loop and self.loop.get_loop()
        while True:
            try:
                # A server calls a factory for each run, with that run's settings.
                with mock.patch.dict(run.settings_of_factory, options["config"]["configurable"]):
                    self._run(value, options)
            except Ended as ended:
                if ended.args[0] == faults.STOP:
                    outcome["abandoned"] = True
                    return
                self.simulator.memory.reset(self.memory)
                value, trace.resumes = None, trace.resumes + 1
                continue
            calls = [call for call in trace.calls if call.resumes == trace.resumes]
            waiting = any(call.pauses is not None and call.parent is None for call in calls)
            if not waiting and trace.visits[0].ending not in ("before", "after"):
                return
            outcome["paused"] = True
            questions = _questions(calls) if waiting else []
            if questions and len(run.recording.so_far(Answer)) >= _MAX_QUESTIONS:
                outcome["stuck"] = "question"
            elif trace.resumes >= most_resumes:
                outcome["stuck"] = "breakpoint"
            if "stuck" in outcome or setup.saver is None or self._is_abandoned():
                return
            value = driving.resume_with([(*each, people.answer(run, *each)) for each in questions])
            if not waiting and (update := edits.at_breakpoint(run, self.tracer.root)):
                graph = self.tracer.root.graph
                value = driving.resume_edited(graph, options, update, trace.visits[0])
            trace.resumes += 1

    def _run(self, value: Any, options: dict[str, Any]) -> None:
        graph, value = self.tracer.root.graph, self.simulator.before_invoke(value, options)
        if not self.streaming:
            self.outcome["result"] = driving.invoke(graph, value, options, self.loop)
            return
        streamed = [*self.outcome.get("streamed", ())]
        try:
            driving.stream(graph, value, options, self.loop, streamed)
        finally:
            self.outcome["streamed"] = tuple(streamed)

    def _is_abandoned(self) -> bool:
        recording = self.simulator.run.recording
        site = f"{recording.trace.turn}/pause#{recording.trace.resumes}"
        if recording.fault(site, unlikely=[faults.NEW_MESSAGE]):
            self.outcome["abandoned"] = True
        return "abandoned" in self.outcome

    def _call_options(self, context: Any) -> dict[str, Any]:
        graph, options = self.tracer.root, self.simulator.run.options
        if isinstance(context, dict):
            context = {key: self._client(key, value) for key, value in context.items()}
        configurable = context if isinstance(context, dict) else {}
        if context is None and is_record(graph.context_schema):
            context = {}
        server = driving.SERVER_SETTINGS if options.served else {}
        user = options.server.settings if options.server and options.served else {}
        thread = {"thread_id": self.thread_id} if self.thread_id else {}
        settings = server | user | configurable | thread
        context = self.wrap_context(context) if self.wrap_context else context
        return driving.call_options(graph.graph, context, settings, self.outcome["limit"])

    def _client(self, key: str, value: Any) -> Any:
        """A context may need an object that cannot be generated, such as a database."""
        if not (isinstance(value, str) and value == MADE_UP):
            return value
        use = self.simulator.run.learnt.uses.setdefault(("context", key), Use(kind="object"))
        return handed_out({}, use, self.simulator.run.watching)


def _questions(calls: list[Call]) -> list[tuple[Call, Any]]:
    """Each open `interrupt()` with the innermost call that raised it, in a fixed order."""
    found = {id(pause): (call, pause) for call in calls for pause in call.pauses or ()}
    return sorted(found.values(), key=lambda question: question[0].place)
