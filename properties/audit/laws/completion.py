"""`completes`: no input ends in a conflict of writes, an unknown route or an endless loop."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from properties.audit import source, syntax
from properties.audit.core import callers
from properties.audit.core.case import INPUT
from properties.audit.core.cycles import steps_to_follow
from properties.audit.core.events import Answer, Connection, ModelCall
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Seen, Unchecked, Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.generate import menus
from properties.audit.laws import advice, crashes, places
from properties.audit.laws.wording import capital, describe, listed, show
from properties.compat.langgraph.driving import USUAL_RECURSION_LIMIT
from properties.compat.langgraph.error_texts import conflicting_key, missing_async_hook
from properties.compat.langgraph.supersteps import is_endless, is_invalid_update
from properties.compat.langgraph.trace import Call
from properties.isolation.guard import Hang
from properties.safe_values import safe_repr

_SMALL = 60


@law(
    "completes",
    "fault",
    "Give every loop an exit that each input reaches, and every route a node.",
    check_graph=lambda seen: _at_import(seen),
    confirm=crashes.is_certain,
)
def completes(history: History, rerun: Rerun) -> Iterator[Violation | Unchecked]:
    blocked = history.of(Connection)
    yield from (_blocked(each) for each in blocked if each.location or history.hang)
    if history.hang:
        yield from [] if blocked else [_hung(history, history.hang)]
        return
    lost = [] if blocked else list(lost_routes(history))
    yield from (violation for violation, said_by_model in lost if not said_by_model)
    if history.stuck:
        resumes, way_out = history.trace.resumes, advice.on_pausing(history)
        yield Unchecked(f"Some runs were still pausing after {resumes} resumes. {way_out}")
    if history.faults and not is_invalid_update(history.error):
        return  # The laws of models and of failures judge how such a run ends.
    if history.undecided:
        if not blocked and not any(each.error for each in history.service_calls):
            yield Unchecked(f"Some runs were set aside: {history.undecided}.")
    elif is_endless(history.error):
        yield _endless(history, rerun)
    elif history.error and is_invalid_update(history.error) and not lost:
        yield _invalid_update(history, history.error)
    elif history.options.served and (hook := missing_async_hook(history.error)):
        yield Violation(
            about=("async", hook),
            message=f"A server runs a graph async, and a middleware has no {hook}. The run ends "
            "in NotImplementedError.",
            location=places.around(history.crashed),
            node=history.crashed.path if history.crashed else None,
            hint=f"Define {hook} as well, or decorate an `async def`.",
        )
    elif history.error and (history.crashed or not lost):
        yield from crashes.crash(history, history.error, rerun)
    elif history.finished:
        yield from _past_usual_limit(history)


def lost_routes(history: History) -> Iterator[tuple[Violation, bool]]:
    """Each route to nowhere, and whether it is the model's own free text."""
    replies = [each for each in history.of(ModelCall) if not each.reply.tool_calls]
    said = {str(each.reply.content).strip().casefold() for each in replies}
    unlisted = [answer.value for answer in history.of(Answer) if menus.is_unlisted(answer)]
    for call in history.trace.calls:
        for name in call.lost_destinations:
            in_doubt = history.made_up(name) or (name is None and bool(history.service_calls))
            in_doubt |= name in unlisted
            by_model = isinstance(name, str) and name.strip().casefold() in said
            yield replace(_lost(call, name), demoted=in_doubt and not by_model), by_model


def _at_import(seen: Seen) -> Iterator[Violation]:
    yield from (_blocked(each) for each in seen.blocked_at_import if each.location)
    if error := seen.import_error:
        yield Violation(
            about=("import",),
            message=f"After the graph was made, the import ended in {describe(error)}. Models and "
            "services got made-up answers there too.",
            location=source.top_level_line(error),
            hint='Put a demonstration under `if __name__ == "__main__":`.',
            demoted=True,
        )


def _blocked(connection: Connection) -> Violation:
    who = connection.call.title if connection.call else "outside any node"
    return Violation(
        about=("blocked", syntax.anchor(connection.location)),
        message=f"The audit blocked a connection from {who} to {connection.address}. That is no "
        "fault in the graph, but what would follow a real answer was not audited.",
        location=connection.location,
        node=connection.node or None,
        hint=advice.on_connection(connection),
        demoted=True,
    )


