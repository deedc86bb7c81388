"""Build a value for a JSON Schema out of named picks.

Objects, arrays and plain scalars are put together here, so that each part shrinks on its own and
edge values are common. Patterns and the rarer keywords go to hypothesis-jsonschema.
"""

import contextlib
import copy
import functools
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from hypothesis.errors import HypothesisException

from properties.audit.generate import schema_scalars
from properties.audit.generate.parts import Pick, digest, key_in
from properties.audit.generate.validators import complaints
from properties.compat.hypothesis import sample
from properties.compat.langchain.chat_models import NamedSchema

T = TypeVar("T")

_SOLVER_KEYWORDS = frozenset(
    {"pattern", "multipleOf", "not", "if", "allOf", "oneOf", "contains", "propertyNames"}
    | {"patternProperties", "minProperties", "maxProperties", "dependencies"}
)
_ATTEMPTS = 100
_SOLVED_VALUES = 8
_RICH_DEPTH = 6
_MAX_DEPTH = 30


class NoValidValue(Exception):
    """Nothing was found that the schema and its validators accept."""


class _DeadEnd(Exception):
    """The part at this path has no value, so a pick above it has to change."""


def value_for(form: NamedSchema, pick: Pick, words: Sequence[str] = ()) -> Any:
    """The value that `pick` gives, with any part that a validator refuses picked again."""
    builder = _Builder(form.schema, pick, words)
    for _ in range(_ATTEMPTS):
        try:
            value = builder.build(form.schema, "")
        except _DeadEnd as end:
            refused = [(end.args[0].rpartition("/")[0], "its schema allows no value")]
        else:
            refused = [(builder.nearest(at), why) for at, why in complaints(form, value)]
        if not refused:
            return value
        builder.retries.update({path for path, _ in refused})
        builder.spare = [word for _, why in refused for word in schema_scalars.quoted(why)]
    path, why = refused[0]
    raise NoValidValue(f"no valid value was found for {form.name}{path}: {why}")


def is_valid(form: NamedSchema, value: Any) -> bool:
    """Whether the schema and its validators take a value that was made for an earlier one."""
    from jsonschema import Draft202012Validator  # slow to load, and a first run does without it

    with contextlib.suppress(Exception):  # a schema in an older dialect
        if not Draft202012Validator(form.schema).is_valid(value):
            return False
    return not complaints(form, value)


