"""Write a `History` by hand, and put it to a law. A graph is compiled for its shape, and never run.

history = Turn(graph(State, "draft"), {"topic": "bees"}).node("draft", {"typo": 1}).end()
assert only(keys_declared, history).key == "typo"
"""

import inspect
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

from langchain_core.messages import AIMessage, convert_to_messages
from langgraph.graph import START

from properties.audit import source, syntax
from properties.audit.core import events
from properties.audit.core.case import Case, input_of, turn_name
from properties.audit.core.faults import SUFFIX
from properties.audit.core.history import History
from properties.audit.core.law import Seen, Unchecked, Violation
from properties.audit.core.observations import Condition, Operand, Probe, Read, Statement
from properties.audit.core.options import Options
from properties.audit.generate.input_space import InputSpace, Start
from properties.audit.instrument.operands import plain
from properties.audit.stand_ins.memory import Memory
from properties.compat.hypothesis import Sample
from properties.compat.langchain.chat_models import NamedSchema, Request
from properties.compat.langchain.providers import Provider
from properties.compat.langgraph.shape import UNSET, Shape, updates_in
from properties.compat.langgraph.trace import Call, Superstep, Task, Trace, Visit, Write
from properties.sameness import snapshot
from tests.audit.laws.parts import keys as keys
from tests.audit.laws.parts import never_run
from tests.graphs.schemas import state_graph

LIMIT = 60
ALIKE = object()
"""In place of a script: each rerun gives the same history again."""


def graph(state, *nodes, edges=None, routers=(), inputs=None, output=None, context=None, **compile):
    """The shape of a graph whose nodes stand in a row, unless it has other `edges`.

    A node is a function, a name, or a name with a function or a shape. A router is what
    `add_conditional_edges` takes. `recursion_limit` is for the config, and the rest for `compile`.
    """
    builder = state_graph(state, inputs, output, context)
    for node in nodes:
        name, action = node if isinstance(node, tuple) else _named(node)
        builder.add_node(name, action.graph if isinstance(action, Shape) else action)
    for edge in pairwise([START, *builder.nodes]) if edges is None else edges:
        builder.add_edge(*edge)
    for router in routers:
        builder.add_conditional_edges(*router)
    limit = compile.pop("recursion_limit", None)
    compiled = builder.compile(**compile)
    return Shape(compiled.with_config(recursion_limit=limit) if limit else compiled)


def _named(node):
    return (node, never_run) if isinstance(node, str) else (node.__name__, node)


def raised(function, *arguments):
    """The error that a call raises, with its traceback."""
    try:
        function(*arguments)
    except Exception as error:
        return error
    raise AssertionError(f"{function} did not raise.")


def thrown(error):
    """The error, with the traceback of code that has raised it on purpose."""
    try:
        raise error
    except BaseException:
        return error


def calling(name, id="call 1", **arguments):
    """A reply that calls one tool."""
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": id}])


