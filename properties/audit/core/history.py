"""An example, and what came of running it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from properties.audit import source
from properties.audit.generate.input_space import Start
from properties.audit.stand_ins import Play, Script, ToolCall
from properties.audit.stand_ins.functions import Effect
from properties.audit.stand_ins.network import Attempt
from properties.compat.langgraph.trace import Call, Trace


@dataclass(frozen=True)
class Example:
    """All that decides a run: `choices` pick the answers to pauses, and `luck` seeds `random`."""

    start: Start
    script: Script = ()
    choices: tuple[int, ...] = ()
    luck: int = 0
    real: bool = False


@dataclass(kw_only=True)
class Run:
    """One example's way through the graph, with all its resumes.

    `stuck` says at which kind of pause the audit stopped resuming. `undecided` is why the run's
    error says nothing about the graph. In a `tampered` run, nodes got other than the true state.
    """

    example: Example
    trace: Trace
    play: Play
    limit: int
    result: Any = None
    error: BaseException | None = None
    tampered: bool = False
    paused: bool = False
    stuck: Literal["breakpoint", "question"] | None = None
    undecided: str | None = None
    answers: list[Any] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    blocked: list[Attempt] = field(default_factory=list)
    events: list[Any] = field(default_factory=list)

    @property
    def crashed(self) -> Call | None:
        """The innermost call that raised the run's error."""
        failed = (call for call in reversed(self.trace.calls) if call.error is self.error)
        return next(failed, None) if self.error else None

    @property
    def location(self) -> str:
        """Where in the user's code the run's error was raised."""
        raised = source.raised_at(self.error) if self.error else ""
        return raised or (source.defined_at(self.crashed.runnable) if self.crashed else "")

    @property
    def after_stub(self) -> bool:
        """Whether the run's error may come of a tool's made-up result."""
        last = next(reversed(self.play.events), None)
        if not isinstance(last, ToolCall) or last.mode != "stub":
            return False
        return not (isinstance(self.error, KeyError) and isinstance(last.result, str))

    @property
    def nodes(self) -> list[str]:
        return list(dict.fromkeys(call.path for call in self.trace.calls if not call.router))

    @property
    def final(self) -> dict[str, Any]:
        return self.trace.visits[0].final if self.trace.visits else {}
