"""A history: what happened in one turn of a thread. Laws read it, and never change it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar

from properties.audit import source, syntax
from properties.audit.core.case import Case, Site
from properties.audit.core.events import Answer, Edit, Event, InjectedFault, ModelCall, ToolCall
from properties.audit.core.faults import Chance
from properties.audit.core.observations import Condition, Read, Statement
from properties.audit.core.options import Options
from properties.audit.generate.conversation import conversation_key, takes_messages
from properties.audit.generate.input_space import Start
from properties.compat.langgraph import storage
from properties.compat.langgraph.shape import Shape
from properties.compat.langgraph.supersteps import has_multiplied
from properties.compat.langgraph.trace import Call, Trace
from properties.isolation.guard import Hang

E = TypeVar("E", bound=Event)


@dataclass(frozen=True, kw_only=True, eq=False)
class History:
    """`case` holds just the sites that the run came to, and `unfit` those chosen afresh.

    `trace` has the nodes and supersteps, and `events` what the stand-ins saw, in order. `stuck`
    says at which kind of pause the audit stopped resuming. `undecided` is why the run's error
    says nothing about the graph. `guesses` names the uses of made-up values, and `invented` has
    what made-up objects gave that the case does not hold.

    `earlier` is the turn before. `chances` are the faults that did not happen, and an `abandoned`
    turn was left unfinished by its caller.

    `statements`, `conditions` and `reads` are what the probes in the user's code saw.

    `context` is as the graph got it. `others` are the turns of other threads that have run in the
    same world. `verdicts` has, by id, what each rule of the user's said at the end of this turn.
    """

    graph: Shape
    options: Options
    case: Case
    unfit: tuple[Site, ...]
    trace: Trace
    events: tuple[Event, ...]
    earlier: "History | None" = None
    moments: tuple[int, ...] = ()
    chances: tuple[Chance, ...] = ()
    abandoned: bool = False
    limit: int = 0
    result: Any = None
    streamed: tuple[Any, ...] = ()
    error: BaseException | None = None
    hang: Hang | None = None
    paused: bool = False
    stuck: Literal["breakpoint", "question"] | None = None
    undecided: str | None = None
    parse_errors: tuple[BaseException, ...] = ()
    guesses: frozenset[object] = frozenset()
    invented: tuple[Any, ...] = ()
    statements: frozenset[Statement] = frozenset()
    conditions: tuple[Condition, ...] = ()
    reads: tuple[Read, ...] = ()
    changed_memory: bool = False
    context: Any = None
    others: tuple["History", ...] = ()
    verdicts: Mapping[str, Any] = field(default_factory=dict)

    def of(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def in_thread(self, kind: type[E]) -> list[E]:
        """Those of the whole thread so far."""
        return [event for turn in self.turns for event in turn.of(kind)]

    @property
    def calls_in_thread(self) -> list[Call]:
        return [call for turn in self.turns for call in turn.trace.calls]

    @property
    def turns(self) -> list["History"]:
        """The thread so far, which ends with this turn."""
        return [*(self.earlier.turns if self.earlier else ()), self]

    @property
    def start(self) -> Start:
        return self.case.start_of(self.trace.turn)

    @cached_property
    def faults(self) -> list[InjectedFault]:
        return self.in_thread(InjectedFault)

    @property
    def has_guessed_answers(self) -> bool:
        """Whether the audit chose an answer, in place of the user or a real person."""
        is_given = self.options.answers or self.case.has_real_answers(self.trace.turn)
        return bool(self.of(Answer)) and not is_given

    @property
    def is_plain(self) -> bool:
        """Whether this is a first turn in which nothing was made to go wrong."""
        return not (self.earlier or self.faults)

    @property
    def is_unlikely(self) -> bool:
        """A graph need not be meant for a second turn, unless it keeps a conversation.

        A server gives every graph a checkpointer, so there it also has to take messages.
        """
        graph = self.graph
        converses = takes_messages(graph) if self.options.served else conversation_key(graph)
        chats = converses and storage.has_checkpointer(graph.graph)
        unusual = self.earlier and not (chats and all(each.finished for each in self.turns[:-1]))
        return bool(unusual and not self.case.real) or any(each.unlikely for each in self.faults)

    @property
    def lets_thread_go_on(self) -> bool:
        """People write again after a turn that they stopped, or that failed through no bug."""
        if self.earlier and has_multiplied(self.earlier.final, self.final):
            return False
        return self.finished or self.abandoned or bool(self.fatal_fault and not self.undecided)

    @property
    def fatal_fault(self) -> InjectedFault | None:
        """The one whose error ended the run, perhaps wrapped in another or by way of a handler."""
        chain, error = list[BaseException](), self.error
        while error and not any(error is each for each in chain):
            chain.append(error)
            error = error.__cause__ or error.__context__
        return next(
            (m for m in self.of(InjectedFault) if any(m.error is each for each in chain)), None
        )

    @property
    def completed(self) -> bool:
        return not (self.error or self.hang or self.undecided or self.abandoned)

    @property
    def finished(self) -> bool:
        return self.completed and not self.stuck

    @property
    def crashed(self) -> Call | None:
        """The innermost call that raised the run's error."""
        failed = (call for call in reversed(self.trace.calls) if call.error is self.error)
        return next(failed, None) if self.error else None

    @property
    def location(self) -> str:
        """Where in the user's code the run's error was raised."""
        raised = source.raised_at(self.error) if self.error else ""
        return raised or (syntax.defined_at(self.crashed.runnable) if self.crashed else "")

    @cached_property
    def failed_instruction(self) -> str:
        """The name of the instruction at `location` that the run's error came from."""
        location = self.location
        for entry in reversed(source.entries(self.error) if location else []):
            if source.innermost([(entry.tb_frame.f_code.co_filename, entry.tb_lineno)]) == location:
                return source.instruction_at(entry)
        return ""

    @property
    def is_deliberate(self) -> bool:
        """Whether the user's code raised the run's error on purpose, by `raise` or `assert`."""
        return self.failed_instruction == "RAISE_VARARGS"

    @property
    def failed_on_none(self) -> bool:
        """Whether the run's error is Python's refusal to work with a None."""
        return isinstance(self.error, TypeError | AttributeError) and "None" in str(self.error)

    @property
    def failed_statement(self) -> Statement | None:
        """The user's innermost statement that the run's error came from."""
        file, line = source.file_at(self.location), source.number_at(self.location)
        earlier = (each for each in self.statements if self.error and each.line <= line)
        here = (each for each in earlier if source.file_at(source.place(each.file, 0)) == file)
        return max(here, key=lambda statement: (statement.line, statement.function), default=None)

    @property
    def passed_statements(self) -> frozenset[Statement]:
        """Those that ran, but for the one that the run's error came from."""
        return self.statements - {self.failed_statement} if self.error else self.statements

    @property
    def conversation(self) -> list[ModelCall | ToolCall]:
        return [event for event in self.events if isinstance(event, ModelCall | ToolCall)]

    @property
    def missed_key(self) -> str | None:
        """The key that a call crashed for want of, unless its state held one of that name."""
        call, error = self.crashed, self.error
        key = error.args[0] if isinstance(error, KeyError) and error.args else None
        return key if call and isinstance(key, str) and key not in call.given else None

    @property
    def unset_settings(self) -> list[str]:
        """The keys that were looked for in vain in `configurable`, which has the thread's id."""
        return sorted({read.key for read in self.reads if "thread_id" in (read.lacking or ())})

    @property
    def unset_key(self) -> str | None:
        """The missed key, if it is one of the state's."""
        call, key = self.crashed, self.missed_key
        return key if call and key in call.shape.keys else None

    @property
    def after_stub(self) -> bool:
        """Whether the run's error may come of the last thing made up: a result, or a form."""
        last = next(reversed(self.conversation), None)
        if self.unset_key:
            return False
        if not isinstance(last, ToolCall):
            return bool(last and last.guessed)
        if last.mode != "stub":
            return last.mode == "service"
        return not (isinstance(self.error, KeyError) and isinstance(last.result, str))

    @property
    def edits(self) -> list[Edit]:
        """Those that changed something."""
        return [edit for edit in self.of(Edit) if edit.update]

    @property
    def service_calls(self) -> list[ToolCall]:
        """The calls of services whose answers were made up."""
        return [each for each in self.of(ToolCall) if each.mode == "service"]

    @property
    def guessed(self) -> list[Event]:
        """The results, replies and answers whose form the audit made up."""
        stubbed = (each for each in self.of(ToolCall) if each.mode in ("stub", "service"))
        found: list[Event] = [*(each for each in stubbed if not each.error)]
        return found + [each for each in self.events if getattr(each, "guessed", False)]

    def has_read(self, key: str) -> bool:
        """Whether the code looked the key up, written out or by way of a variable."""
        looked_up = (test.left.value for test in self.conditions if test.operator == "in")
        return key in (read.key for read in self.reads) or key in looked_up

    def made_up(self, word: object) -> bool:
        """Whether a key or a text can have come from an answer whose form the audit guessed."""
        is_filler = len(str(word)) < 2  # any prompt has that somewhere
        answers = [each.result for each in self.of(ToolCall) if each.mode in ("stub", "service")]
        answers += [
            each.reply.content
            for each in self.of(ModelCall)
            if each.guessed and (is_filler or repr(word)[1:-1] not in repr(each.request.messages))
        ]
        quoted = rf"""['"]{re.escape(str(word))}\\*['"]"""
        return any(re.search(quoted, repr(each), re.I) for each in answers)

    @property
    def nodes(self) -> list[str]:
        return list(dict.fromkeys(call.path for call in self.trace.node_calls()))

    @property
    def looping_nodes(self) -> list[str]:
        """The nodes that were still taking turns when the run was stopped."""
        paths = [call.path for call in self.trace.node_calls()]
        late = paths[len(paths) // 2 :]
        return [path for path in self.nodes if late.count(path) > 1] or paths[-1:]

    @property
    def got_past(self) -> set[str]:
        """The titles of the nodes and routers that ran and never raised."""
        failed = {call.title for call in self.trace.calls if call.error}
        return {call.title for call in self.trace.calls if call.finished} - failed

    @property
    def final(self) -> dict[str, Any]:
        return self.trace.visits[0].final if self.trace.visits else {}
