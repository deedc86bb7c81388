"""Replace secret values with references to their variables, and the reverse."""

import base64
import copy
import dataclasses
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, quote_plus, unquote

from properties.errors import UsageError

T = TypeVar("T")

SHORTEST_SECRET = 4
NEEDS_A_VARIABLE = "It needs the value of the variable"
_SHORTEST_PIECE = 8
_NUMBER = "int"
_REFERENCE = re.compile(
    r"\$\{secret:(?P<name>[^|\[}]+)(\|(?P<form>\w+))?(\[(?P<start>\d+):(?P<end>\d+)\])?\}"
)
_ELLIPSIS = re.compile(r" ?(\.\.\.|…) ?")
_LOGIN = re.compile(r"://[^/:@\s]*:([^/\s]+)@")


def _as_bytes(value: str) -> bytes:
    return value.encode(errors="backslashreplace")


def _password_in(url: str) -> str:
    login = _LOGIN.search(url)
    return unquote(login[1]) if login else ""


# The ways in which a value is written out. Base64 depends on how many bytes come before it.
_FORMS: dict[str, Callable[[str], str]] = {
    "": str,
    "repr": lambda value: repr(value)[1:-1],
    "quoted": lambda value: repr(f'"{value}')[2:-1],
    "repr2": lambda value: repr(repr(value)[1:-1])[1:-1],
    "bytes": lambda value: repr(_as_bytes(value))[2:-1],
    "json": lambda value: json.dumps(value)[1:-1],
    "json2": lambda value: repr(json.dumps(value))[2:-2],
    "url": lambda value: quote(_as_bytes(value), safe=""),
    "path": lambda value: quote(_as_bytes(value), safe="/:@!$&'()*+,;="),
    "query": lambda value: quote_plus(_as_bytes(value)),
    "password": _password_in,
    "lower": str.lower,
    "upper": str.upper,
    "base64": lambda value: base64.b64encode(_as_bytes(value)).decode(),
    "base64b": lambda value: base64.b64encode(_as_bytes(f" {value}")).decode()[2:],
    "base64c": lambda value: base64.b64encode(_as_bytes(f"  {value}")).decode()[3:],
}


class _Match(NamedTuple):
    """So many characters of a text, from `start`, are those of `secret` from `offset`."""

    start: int
    length: int
    secret: str
    offset: int = 0


