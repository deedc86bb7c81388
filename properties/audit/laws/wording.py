"""Values, errors and lists, as they stand in a finding's sentence."""

from collections.abc import Iterable

from properties.audit.generate.json_form import to_json
from properties.compat.langgraph.error_texts import wording
from properties.safe_values import safe_repr

_SHOWN = 160


def show(value: object) -> str:
    """A value, short enough to stand in a sentence."""
    holds_messages = "Message(" in (text := safe_repr(value))
    return _cut(safe_repr(to_json(value)) if holds_messages else text)


def describe(error: BaseException) -> str:
    lines = [line.strip() for line in wording(error).splitlines()]
    return _cut(": ".join(filter(None, [type(error).__name__, " ".join(lines)])))


def capital(text: str) -> str:
    return text[0].upper() + text[1:]


def listed(names: Iterable[str]) -> str:
    *others, last = [repr(name) for name in names]
    return f"{', '.join(others)} and {last}" if others else last


def _cut(text: str) -> str:
    return text if len(text) <= _SHOWN else f"{text[: _SHOWN // 2]} ... {text[-_SHOWN // 2 :]}"
