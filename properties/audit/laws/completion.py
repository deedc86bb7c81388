"""`completes`: no input ends in a conflict of writes, an unknown route or an endless loop."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.types import Send

from properties.audit import source
from properties.audit.core.history import Run
from properties.audit.core.results import Skip
from properties.audit.core.runner import LONG_LIMIT, Runner, looping_nodes
from properties.audit.laws import places
from properties.audit.laws.wording import Cause, Violation, capital, describe, listed, show
from properties.audit.stand_ins.network import Attempt
from properties.compat.langgraph.shape import as_list, destination_name, directives
from properties.compat.langgraph.trace import Call

CRASH = "crash"
"""Starts the `about` of an exception from the user's own code."""


def completes(run: Run, runner: Runner) -> Iterator[Violation | Skip]:
    lost = [] if run.blocked else [each for call in run.trace.calls for each in _lost(call)]
    yield from lost
    if run.stuck:
        advice = "Give --answer." if run.stuck == "question" else "It may need its state edited."
        yield Skip(
            "completes", f"Some runs were still pausing after {run.trace.resumes} resumes. {advice}"
        )
    if run.undecided:
        if not run.blocked:
            yield Skip("completes", f"Some runs were set aside: {run.undecided}.")
    elif isinstance(run.error, GraphRecursionError):
        yield _endless(run, runner)
    elif isinstance(run.error, InvalidUpdateError) and not lost:
        yield _invalid_update(run, run.error)
    elif run.error and (run.crashed or not lost):
        yield _crash(run, run.error, runner)


def connections(attempts: Iterable[Attempt]) -> Iterator[Violation]:
    for attempt in attempts:
        who = attempt.call.title if attempt.call else "outside any node"
        yield Violation(
            law="completes",
            about=("blocked", attempt.location),
            message=f"The audit blocked a connection from {who} to {attempt.address}. That is no "
            "fault in the graph, but what would follow a real answer was not audited.",
            location=attempt.location,
            node=attempt.call.path if attempt.call else None,
            hint="Replace the call with --stub NAME=JSON, or let it through with --allow-network.",
            demoted=True,
        )


def _lost(call: Call) -> Iterator[Violation]:
    """Routes to nowhere. LangGraph raises for some, and drops others without a word."""
    routes: list[tuple[Any, bool]] = []
    if call.router and call.finished:
        ends = list(call.router.ends or ())
        routes = [
            (each, each in ends if ends and not isinstance(each, Send) else call.shape.knows(each))
            for each in as_list(call.returned)
        ]
    elif not call.router:
        for directive in directives(call.returned):
            graph = call.parent.shape if directive.upward and call.parent else call.shape
            routes += [(each, graph.knows(each)) for each in directive.goto]
    for name in (destination_name(each) for each, known in routes if not known):
        mapped = call.router and call.router.ends
        yield Violation(
            law="completes",
            about=("route", call.title),
            message=f"{capital(call.title)} chose {show(name)}, which is "
            + (f"not one of its routes ({listed(mapped)})." if mapped else "not a node."),
            location=source.defined_at(call.runnable, name),
            node=call.path,
            hint="Add the missing route, or send every unexpected value to a default.",
        )


def _endless(run: Run, runner: Runner) -> Violation:
    nodes = looping_nodes(run)
    inside = [call for call in run.trace.calls if call.path in nodes]
    deciding = next((call for call in reversed(inside) if call.router), inside[-1])
    if run.limit == runner.tracer.root.recursion_limit:
        when = f"at the graph's recursion limit of {run.limit}"
    else:
        when = f"after {LONG_LIMIT} supersteps"
    return Violation(
        law="completes",
        about=("loop", deciding.path),
        message=f"The run was still going through {listed(nodes)} {when}.",
        location=source.defined_at(deciding.runnable),
        node=deciding.path,
        hint="Make sure that every turn brings the loop's exit nearer, or count the turns.",
        demoted=_only_from_a_head_start(run, runner),
        follows=tuple(Cause("keys-declared", node) for node in nodes),
    )


def _only_from_a_head_start(run: Run, runner: Runner) -> bool:
    """With no input schema, a key that the graph counts up is one that callers start at 0."""
    root, start = runner.tracer.root, run.example.start
    if run.example.real or root.input_schema is not root.state_schema or root.bare:
        return False
    counters = {
        key: 0
        for key, value in start.input.items()
        if type(value) is type(run.final.get(key)) is int and 0 != value < run.final[key]
    }
    from_zero = replace(run.example, start=replace(start, input={**start.input, **counters}))
    return bool(counters) and runner.straight(from_zero, detailed=False).error is None


def _invalid_update(run: Run, error: InvalidUpdateError) -> Violation:
    named = re.match(r"At key '(.*?)': Can receive only one", str(error))
    for visit, step in run.trace.steps():
        if named and step.after is None and (writes := step.writes_to(named[1])):
            nodes = list(dict.fromkeys(visit.path(write.task.node) for write in writes))
            return Violation(
                law="completes",
                about=("conflict", named[1]),
                message=f"Key {named[1]!r} has no reducer, but got {len(writes)} writes in one "
                f"superstep, from {listed(nodes)}. The run ended in InvalidUpdateError.",
                location=places.of_node(visit.shape, writes[-1].task.node, named[1]),
                node=nodes[-1],
                key=named[1],
                hint="Give the key a reducer with Annotated[..., reducer], or let only one of "
                "the nodes write it.",
                follows=(Cause("reducer-active", key=named[1]),),
            )
    last = run.crashed or next(reversed(run.trace.calls), None)
    return Violation(
        law="completes",
        about=("update", last and last.path),
        message=f"The run ended in {describe(error)}",
        location=run.location or (places.of_node(last.shape, last.node) if last else ""),
        node=last.path if last else None,
        hint="Return a dict of the state's keys, a Command or None, with one write for each key.",
    )


def _crash(run: Run, error: BaseException, runner: Runner) -> Violation:
    """On a generated input this is only a note: the node may be refusing nonsense."""
    call, real = run.crashed, run.example.real
    guessed_answer = bool(run.answers) and not runner.options.answers
    if run.after_stub:
        hint = "If the tool's made-up result is at fault, give a real one with --stub NAME=JSON."
    elif guessed_answer:
        hint = "If the answer to the pause is not one that a person would give, pass --answer."
    elif real:
        hint = "Handle this input, or refuse it in the input schema."
    else:
        hint = (
            "If callers can send this input, handle it. If not, narrow the input schema, or give "
            "real inputs with --inputs and what the nodes need with --context."
        )
    return Violation(
        law="completes",
        about=(CRASH, run.location, type(error).__name__),
        message=f"On a {'real' if real else 'generated'} input, "
        f"{call.title if call else 'the graph'} raised {describe(error)}",
        location=run.location,
        node=call.path if call else None,
        hint=hint,
        demoted=not real or guessed_answer or run.after_stub,
    )


def hung(run: Run, what: str, location: str) -> Violation:
    busy = (call for call in reversed(run.trace.calls) if not call.finished and call.pauses is None)
    call = next(busy, None)
    return Violation(
        law="completes",
        about=("hang",),
        message=f"{capital(call.title) if call else 'The graph'} hangs: it {what}.",
        location=location or (places.of_node(call.shape, call.node) if call else ""),
        node=call.path if call else None,
        hint="Look for a loop with no exit, or a wait with no timeout. If the node is only slow, "
        "raise --timeout.",
    )
