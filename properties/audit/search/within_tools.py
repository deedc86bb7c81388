"""A phase of the search: call a tool again and again from a state that a run reached.

Such a call costs a small part of a run, and an operand can only have come from its few arguments.
No law sees it. Arguments that showed something new become a model's reply in a whole run.
"""

import contextlib
import itertools
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any

from properties.audit import source
from properties.audit.core import faults
from properties.audit.core.budget import Budget
from properties.audit.core.case import Case
from properties.audit.core.events import ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.core.observations import Observed, Statement
from properties.audit.core.runner import Runner
from properties.audit.core.sequels import changed_at
from properties.audit.core.trouble import own_work
from properties.audit.generate.from_schema import NoValidValue, is_valid, value_for
from properties.audit.generate.input_space import InputSpace
from properties.audit.generate.parts import sweeping
from properties.audit.search.corpus import Corpus
from properties.audit.search.leads import Leads, Rank
from properties.audit.stand_ins.crashes import Ended
from properties.compat.hypothesis import Sample
from properties.compat.langchain.chat_models import NamedSchema
from properties.compat.langchain.tools import call_repeated

Arguments = dict[str, Any]

_CALLS_OF_A_TOOL = 300
_FIRST_GUESSES = 4
_CALLS_IN_A_REPLY = 3
_NODE_CALLS = 4_000
_SHARE_OF_A_TOOL = 0.05


@dataclass(frozen=True)
class _Use:
    """A run in which that reply of a model had that tool run, with these arguments."""

    history: History
    asked: ModelCall
    tool: NamedSchema
    arguments: Arguments

    def reply(self, *calls: Arguments) -> dict[str, Any]:
        return {"tool_calls": [{"name": self.tool.name, "args": arguments} for arguments in calls]}

    def case(self, *calls: Arguments) -> Case:
        return replace(changed_at(self.history, self.asked.site, self.reply(*calls)), real=False)


class WithinTools:
    """It has cases only while some of the user's code has not run, and none with `--examples`."""

    name = "calls of tools"
    share = 0.1

    def __init__(self, runner: Runner, space: InputSpace, corpus: Corpus, budget: Budget) -> None:
        self._runner, self._space, self._corpus, self._budget = runner, space, corpus, budget
        options = runner.options
        acts_for_real = options.allow_network or options.allow_writes
        is_on = options.examples is None and not (acts_for_real or options.is_upgrade)
        self._work_left = _NODE_CALLS if is_on else 0
        self._searched = set[str]()
        self._histories_read = 0
        self._cases: Iterator[Case] = iter(())

    def next_case(self) -> Case | None:
        if self._work_left <= 0:
            return None
        if (case := next(self._cases, None)) is None:
            self._cases = self._from_new_histories()
            case = next(self._cases, None)
        return case

    def take(self, history: History, work: int, *, is_new: bool) -> None:
        self._work_left -= work

    def _from_new_histories(self) -> Iterator[Case]:
        histories = self._corpus.histories[self._histories_read :]
        self._histories_read += len(histories)
        for use in (use for history in histories for use in _uses_in(history)):
            if use.tool.name not in self._searched and self._corpus.has_gaps():
                self._searched.add(use.tool.name)
                search = _ToolSearch(use, self._runner, self._space, self._corpus.statements)
                yield from search.cases(self._budget.part(_SHARE_OF_A_TOOL))


