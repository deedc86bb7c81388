"""Patterns: values in JSON, less the parts that vary from run to run.

In a pattern `...` stands for anything, and a tuple for a text as its tokens.
"""

import json
import re
from typing import Any

from properties.audit.diff.listing import words_in

ANYTHING = ...

_TOKEN = re.compile(r"[\w:+-]+(?:\.[\w:+-]+)*|.", re.DOTALL)
_SHORTEST_ID = 12


class Noise:
    """Where ids and times have been seen to vary, so that later cases need no second run for it.

    A place is a topic and the innermost key. Only a token of the same form is left out there.
    """

    def __init__(self) -> None:
        self._forms: dict[object, set[tuple[object, str]]] = {}

    def learn(self, topic: object, pattern: Any, value: Any, key: object = None) -> bool:
        """Returns whether all that varies in the pattern of this value is an id or a time."""
        if pairs := _paired(pattern, value):
            keys = list(value) if isinstance(value, dict) else [key] * len(pairs)
            known = [self.learn(topic, *pair, k) for pair, k in zip(pairs, keys, strict=True)]
            return all(known)
        if isinstance(pattern, tuple):
            pairs = list(zip(pattern, _tokens(value), strict=True))
            varying = [token for part, token in pairs if part is ANYTHING]
            long = [token for token in varying if len(token) >= _SHORTEST_ID]
            self._forms.setdefault(topic, set()).update((key, _form(token)) for token in long)
            return long == varying
        return pattern is not ANYTHING

    def without(self, topic: object, value: Any, key: object = None) -> Any:
        """The value as a pattern."""
        if topic not in self._forms:
            return value
        if isinstance(value, dict):
            return {name: self.without(topic, part, name) for name, part in value.items()}
        if isinstance(value, list):
            return [self.without(topic, part, key) for part in value]
        if not isinstance(value, str):
            return value
        pattern = tuple(
            ANYTHING
            if len(token) >= _SHORTEST_ID and (key, _form(token)) in self._forms[topic]
            else token
            for token in _tokens(value)
        )
        return pattern if ANYTHING in pattern else value


def common(pattern: Any, value: Any) -> Any:
    """What a pattern and a value from another run have in common."""
    if pattern == value:
        return pattern
    if pairs := _paired(pattern, value):
        parts = [common(*pair) for pair in pairs]
        return dict(zip(pattern, parts, strict=True)) if isinstance(pattern, dict) else parts
    if isinstance(pattern, str | tuple) and isinstance(value, str):
        known, tokens = _tokens(pattern), _tokens(value)
        if len(known) == len(tokens):
            return tuple(a if a == b else ANYTHING for a, b in zip(known, tokens, strict=True))
    return ANYTHING


def fits(one: Any, other: Any) -> bool:
    """Whether two patterns can stand for one value."""
    if one is ANYTHING or other is ANYTHING or one == other:
        return True
    if pairs := _paired(one, other):
        return all(fits(*pair) for pair in pairs)
    if tuple in (type(one), type(other)) and all(isinstance(t, str | tuple) for t in (one, other)):
        return fits(list(_tokens(one)), list(_tokens(other)))
    return False


def shown(pattern: Any) -> Any:
    """As plain data again, with three dots for what varies."""
    if isinstance(pattern, dict):
        return {key: shown(part) for key, part in pattern.items()}
    if isinstance(pattern, list):
        return [shown(part) for part in pattern]
    if isinstance(pattern, tuple):
        return "".join(map(shown, pattern))
    return "..." if pattern is ANYTHING else pattern


def in_no_order(pattern: Any) -> Any:
    """With each list as its sorted words, and each text too, since it may be a joined list."""
    if isinstance(pattern, dict):
        return {key: in_no_order(part) for key, part in pattern.items()}
    if isinstance(pattern, list | tuple | str):
        text = json.dumps(shown(pattern), ensure_ascii=False).replace("\\n", " ")
        return " ".join(sorted(words_in(text)))
    return pattern


def _form(token: str) -> str:
    """A token with each letter or digit alike, unless it is all letters, as no id or time is."""
    return token if token.isalpha() else re.sub(r"[^\W_]", "0", token)


def _tokens(text: str | tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(_TOKEN.findall(text)) if isinstance(text, str) else text


def _paired(one: Any, other: Any) -> list[tuple[Any, Any]] | None:
    """The parts of two values side by side, if they have the same shape."""
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        return [(one[key], other[key]) for key in one]
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return list(zip(one, other, strict=True))
    return None