class Turn:
    """One turn, told in the order in which it happened. An event belongs to the latest call.

    It goes on from the state of the turn that it comes `after`. The rest are the audit's options.
    """

    def __init__(self, shape, input=None, *, context=None, after=None, real=False, **options):
        input = {} if input is None else input
        self._shape, self._earlier, self._context, self._real = shape, after, context, real
        self._options = Options(**options)
        self._trace = Trace(turn_name(len(after.turns) if after else 0))
        self._decisions = dict(after.case.decisions) if after else {}
        self._events, self._conditions, self._reads, self._statements = [], [], [], set()
        self._visits, self._call, self._sites = [], None, Counter()
        self.decide(input_of(self._trace.turn), Start(input, context))
        self._visit(shape, None, input, after.final if after else {})

    def node(
        self,
        name,
        returns=None,
        *,
        raises=None,
        pauses=None,
        mutates=None,
        given=None,
        beside=False,
        sent=False,
        wakes=None,
    ):
        """A node's call, in a superstep of its own unless it is `beside` the last.

        The next call of a node that `raises` or `pauses` is its retry or its resume.
        """
        call = self._begin(name, given, beside)
        call.mutated, call.error = mutates or {}, raises
        if pauses is not None:
            call.pauses = [SimpleNamespace(value=pauses)]
        elif raises is None:
            self._finish(call, returns, beside=beside, sent=sent, wakes=wakes)
        return self

    def router(self, returns=None, *, raises=None, mutates=None):
        """A call of the router after the latest node."""
        node = self._call
        [router] = (router for router in node.shape.routers if router.source == node.node)
        state = self._visits[-1].final
        self._call = replace(node, router=router, site=f"{node.site}/router", given=snapshot(state))
        self._call.returned, self._call.updates, self._call.mutated = returns, {}, mutates or {}
        self._call.error, self._call.finished = raises, raises is None
        self._trace.calls.append(self._call)
        return self

    def enter(self, name, shape=None, input=None):
        """A node that is a subgraph, or that calls the graph with that shape. `leave` ends it."""
        call = self._begin(name, None, False)
        self._visit(shape or call.shape.subgraphs[name], call, input or {}, {})
        return self

    def leave(self, returns=None, ending="done"):
        visit = self._visits.pop()
        visit.ending, self._call = ending, visit.parent
        self._finish(visit.parent, returns, beside=False, sent=False, wakes=None)
        return self

    def holds(self, **values):
        """The last superstep left these in the state, whatever its writes add up to."""
        visit = self._visits[-1]
        visit.final = visit.final | values
        visit.steps[-1] = replace(visit.steps[-1], after=visit.final)
        return self

    def model(self, prompt="Go on.", reply="Fine.", *, tools=(), guessed=False, **request):
        """A call of a model. `request` may have a `refusal`, and fields of the `Request`."""
        reply = AIMessage(reply) if isinstance(reply, str) else reply
        messages = convert_to_messages([prompt] if isinstance(prompt, str) else prompt)
        offered = tuple(NamedSchema(name, {}) for name in tools)
        refusal = request.pop("refusal", None)
        asked = Request(tuple(messages), offered, False, True, None, provider=Provider())
        site = self._site("model")
        calls = [{"name": call["name"], "args": call["args"]} for call in reply.tool_calls]
        self.decide(site, {"tool_calls": calls} if calls else {"content": reply.content})
        return self.event(
            events.ModelCall, replace(asked, **request), reply, guessed, site, refusal
        )

    def tool(self, name, arguments=None, *, mode="real", effects=0, **outcome):
        """A call of a tool, which holds so many of the latest events as its `effects`."""
        within = tuple(self._events[len(self._events) - effects :])
        site = self._site(f"tool {name}")
        return self.event(
            events.ToolCall, name, arguments or {}, mode, site=site, effects=within, **outcome
        )

    def effect(self, name, *arguments, **more):
        return self.event(events.Effect, name, list(arguments), "shop.py:7", **more)

    def request(self, name, answer, *arguments, mode="service", **more):
        """An effect with an answer, as a POST has."""
        self.tool(name, mode=mode, result=answer)
        self.decide(self._events[-1].site, answer)
        return self.effect(name, *arguments, answer=self._events[-1], **more)

    def answer(self, value, *others, is_choice=True, guessed=False):
        """A person answers the latest pause, which would have taken the `others` too."""
        site = f"{self._trace.turn}/answer#{self._trace.resumes}"
        question = self._call.pauses[0].value
        self._trace.resumes += 1
        self.decide(site, value)
        return self.event(
            events.Answer, value, guessed, site, question, lambda: list(others), is_choice
        )

    def fault(self, name, *, unlikely=False, **more):
        site = self._site("fault") + SUFFIX
        return self.decide(site, name).event(events.InjectedFault, name, site, unlikely, **more)

    def event(self, kind, *fields, **more):
        self._events.append(kind(self._call, *fields, **more))
        return self

    def compares(self, left, operator, right, outcome=True, *, probe=None):
        """A condition in the user's code. An operand is an `Operand`, or a value."""
        left, right = (v if isinstance(v, Operand) else Operand(plain(v)) for v in (left, right))
        probe = probe or self._probe()
        self._conditions.append(Condition(probe, self._call, operator, left, right, int(outcome)))
        return self

    def reads(self, key, *, lacking=None):
        self._reads.append(Read(self._probe(), self._call, key, lacking))
        return self

    def runs(self, *statements):
        self._statements.update(statements)
        return self

    def decide(self, site, value):
        self._decisions[site] = Sample(value)
        return self

    def end(self, *, half_fed=(), **outcome):
        """The history. It ends in the error of the last call, if that has raised one."""
        top, last = self._trace.visits[0], self._trace.calls[-1:]
        outcome.setdefault("error", last[0].error if last else None)
        outcome.setdefault("paused", any(call.pauses for call in self._trace.calls))
        if not (outcome["error"] or outcome.get("stuck") or outcome.get("abandoned")):
            top.ending, top.half_fed = "done", list(half_fed)
            outcome.setdefault("result", top.final)
        return History(
            graph=self._shape,
            options=self._options,
            case=Case(self._decisions, real=self._real),
            earlier=self._earlier,
            context=self._context,
            unfit=(),
            trace=self._trace,
            events=tuple(self._events),
            conditions=tuple(self._conditions),
            reads=tuple(self._reads),
            statements=frozenset(self._statements),
            **{"limit": self._shape.recursion_limit or LIMIT, **outcome},
        )

    def _visit(self, shape, parent, input, held):
        starts = {key: shape.start(key) for key in shape.keys}
        visit = Visit(shape, parent)
        visit.final = {key: value for key, value in starts.items() if value is not UNSET} | held
        self._trace.visits.append(visit)
        self._visits.append(visit)
        self._apply(Task(START, START, False, _led_to(shape, START)), input, beside=False)

    def _begin(self, name, given, beside):
        visit, parent = self._visits[-1], self._visits[-1].parent
        state = visit.steps[-1].before if beside else visit.final
        step = len(visit.steps) - beside
        # Two calls of one node side by side are two tasks, as if each had been sent.
        task = f"{visit.path(name)} {step} {len(visit.steps[-1].tasks) * beside}"
        self._call = Call(
            visit.shape,
            name,
            None,
            parent,
            task,
            (*(parent.place if parent else ()), (name, step, task)),
            self._trace.site(parent, name, task),
            self._trace.resumes,
            snapshot(state if given is None else given),
        )
        self._trace.calls.append(self._call)
        return self._call

    def _finish(self, call, returns, *, beside, sent, wakes):
        call.returned, call.finished = returns, True
        call.updates = snapshot(returns) if isinstance(returns, dict) else {}
        woken = _led_to(call.shape, call.node) if wakes is None else frozenset(wakes)
        update = {key: value for part in updates_in(returns) for key, value in part.items()}
        self._apply(Task(call.task, call.node, sent, woken), update, beside=beside)

    def _apply(self, task, update, *, beside):
        """Each write goes through its real channel. One that is refused fails the superstep."""
        visit, shape = self._visits[-1], self._visits[-1].shape
        step = visit.steps.pop() if beside else Superstep(visit.final, [], [], None)
        known = (key for key in update if key in shape.keys)
        writes = [Write(task, key, snapshot(update[key]), update[key]) for key in known]
        step = Superstep(step.before, [*step.tasks, task], [*step.writes, *writes], None)
        after = dict(step.before)
        try:
            for key in step.keys:
                values = [snapshot(write.value) for write in step.writes_to(key)]
                after[key] = shape.fold(key, step.before.get(key, UNSET), values)
        except Exception:
            visit.steps.append(step)
        else:
            visit.steps.append(replace(step, after=after))
            visit.final = after

    def _site(self, name):
        self._sites[self._call, name] += 1
        number = self._sites[self._call, name]
        within = self._call.site if self._call else self._trace.turn
        return f"{within}/{name}" + f" {number}" * (number > 1)

    def _probe(self):
        """It stands on the line where the latest call has raised, or else where that is defined."""
        call = self._call
        location = source.raised_at(call.error) if call.error else syntax.defined_at(call.runnable)
        return Probe(source.file_at(location), source.number_at(location))


