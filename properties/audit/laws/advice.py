"""How to get a run past what stopped it."""

import json
import shlex
from typing import Any

from properties.audit.core.events import Connection, ToolCall
from properties.audit.core.history import History
from properties.audit.generate.json_form import to_json
from properties.audit.generate.uses import from_json

ON_IMPORT = "Install the package, or correct the import."

_LONGEST = 300


def on_connection(connection: Connection) -> str:
    return (
        f"Replace the call with {_stub(connection.caller, None)} (or what it should return), or "
        "let it through with --allow-network."
    )


def on_answer(call: ToolCall) -> str:
    return f"If the made-up answer is at fault, correct it in {_stub(call.name, call.result)}"


def on_pausing(history: History) -> str:
    if history.stuck == "question":
        return "Give the answer that lets it go on with --answer."
    return "No edit of the state ended the loop. Give an input that does with --inputs."


def on_crash(history: History) -> str:
    if key := history.unset_key:
        return f"Nothing on this path sets {key!r}. Unless every caller does, read it with .get()."
    if isinstance(history.error, ImportError):
        return ON_IMPORT
    if history.after_stub and isinstance(last := history.conversation[-1], ToolCall):
        return on_answer(last)
    if history.after_stub:
        return "The form of the model's reply was guessed. Structured output would settle it."
    if isinstance(history.error, PermissionError):
        return "If the audit refused this, --allow-writes lets it happen for real."
    if history.has_guessed_answers:
        return "If the answer to the pause is not one that a person would give, pass --answer."
    if history.case.real:
        return "Handle this input, or refuse it in the input schema."
    if history.is_deliberate and (key := _setting_just_missed(history)):
        return f"The config had no {key!r}. Give it with --context '{json.dumps({key: '...'})}'."
    return (
        "If callers can send this input, handle it. If not, narrow the input schema, or give "
        "real inputs with --inputs and what the nodes need with --context."
    )


def _setting_just_missed(history: History) -> str | None:
    """The key of `configurable` whose absence decided the last condition that a run met."""
    last = history.conditions[-1].left if history.conditions else None
    return last.key if last and last.value is None and last.key in history.unset_settings else None


def _stub(name: str, value: Any) -> str:
    """A flag to paste. A server's JSON is shown as such, and not as text."""
    body = from_json(value) if "://" in name and isinstance(value, str) else None
    text = json.dumps(to_json(body or value), ensure_ascii=False)
    return "--stub " + shlex.quote(f"{name}={text if len(text) <= _LONGEST else '{}'}")
