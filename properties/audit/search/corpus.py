"""The runs that showed something new, and all that any run has shown."""

from collections import Counter

from langgraph.graph import START

from properties.audit.core import coverage
from properties.audit.core.events import ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.core.observations import Statement
from properties.audit.core.results import Coverage, ToolStatus
from properties.audit.core.runner import Runner


class Corpus:
    """`histories` are kept for the search to build on, and the `novel` ones for the next audit.

    `returned` has the nodes that have returned at least once, and `entered` those that have begun.
    """

    def __init__(self, runner: Runner) -> None:
        self.histories: list[History] = []
        self.novel: list[History] = []
        self.entered: set[str] = set()
        self.returned: set[str] = set()
        self.tools_returned: set[str] = set()
        self._graph, self._instrumenter = runner.graph, runner.instrumenter
        self._nodes = runner.graph.paths(handlers=False)
        self._functions = coverage.entry_points(runner.graph)
        self.statements: set[Statement] = set()
        self._features: set[object] = set()
        self._own_tools = dict.fromkeys(coverage.own_tools(runner.graph))
        self._tools: dict[str, ToolStatus] = dict.fromkeys(
            coverage.tool_names(runner.graph), "not called"
        )
        self._called_by: set[tuple[str, str]] = set()
        self._has_gaps: tuple[int, bool] = 0, False

    def note(self, history: History) -> bool:
        """Returns whether the turn took a new path, through the graph or through its code."""
        features = _features(history)
        is_new = not (features <= self._features and history.statements <= self.statements)
        self._features |= features
        self.statements |= history.statements
        self.entered.update(history.nodes)
        self.returned.update(c.path for c in history.trace.calls if c.finished and not c.router)
        for asked in history.of(ModelCall):
            self._called_by.update((call["name"], asked.node) for call in asked.reply.tool_calls)
        for call in history.of(ToolCall):
            if call.mode in ("real", "stub"):
                has_run = call.mode == "real" or self._tools.get(call.name) == "ran"
                self._tools[call.name] = "ran" if has_run else "stubbed"
                self._own_tools.update({call.name: None} if call.is_own else {})
                self.tools_returned.update([] if call.error else [call.name])
        return is_new

    def is_untried(self, tool: str, node: str) -> bool:
        """A tool of the user's is tried for each node that is offered it, and any other once."""
        if tool in self._own_tools:
            return (tool, node) not in self._called_by or tool not in self.tools_returned
        return tool not in self.tools_returned

    def first_turns(self) -> list[History]:
        return [history for history in self.histories if history.is_plain]

    def unreached(self) -> list[str]:
        """The nodes that have not yet returned. Those that only handle errors need not."""
        return [path for path in self._nodes if path not in self.returned]

    def tools(self) -> dict[str, ToolStatus]:
        return dict(self._tools)

    def tools_not_returned(self) -> list[str]:
        return [name for name in self._own_tools if name not in self.tools_returned]

    def has_gaps(self) -> bool:
        """Whether some statement of the user's has not run."""
        if self._has_gaps[0] != len(self.statements):
            self._has_gaps = len(self.statements), bool(self.coverage().missing)
        return self._has_gaps[1]

    def coverage(self) -> Coverage:
        return coverage.measured(self._instrumenter.statements(), self.statements, self._functions)


def _features(history: History) -> set[object]:
    """What sets a run's path apart: who wrote what and woke whom, what else happened, how often."""
    features: list[object] = []
    for visit, step in history.trace.steps():
        for task in step.tasks:
            writes = [write for write in step.writes if write.task is task and task.node != START]
            kinds = tuple((write.key, type(write.value).__name__) for write in writes)
            features.append((visit.path(task.node), task.wakes, kinds))
    features += [(call.title, "raised") for call in history.trace.calls if call.error]
    features += {
        (history.paused, history.completed, bool(history.earlier)),
        *map(type, history.events),
    }
    return {(feature, min(count, 2)) for feature, count in Counter(features).items()}