class Mask:
    """The secrets among some variables, and how to find them in a text.

    `variables` has every value by name, and `secret_names` those to hide. `is_public` tells
    whether a text is known to all anyway, so that a part of a secret which equals it can stay.
    """

    def __init__(
        self,
        variables: Mapping[str, str],
        secret_names: list[str],
        is_public: Callable[[str], bool],
    ) -> None:
        self._variables, self._is_public = variables, is_public
        self._labels: dict[str, str] = {}
        for form, write in _FORMS.items():
            for name in secret_names:
                text = write(variables[name])
                if len(text) >= SHORTEST_SECRET and not (form and is_public(text)):
                    self._labels.setdefault(text, f"{name}|{form}" if form else name)
        self._pieces: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for secret in self._labels:
            for offset in range(len(secret) - _SHORTEST_PIECE + 1):
                self._pieces[secret[offset : offset + _SHORTEST_PIECE]].append((secret, offset))
        self._short = [secret for secret in self._labels if len(secret) < _SHORTEST_PIECE]

    def apply(self, value: T) -> T:
        copied: T = _mapped(value, self._masked)
        return copied

    def undo(self, value: T) -> T:
        copied: T = _mapped(value, self._restored)
        return copied

    def _masked(self, value: str | int) -> str | int:
        if isinstance(value, int):
            name = self._labels.get(str(value)) if value.bit_length() < 1_000 else None
            return f"${{secret:{name}|{_NUMBER}}}" if name and "|" not in name else value
        parts, done = [], 0
        for reference in _REFERENCE.finditer(value):
            parts += [self._masked_text(value[done : reference.start()]), reference[0]]
            done = reference.end()
        return "".join([*parts, self._masked_text(value[done:])])

    def _masked_text(self, text: str) -> str:
        ends = filter(self._gives_away, self._cut_ends(text))
        matches = [*self._long_runs(text), *self._short_words(text), *ends]
        parts, done = [], 0
        for start, length, secret, offset in sorted(matches, key=lambda m: (m.start, -m.length)):
            if start + length <= done:
                continue
            overlap = max(0, done - start)
            first, last = offset + overlap, offset + length
            span = "" if (first, last) == (0, len(secret)) else f"[{first}:{last}]"
            parts += [text[done:start], f"${{secret:{self._labels[secret]}{span}}}"]
            done = start + length
        return "".join([*parts, text[done:]])

    def _long_runs(self, text: str) -> Iterator[_Match]:
        """Whole secrets, and pieces of them that hold a word which is not public."""
        start = 0
        while start <= len(text) - _SHORTEST_PIECE:
            places = self._pieces.get(text[start : start + _SHORTEST_PIECE], ())
            runs = [_run(text, start, secret, offset) for secret, offset in places]
            telling = [run for run in runs if self._gives_away(run)]
            if telling:
                longest = max(telling, key=lambda run: (run.length, run.length == len(run.secret)))
                yield longest
                start += longest.length - _SHORTEST_PIECE + 1  # the next may overlap it
            else:
                start += 1

    def _short_words(self, text: str) -> Iterator[_Match]:
        """A short secret counts only where it is not part of a longer word."""
        for secret in self._short:
            if secret in text:
                alone = rf"(?:(?<![^\W_])|(?<=\\[nrt])|(?<=%\w\w)){re.escape(secret)}(?![^\W_])"
                for found in re.finditer(alone, text):
                    yield _Match(found.start(), len(secret), secret)

    def _cut_ends(self, text: str) -> Iterator[_Match]:
        """The few characters of a secret that are left on either side of an ellipsis."""
        for cut in _ELLIPSIS.finditer(text):
            for secret in self._labels:
                for length in range(SHORTEST_SECRET, min(len(secret), _SHORTEST_PIECE)):
                    if text.endswith(secret[:length], 0, cut.start()):
                        yield _Match(cut.start() - length, length, secret)
                    if text.startswith(secret[-length:], cut.end()):
                        yield _Match(cut.end(), length, secret, len(secret) - length)

    def _gives_away(self, match: _Match) -> bool:
        piece = match.secret[match.offset : match.offset + match.length]
        return piece == match.secret or not all(map(self._is_public, re.findall(r"\w+", piece)))

    def _restored(self, value: str | int) -> str | int:
        if isinstance(value, int):
            return value
        text = _REFERENCE.sub(self._referred_to, value)
        alone = _REFERENCE.fullmatch(value)
        is_number = alone and alone["form"] == _NUMBER and re.fullmatch(r"-?\d+", text)
        return int(text) if is_number else text

    def _referred_to(self, reference: re.Match[str]) -> str:
        name = reference["name"]
        if name not in self._variables:
            raise UsageError(f"{NEEDS_A_VARIABLE} {name}, which is not set.")
        text = _FORMS.get(reference["form"], str)(self._variables[name])
        return text[int(reference["start"]) : int(reference["end"])] if reference["end"] else text


def _run(text: str, start: int, secret: str, offset: int) -> _Match:
    length, most = _SHORTEST_PIECE, min(len(text) - start, len(secret) - offset)
    while length < most and text[start + length] == secret[offset + length]:
        length += 1
    return _Match(start, length, secret, offset)


def _mapped(value: Any, change: Callable[[str | int], str | int]) -> Any:
    """A copy with each text and whole number changed. A dataclass's own numbers are counts."""
    if isinstance(value, str) or type(value) is int:
        changed = change(value)
        return value if changed == value else changed
    if type(value) is dict:
        return {_mapped(key, change): _mapped(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_mapped(item, change) for item in value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = copy.copy(value)
        for field in dataclasses.fields(value):
            if not isinstance(item := getattr(value, field.name), int):
                object.__setattr__(value, field.name, _mapped(item, change))
    return value
