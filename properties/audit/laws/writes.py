"""`valid-writes`: the state, and the nodes that read it, take what the graph itself writes."""

import re
from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any

from pydantic import ValidationError

from properties.audit import flows, source
from properties.audit.core.history import History
from properties.audit.core.law import Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.generate.annotations import is_instance
from properties.audit.laws import places
from properties.audit.laws.crashes import about_crash
from properties.audit.laws.wording import capital, describe, show
from properties.compat.langgraph.shape import START, Shape, updates_in
from properties.compat.langgraph.supersteps import key_refusing
from properties.compat.langgraph.trace import Call
from properties.sameness import same

_MISUSE = re.compile(
    r"""['"](\w+)['"] object (?:has no (?:field|attribute) ['"](\w+)|is not subscr|does not supp)"""
)


@law(
    "valid-writes",
    "fault",
    "Write a value of the type that the key declares, on every path, or leave the key out.",
)
def valid_writes(history: History, _: Rerun) -> Iterator[Violation]:
    error = history.error
    yield from _assigned_in_vain(history)
    if error is None or history.undecided:
        return
    if history.fatal_fault:  # only a handler's own slip counts
        found = _misused(history, error)
    else:
        found = _refused(history, error) or _misused(history, error) or _misread(history, error)
    yield from [found] if found else []


def _assigned_in_vain(history: History) -> Iterator[Violation]:
    """A dataclass takes any attribute, and LangGraph then reads its fields alone."""
    for call in history.trace.calls:
        state = call.returned
        if is_dataclass(state) and type(state) in call.shape.schemas:
            for name in sorted(getattr(state, "__dict__", {}).keys() - call.shape.keys):
                if flows.only_assigns(call.runnable, name):
                    yield Violation(
                        about=("attribute", call.path, name),
                        message=f"{capital(call.title)} assigned to {name!r}, which is no field "
                        f"of {type(state).__name__}, so the value is lost.",
                        location=places.of_call(call, name),
                        node=call.path,
                        key=name,
                        hint="Correct the name, or declare the field.",
                    )


def _refused(history: History, error: BaseException) -> Violation | None:
    """By the key's reducer, or by the state's Pydantic model when the next node is given it."""
    key, by = key_refusing(error), "its reducer"
    if key is None and isinstance(error, ValidationError) and not _is_in_node(history):
        schemas = {s.__name__ for c in history.trace.calls for s in c.shape.schemas if _named(s)}
        field = next((each["loc"][0] for each in error.errors() if each["loc"]), None)
        key, by = str(field) if error.title in schemas else None, f"the check of {error.title}"
    if key is None:
        return None
    if not (written := _last_write(history, key)):
        return _never_written(history, error, key)
    call, value = written
    return Violation(
        about=about_crash(history),
        message=f"{capital(call.title)} wrote {show(value)} to {key!r}, and {by} raised "
        f"{describe(error)}",
        location=places.of_call(call, key) or history.location or places.of_key(call.shape, key),
        node=call.path,
        key=key,
        demoted=_is_made_up(history, call),
        hardening=(by == "its reducer" and history.is_deliberate) or None,
    )


def _never_written(history: History, error: BaseException, key: str) -> Violation | None:
    """A field that a Pydantic state requires, and that no caller can pass."""
    root, last = history.graph, history.trace.calls[-1] if history.trace.calls else None
    errors = error.errors() if isinstance(error, ValidationError) else []
    missing = any((each["type"], each["loc"]) == ("missing", (key,)) for each in errors)
    if not (missing and last) or history.faults or key in root.keys_of(root.input_schema):
        return None
    return Violation(
        about=about_crash(history),
        message=f"After {last.title}, the state's check requires {key!r}, which nothing has "
        "written and the input does not take.",
        location=places.of_key(last.shape, key),
        key=key,
        hint="Give the field a default, or write it before the first node that has this state.",
        demoted=bool(history.guessed),
    )


def _misused(history: History, error: BaseException) -> Violation | None:
    """A field that the state's class lacks, or a state that is taken for another kind of object."""
    call, named = history.crashed, _MISUSE.search(str(error))
    if not (call and named and isinstance(error, ValueError | AttributeError | TypeError)):
        return None
    classes = {schema.__name__ for schema in call.shape.schemas if _named(schema)}
    as_object = named[2] in call.shape.keys and call.was_given(getattr(error, "obj", None))
    if named[1] not in classes and not as_object:
        return None
    return Violation(
        about=about_crash(history),
        message=f"{capital(call.title)} used the state in a way that its schema does not allow: "
        f"{describe(error)}",
        location=history.location,
        node=call.path,
        key=named[2],
        hint="Declare the field. Read a TypedDict by key, and a class by attribute.",
    )


def _misread(history: History, error: BaseException) -> Violation | None:
    """A node crashed on None, or on a value of the wrong type, that another had written."""
    call = history.crashed
    if call is None or not isinstance(error, TypeError | AttributeError):
        return None
    named = set(re.findall(r"\w+", str(error)))
    suspects = [
        key
        for key, value in call.given.items()
        if key in call.shape.keys
        and type(value).__name__ in named
        and _is_odd(call.shape, key, value)
    ]
    suspects = [key for key in suspects if key in flows.words_behind_line(history.location)]
    for key in suspects:
        written = _last_write(history, key, before=call)
        if written and same(written[1], call.given[key]) and not _handed_on(*written):
            return Violation(
                about=about_crash(history),
                message=f"{capital(written[0].title)} wrote {show(written[1])} to {key!r}, on "
                f"which {call.title} raised {describe(error)}",
                location=places.of_call(written[0], key),
                node=written[0].path,
                key=key,
                demoted=_is_made_up(history, written[0]),
            )
    return None


def _is_odd(shape: Shape, key: str, value: Any) -> bool:
    return value is None or not is_instance(value, shape.type_of(key))


def _handed_on(call: Call, value: Any) -> bool:
    """What a node merely copies from its state is not its own write."""
    return any(type(each) is type(value) and same(each, value) for each in call.given.values())


def _last_write(history: History, key: str, before: Call | None = None) -> tuple[Call, Any] | None:
    calls = history.calls_in_thread
    for call in reversed(calls[: calls.index(before)] if before else calls):
        if not call.router and call.node != START:
            for update in updates_in(call.returned):
                if key in update and key in call.shape.keys:
                    return call, update[key]
    return None


def _is_made_up(history: History, writer: Call) -> bool:
    """Whether the writer had an answer in hand whose form the audit guessed."""
    callers = (call for guess in history.guessed if guess.call for call in guess.call.lineage)
    # The call that gets a person's answer is another than that which paused, at the same site.
    return any(call.site == writer.site for call in callers)


def _is_in_node(history: History) -> bool:
    """A subgraph's own check counts as outside any, though its node raises it too."""
    return bool(history.crashed and source.user_functions(history.crashed.runnable))


def _named(schema: Any) -> bool:
    return isinstance(schema, type) and not issubclass(schema, dict | list)