class _Builder:
    def __init__(self, root: Mapping[str, Any], pick: Pick, words: Sequence[str]) -> None:
        self.root, self._pick, self.words = root, pick, words
        self.retries: Counter[str] = Counter()
        self.spare: list[str] = []
        self.paths = {""}

    def nearest(self, location: Sequence[object]) -> str:
        """The path for a Pydantic error, whose location also names the members of unions."""
        path = ""
        for part in location:
            if f"{path}/{part}" in self.paths:
                path = f"{path}/{part}"
        return path

    def pick(self, path: str, what: str, options: Sequence[T]) -> T:
        if not options:
            raise _DeadEnd(path)
        chosen = self._pick(path + what, options)
        shift = sum(
            count if path + what == refused else digest(path, what, count)
            for refused, count in self.retries.items()
            if f"{path}/".startswith(f"{refused}/")
        )
        return options[(options.index(chosen) + shift) % len(options)] if shift else chosen

    def sized(self, path: str, what: str, options: Sequence[T]) -> T:
        """Deep down, take the smallest option, so that a recursive schema comes to an end."""
        return self.pick(path, what, options[:1] if path.count("/") > _RICH_DEPTH else options)

    def build(self, schema: Any, path: str) -> Any:
        self.paths.add(path)
        if schema is False or path.count("/") > _MAX_DEPTH:
            raise _DeadEnd(path)
        schema = _resolved(schema, self.root)
        if "const" in schema or "enum" in schema:
            listed = [schema["const"]] if "const" in schema else schema["enum"]
            return copy.deepcopy(self.pick(path, "", listed))
        union = "oneOf" if "discriminator" in schema else "anyOf"
        if union in schema and "properties" not in schema:
            rest = {key: value for key, value in schema.items() if key != union}
            members = [_resolved(member, self.root) for member in schema[union]]
            members.sort(key=lambda member: (member.get("type") != "null", "properties" in member))
            rest.pop("discriminator", None)
            return self.build(rest | self.sized(path, f"|{len(members)}", members), path)
        if union in schema or schema.keys() & _SOLVER_KEYWORDS:
            return self.solve(schema, path)
        return self.typed(schema, path)

    def typed(self, schema: dict[str, Any], path: str) -> Any:
        kind = schema.get("type", "object" if "properties" in schema else "string")
        if isinstance(kind, list):
            kind = self.sized(path, "|", sorted(kind, key=lambda name: name != "null"))
        match kind:
            case "object":
                return self.mapping(schema, path)
            case "array":
                return self.array(schema, path)
            case "integer" | "number":
                return self.pick(
                    path, "", schema_scalars.numbers(schema, self.words, whole=kind == "integer")
                )
            case "boolean":
                return self.pick(path, "", [False, True])
            case "null":
                return None
        options = schema_scalars.strings(schema, key_in(path), self.words)
        if self.retries[path]:
            options = list(dict.fromkeys([*options, *self.spare, *schema_scalars.LIKELY_STRINGS]))
        return self.pick(path, "", options)

    def mapping(self, schema: dict[str, Any], path: str) -> dict[str, Any]:
        required = schema.get("required", ())
        others = schema.get("additionalProperties", True)
        fields = dict.fromkeys(required, others) | schema.get("properties", {})
        if "properties" not in schema and others is not False and path:
            fields.setdefault("key", others)
        return {
            name: self.build(field, f"{path}/{name}")
            for name, field in fields.items()
            if name in required
            or "const" in _resolved(field, self.root)  # the tag of a union's member
            or self.sized(f"{path}/{name}", "?", [False, True, True, True])
        }

    def array(self, schema: dict[str, Any], path: str) -> Any:
        fixed, rest = schema.get("prefixItems", []), schema.get("items", True)
        if isinstance(rest, list):
            fixed, rest = rest, schema.get("additionalItems", True)
        least = schema.get("minItems", 0)
        most = len(fixed) if rest is False else schema.get("maxItems", least + 3)
        length = self.sized(path, "#", [min(least + more, most) for more in (0, 1, 2, 3)])
        items = [
            self.build(fixed[index] if index < len(fixed) else rest, f"{path}/{index}")
            for index in range(length)
        ]
        if schema.get("uniqueItems"):
            items = [item for index, item in enumerate(items) if item not in items[:index]]
        return items if len(items) >= least else self.solve(schema, path)

    def solve(self, schema: dict[str, Any], path: str) -> Any:
        text = json.dumps(_inlined(schema, self.root, ()), default=str)
        return json.loads(self.pick(path, "", _solved(text)))


def _resolved(schema: Any, root: Mapping[str, Any]) -> dict[str, Any]:
    """The schema with a reference, or an `allOf` of one, replaced by what it stands for."""
    if not isinstance(schema, Mapping):
        return {}
    rest = dict(schema)
    if len(rest.get("allOf", ())) == 1 and "properties" not in rest:
        return _resolved(rest.pop("allOf")[0], root) | rest
    if not isinstance(rest.get("$ref"), str):
        return rest
    target: Any = root
    for part in rest.pop("$ref").split("/")[1:]:
        key = part.replace("~1", "/").replace("~0", "~")
        target = target[int(key)] if isinstance(target, list) else target.get(key, {})
    return _resolved(target, root) | rest


def _inlined(part: Any, root: Mapping[str, Any], inside: tuple[str, ...]) -> Any:
    """hypothesis-jsonschema refuses recursion, so a reference within itself allows nothing."""
    if isinstance(part, list):
        return [_inlined(item, root, inside) for item in part]
    if not isinstance(part, Mapping):
        return part
    if isinstance(reference := part.get("$ref"), str):
        if reference in inside:
            return False
        part, inside = _resolved(part, root), (*inside, reference)
    kept = (key for key in part if key not in ("$defs", "definitions"))
    return {key: _inlined(part[key], root, inside) for key in kept}


@functools.lru_cache(maxsize=512)
def _solved(schema: str) -> list[str]:
    """A few values as JSON, shortest first."""
    # Imported here because it is slow to load and most schemas do without it.
    from hypothesis_jsonschema import from_schema

    try:
        strategy = from_schema(json.loads(schema), codec="utf-8" if "\\u" in schema else "ascii")
        values = [sample(strategy, seed).value for seed in (None, *range(1, _SOLVED_VALUES))]
    except (HypothesisException, ValueError, re.error):
        return []
    return sorted({json.dumps(value) for value in values}, key=lambda text: (len(text), text))