def _led_to(shape, node):
    return frozenset(end for start, end in shape.edges if start == node)


def statement_in(function, offset=1):
    """A statement of a function, so many lines below its first."""
    code = function.__code__
    return Statement(code.co_filename, code.co_firstlineno + offset, code.co_firstlineno)


def key(name, value):
    """An operand that was read from that key."""
    return Operand(value, name)


def literal(value):
    return Operand(value, is_literal=True)


class Rerun:
    """Stands in for the runner. `asked` has how each rerun was to be varied.

    Each rerun takes the next part of the script, and the last part lasts. A part is a history, or
    a function that gives one and takes by name what it needs of the variation, such as `case`.
    The process holds what the `own` functions can name. A check that is not `due` is left out.
    """

    thorough, key, home = True, None, "graph.py:1"

    def __init__(self, *script, own=(), due=True):
        self.asked, self.own_functions, self.memory = [], list(own), Memory()
        self.memory.follow(own)
        self._script, self._due = list(script), due

    def __call__(self, **how):
        assert self._script, f"The law has asked for a rerun, with {how}."
        self.asked.append(how)
        part = self._script.pop(0) if self._script[1:] else self._script[0]
        if isinstance(part, History):
            return part
        return part(**{name: how.get(name) for name in inspect.signature(part).parameters})

    def other_case(self, case):
        return self(case=case)

    def is_due(self, suspect, times):
        return self._due


def seen(*histories, shape=None, **more):
    """What an audit knows after these histories."""
    shape = shape or histories[0].graph
    known = Seen(
        options=more.pop("options", histories[0].options if histories else Options()),
        laws=(),
        shapes=[inner for _, inner in shape.walk()],
        space=InputSpace(shape, with_context=False, offered={}),
        blocked_at_import=more.pop("blocked_at_import", []),
        histories=list(histories),
        **more,
    )
    for history in histories:
        known.note_statements(history)
    return known


def judged(law, history, rerun=None):
    """All that the law yields. With no `rerun`, it must not ask for one."""
    assert law.applies_to(history)
    return list(law.check(history, Rerun(history) if rerun is ALIKE else rerun or Rerun()))


def violations(law, history, rerun=None):
    return [found for found in judged(law, history, rerun) if isinstance(found, Violation)]


def only(law, history, rerun=None):
    [found] = violations(law, history, rerun)
    return found


def keeps(law, history, rerun=None):
    return not violations(law, history, rerun)


def unchecked(law, history, rerun=None):
    """Why the law gives no verdict."""
    [found] = judged(law, history, rerun)
    assert isinstance(found, Unchecked)
    return found.reason


def level(violation):
    """An alarm has the severity of its law."""
    if violation.demoted:
        return "note"
    return "hardening" if violation.hardening else "alarm"


def times_checked(law, history, known=None):
    """How often in 100 the search would put such a history to the law."""
    known = known or seen(history)
    return sum(bool(law.worth_checking(replace(history), known)) for _ in range(100))


def line(violation):
    """The code that a violation points at."""
    return source.line_at(violation.location).strip()
