"""How code uses a value that the audit made up, and how to make the value fit that use."""

import itertools
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from properties.audit.generate.parts import Pick, digest, key_in

UNKNOWN = "text"
"""A part of a value about which nothing is known yet."""

RESULT = "()"
"""The attribute that holds what a call of the value returns."""

FILLER_KEY = "key"
"""The one key of a dict whose keys the code goes through, and does not name."""

DATES = ("2024-01-02", "2024-06-14")
TIMESTAMP = "2024-01-02T03:04:05+00:00"
_DEEPEST_TREE = 3
_DEEPEST_LIST = 5
_BY_NAME = {
    r"url|link|href|uri$|^source$": "https://example.com/{}",
    r"(^|_)(uu)?id$": "id{}",
    r"date|^day$": DATES[0],
    r"_at$|time(stamp)?$": TIMESTAMP,
    r"e?mail$": "ann@example.com",
}


@dataclass(eq=False)
class Use:
    """`parsed` is how its text is used once read as JSON, and `examples` are texts in the format
    that a parser wants. `compared` has what it is compared with, and `length` the items it needs.
    A part of what `is_json` can never be an object. A library has failed for want of each
    attribute in `needed`. A new list gets one of the `lengths`. What a client has given has
    a `name`, such as `pika.BlockingConnection.channel().basic_publish`. A key whose `presence`
    is only tested is now and then left out. `path` has the keys that lead here, with None for a
    list's item.
    """

    keys: dict[str, "Use"] = field(default_factory=dict)
    attributes: dict[str, "Use"] = field(default_factory=dict)
    items: "Use | None" = None
    parsed: "Use | None" = None
    kind: Literal["text", "number", "flag", "mapping", "list", "object"] | None = None
    compared: list[Any] = field(default_factory=list)
    examples: tuple[str, ...] = ()
    length: int = 0
    tested: bool = False
    awaited: bool = False
    is_json: bool = False
    needed: tuple[str, ...] = ()
    lengths: tuple[int, ...] = (2, 2, 1, 3)
    name: str = ""
    presence: Literal["tested", "needed"] | None = None
    path: tuple[str | None, ...] = field(default=(), repr=False)

    def key(self, name: str) -> "Use":
        if name not in self.keys:
            path = (*self.path, name)
            self.keys[name] = Use(is_json=self.is_json, name=self._then(f"[{name!r}]"), path=path)
        return self.keys[name]

    def attribute(self, name: str) -> "Use":
        step = name if name == RESULT else f".{name}"
        return self.attributes.setdefault(name, Use(name=self._then(step)))

    def item(self) -> "Use":
        self.items = self.items or Use(is_json=self.is_json, path=(*self.path, None))
        return self.items

    @property
    def is_object(self) -> bool:
        return bool(self.attributes) or self.kind == "object"

    @property
    def ends_a_recursion(self) -> bool:
        """Code that walks a tree would go on for ever, if each part had one more like it."""
        if self.path and self.path[-1] is not None:
            return self.path.count(self.path[-1]) > _DEEPEST_TREE
        return self.path[-_DEEPEST_LIST:] == (None,) * _DEEPEST_LIST

    @property
    def is_plain_text(self) -> bool:
        has_parts = self.keys or self.items or self.attributes or self.parsed
        return self.kind in (None, "text") and not has_parts

    def _then(self, step: str) -> str:
        return self.name and self.name + step


def fitted(value: Any, use: Use, pick: Pick, path: str = "", *, is_stored: bool = False) -> Any:
    """A JSON value with all that `use` reads of it. What fits already stays as it is.

    `path` names the value, and ends in its key. One that `is_stored` gains no key that may be
    left out.
    """

    def inner(part: Any, its_use: Use, its_path: str) -> Any:
        return fitted(part, its_use, pick, its_path, is_stored=is_stored)

    def is_there(key: str, its_use: Use) -> bool:
        if key in value or its_use.presence != "tested":
            return True
        return not is_stored and pick(f"{path}/{key}?", (True, True, False))

    if use.ends_a_recursion:
        is_list = (use.path[-1], None) in itertools.pairwise(use.path)
        return ([] if is_list else None) if value == UNKNOWN else value
    if isinstance(value, str) and use.parsed:
        return json.dumps(inner(from_json(value), use.parsed, path))
    if (type(value), use.kind) in ((dict, "list"), (list, "mapping")):
        value = UNKNOWN
    if isinstance(value, str) or (value == {} and not use.keys and _is_no_mapping(use)):
        if use.kind != "list" and (use.keys or use.is_object or use.kind == "mapping"):
            value = {}
        elif use.items and use.kind != "text":
            value = [UNKNOWN] * pick(f"{path}#", [*use.lengths, *[0] * use.tested])
        else:
            return _scalar(UNKNOWN if value == {} else value, use, pick, path)
    if isinstance(value, dict):
        parts = {**use.keys, **use.attributes}
        known = {
            key: inner(value.get(key, UNKNOWN), part, f"{path}/{key}")
            for key, part in parts.items()
            if is_there(key, part)
        }
        return value | known
    if isinstance(value, list) and use.items:
        value = value + (value[-1:] or [UNKNOWN]) * (use.length - len(value))
        return [inner(item, use.items, f"{path}/{n}") for n, item in enumerate(value)]
    return value


def from_json(text: str) -> Any:
    """Text that is no JSON yet starts as an empty object."""
    try:
        return json.JSONDecoder().raw_decode(text.strip())[0]  # `loads` is being watched
    except ValueError:
        return {}


def json_in(text: str) -> Any:
    """The object or array with which a text begins, or None."""
    try:
        return json.JSONDecoder().raw_decode(text)[0] if text.startswith(("{", "[")) else None
    except ValueError:
        return None


def has_form_of(text: Any, examples: Iterable[Any]) -> bool:
    """Whether it is one of these dates, numbers or words, whatever its digits."""
    forms = [re.sub(r"-?\d+(\.\d+)?", "0", str(each)) for each in (text, *examples)]
    return forms[0] in forms[1:]


def _is_no_mapping(use: Use) -> bool:
    return bool(use.items) or use.kind in ("text", "number")


def _scalar(text: str, use: Use, pick: Pick, path: str) -> Any:
    numbers = [each for each in use.compared if type(each) in (int, float)]
    if use.kind == "number" or (numbers and text == UNKNOWN and use.kind != "text"):
        return pick(path, [*numbers, 1, 2])
    if use.kind == "flag" or (use.compared and all(type(each) is bool for each in use.compared)):
        return pick(path, [True, False])
    if use.examples and not has_form_of(text, use.examples):
        return pick(path, use.examples)
    if text != UNKNOWN:
        return text
    name = key_in(path).lower()
    usual = next((text for pattern, text in _BY_NAME.items() if re.search(pattern, name)), UNKNOWN)
    # A reducer may take two things with one id or address for the same.
    usual = usual.format(digest(path) % 100_000)
    nothing = ["" if use.kind == "text" else None] * use.tested
    words = [each for each in use.compared if isinstance(each, str)]
    return pick(path, [*words[:1] * 2, *words, *[usual] * (1 + 2 * use.tested), *nothing])