def _lost(call: Call, name: Any) -> Violation:
    mapped = call.router and call.router.ends
    return Violation(
        about=("route", call.title),
        message=f"{capital(call.title)} chose {show(name)}, which is "
        + (f"not one of its routes ({listed(mapped)})." if mapped else "not a node."),
        location=syntax.defined_at(call.runnable, name),
        node=call.path,
        hint="Add the missing route, or send every unexpected value to a default.",
    )


def _endless(history: History, rerun: Rerun) -> Violation:
    nodes = history.looping_nodes
    inside = [call for call in history.trace.calls if call.path in nodes]
    deciding = next((call for call in reversed(inside) if call.router), inside[-1])
    if history.limit == history.graph.recursion_limit:
        when = f"at the graph's recursion limit of {history.limit}"
    else:
        when = f"after {steps_to_follow(history)} supersteps"
    return Violation(
        about=("loop", deciding.path),
        message=f"The run was still going through {listed(nodes)} {when}.",
        location=syntax.defined_at(deciding.runnable),
        node=deciding.path,
        hint="Make sure that every turn brings the loop's exit nearer, or count the turns.",
        demoted=_only_from_a_head_start(history, rerun),
        follows=tuple(Cause("keys-declared", node) for node in nodes),
    )


def _only_from_a_head_start(history: History, rerun: Rerun) -> bool:
    """With no input schema, a key that the graph counts up is one that callers start at 0."""
    root, start = history.graph, history.case.start
    if history.case.real or root.input_schema is not root.state_schema or root.bare:
        return False
    counters = {
        key: 0
        for key, value in start.input.items()
        if type(value) is type(history.final.get(key)) is int and 0 != value < history.final[key]
    }
    case = history.case.with_values({INPUT: replace(start, input={**start.input, **counters})})
    return bool(counters) and rerun(case=case, detailed=False).error is None


def _invalid_update(history: History, error: BaseException) -> Violation:
    key = conflicting_key(error)
    for visit, step in history.trace.steps():
        if key and step.after is None and (writes := step.writes_to(key)):
            nodes = list(dict.fromkeys(visit.path(write.task.node) for write in writes))
            return Violation(
                about=("conflict", key),
                message=f"Key {key!r} has no reducer, but got {len(writes)} writes in one "
                f"superstep, from {listed(nodes)}. The run ended in InvalidUpdateError.",
                location=places.of_node(visit.shape, writes[-1].task.node, key),
                node=nodes[-1],
                key=key,
                hint="Give the key a reducer with Annotated[..., reducer], or let only one of "
                "the nodes write it.",
                follows=(Cause("reducer-active", key=key),),
            )
    last = history.crashed or next(reversed(history.trace.calls), None)
    return Violation(
        about=("update", last and last.path),
        message=f"The run ended in {describe(error)}",
        location=history.location or places.of_call(last),
        node=last.path if last else None,
        hint="Return a dict of the state's keys, a Command or None, with one write for each key.",
        demoted=history.after_stub and history.made_up(last and last.returned),
    )


def _past_usual_limit(history: History) -> Iterator[Violation]:
    """The audit allows a run more supersteps than a caller does who sets no limit."""
    visit, limit = history.trace.visits[0], USUAL_RECURSION_LIMIT
    if len(visit.steps) <= limit or history.paused or history.graph.recursion_limit:
        return
    if callers.sets_recursion_limit(places.files_of(visit.shape)):
        return
    last = history.trace.calls[-1]
    yield Violation(
        about=("limit",),
        message=f"The run takes {len(visit.steps) - 1} supersteps, and this version of LangGraph "
        f"ends one with GraphRecursionError at {limit}.",
        location=places.of_wiring(visit.shape, ("compile",), []) or places.of_call(last),
        hint="Set a higher limit: compile().with_config(recursion_limit=...).",
        # A large generated input, or generated replies, may be what keeps it going.
        hardening=not history.case.real and _is_driven(history),
    )


def _is_driven(history: History) -> bool:
    numbers = re.findall(r"\d\d+", safe_repr(history.start.input))
    return bool(history.conversation or numbers) or len(safe_repr(history.start.input)) > _SMALL


def _hung(history: History, hang: Hang) -> Violation:
    busy = (
        call for call in reversed(history.trace.calls) if not call.finished and call.pauses is None
    )
    call = next(busy, None)
    return Violation(
        about=("hang",),
        message=f"{capital(call.title) if call else 'The graph'} hangs: it {hang.what}.",
        location=source.innermost(hang.stack) or places.of_call(call),
        node=call.path if call else None,
        hint="Look for a loop with no exit, or a wait with no timeout. If the node is only slow, "
        "raise --timeout.",
    )