class _ToolSearch:
    """The search within one tool. `known` has the statements that whole runs have run."""

    def __init__(self, use: _Use, runner: Runner, space: InputSpace, known: set[Statement]) -> None:
        self._use, self._runner, self._known = use, runner, known
        self._leads = Leads(space, with_inputs=False)
        self._ran = set[Statement]()
        self._has_gaps = False
        self._tried = set[str]()
        self._paths: list[tuple[Arguments, set[Statement]]] = []
        self._crashes: dict[str, Arguments] = {}

    def cases(self, has_time: Callable[[], bool]) -> Iterator[Case]:
        """Calls share a run where the model may make several. What that misses gets its own."""
        use = self._use
        with call_repeated(use.tool.name, use.arguments, lambda: self._calls(has_time)):
            trial = self._runner.attempt(use.case(use.arguments), detailed=False)
        if trial.error:  # one that no handler catches, such as an exit
            yield trial.case
        yield from map(use.case, self._crashes.values())
        if use.asked.request.parallel:
            waiting = self._unconfirmed()
            while calls := list(itertools.islice(waiting, _CALLS_IN_A_REPLY)):
                yield use.case(*calls)
        yield from map(use.case, self._unconfirmed())

    def _unconfirmed(self) -> Iterator[Arguments]:
        """Those that ran a statement which no whole run has, the longest path first."""
        covered = set[Statement]()
        for arguments, statements in sorted(self._paths, key=lambda path: -len(path[1])):
            if statements - covered - self._known:
                covered |= statements
                yield arguments

    def _calls(self, has_time: Callable[[], bool]) -> Generator[Arguments, None, None]:
        """Within the run, the tool is called with each of these. Then the run is ended.

        One call is enough to tell that whole runs have covered the tool.
        """
        runner, memory = self._runner, self._runner.simulator.memory
        recording, reached = runner.recording, memory.snapshot()
        if self._use.asked.site not in recording.decisions:  # an earlier call that looks the same
            return
        node_calls, candidates = len(recording.trace.calls), self._candidates()
        for arguments in iter(own_work(lambda: next(candidates, None)), None):
            self._announce(arguments)
            first_event = len(recording.events)
            with runner.instrumenter.observer.outside_the_graph() as observed:
                yield arguments
            memory.reset(reached)
            calls = [call for call in recording.events[first_event:] if isinstance(call, ToolCall)]
            self._note(arguments, observed, calls[-1].raised if calls else None)
            runs_a_graph = len(recording.trace.calls) > node_calls
            if runs_a_graph or not (self._has_gaps and has_time()):
                break
        raise Ended(faults.STOP)

    def _candidates(self) -> Iterator[Arguments]:
        """A few valid arguments to start from, and then those that the conditions lead to."""
        use = self._use
        with contextlib.suppress(NoValidValue):
            # The sweep's second turn leaves nothing out, and only what is there can be changed.
            yield value_for(use.tool, sweeping(1)) | use.arguments
            for turn in range(_FIRST_GUESSES):
                yield value_for(use.tool, sweeping(turn))
        while len(self._tried) < _CALLS_OF_A_TOOL:
            if (case := self._leads.pop(Rank.GUESS, self._is_new)) is None:
                return
            yield self._arguments_in(case)

    @own_work
    def _announce(self, arguments: Arguments) -> None:
        """If this call hangs or ends the process, the run's case has to show its arguments."""
        recording, site = self._runner.recording, self._use.asked.site
        recording.on_decision(site, recording.refine(site, self._use.reply(arguments)))
        for asked in recording.so_far(ModelCall):
            if asked.site == site:
                asked.reply.tool_calls[0]["args"] = arguments
        self._runner.tracer.setup.on_progress()

    @own_work
    def _note(self, arguments: Arguments, observed: Observed, error: BaseException | None) -> None:
        new = observed.statements - self._ran
        if new:
            self._ran |= new
            functions = {(statement.file, statement.function) for statement in self._ran}
            statements = self._runner.instrumenter.statements()
            within = {each for each in statements if (each.file, each.function) in functions}
            self._has_gaps = not within <= self._known
        if error:
            self._crashes.setdefault(source.raised_at(error), arguments)
        elif new:
            self._paths.append((arguments, observed.statements))
        call_alone = replace(
            self._use.history,
            case=Case({self._use.asked.site: Sample(self._use.reply(arguments))}),
            earlier=None,
            events=(),
            moments=(),
            error=error,
            conditions=tuple(observed.conditions),
            reads=tuple(observed.reads),
        )
        self._leads.note(call_alone, has_new_path=bool(new))

    def _is_new(self, case: Case) -> bool:
        arguments, count = self._arguments_in(case), len(self._tried)
        self._tried.add(repr(arguments))
        return len(self._tried) > count and is_valid(self._use.tool, arguments)

    def _arguments_in(self, case: Case) -> Arguments:
        arguments: Arguments = case.decisions[self._use.asked.site].value["tool_calls"][0]["args"]
        return arguments


def _uses_in(history: History) -> Iterator[_Use]:
    """Each call of a tool of the user's that ran with just the arguments which a model chose."""
    own = (call for call in history.of(ToolCall) if call.is_own and call.mode == "real")
    ran = [(call.name, call.arguments) for call in own]
    for asked in history.of(ModelCall):
        for call, tool in itertools.product(asked.reply.tool_calls, asked.request.tools):
            if call["name"] == tool.name and (tool.name, call["args"]) in ran:
                yield _Use(history, asked, tool, call["args"])
