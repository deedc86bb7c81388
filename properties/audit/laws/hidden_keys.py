"""Part of `wired`: a node or a router is passed each key of the state that it reads."""

from collections.abc import Iterator

from properties.audit import source, syntax
from properties.audit.core.history import History
from properties.audit.core.law import Violation
from properties.audit.laws.crashes import about_crash
from properties.audit.laws.wording import capital
from properties.compat.langgraph.trace import Call


def hidden_keys(history: History) -> Iterator[Violation]:
    for read in history.reads:
        call, key = read.call, read.key
        if not (call and call.was_given(read.lacking) and _is_withheld(history, call, key)):
            continue
        # A helper may be shared with nodes that do get the key.
        if syntax.names(call.runnable, key) and not _is_optional(history, call, key):
            crashed = call is history.crashed and key == history.missed_key
            schema = call.shape.schema_of(call.node, call.router).__name__
            yield Violation(
                about=about_crash(history) if crashed else ("hidden", call.title, key),
                message=f"{capital(call.title)} reads {key!r}, which the state holds. It is "
                f"passed only the keys of {schema}, and that has no such key.",
                location=source.place(read.probe.file, read.probe.line),
                node=call.path,
                key=key,
                hint="Annotate the state with a schema that has the key. A router with no "
                "annotation is passed the same keys as the node before it.",
            )


def _is_withheld(history: History, call: Call, key: str) -> bool:
    """Whether an earlier call shows that the state has the key, which this one's schema lacks."""
    shape, calls = call.shape, history.trace.calls
    if key not in shape.keys or key in shape.keys_of(shape.schema_of(call.node, call.router)):
        return False
    earlier = (other for other in calls[: calls.index(call)] if other.shape is shape)
    return any(key in other.given or key in other.updates for other in earlier)


def _is_optional(history: History, call: Call, key: str) -> bool:
    """Whether the call sets the key itself, or tests for it."""
    tests = (test for test in history.conditions if test.call is call and test.operator == "in")
    of_state = (test for test in tests if call.was_given(test.right.value))
    return key in call.mutated or any(test.left.value == key for test in of_state)
