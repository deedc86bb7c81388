"""Read the JSON that a prompt shows or describes, as a JSON Schema."""

import functools
import json
import re
from typing import Any

_Schema = dict[str, Any]

_OPENING = re.compile(r'\[\s*[{"]|\{\s*"')
_FIELD = re.compile(r"""["'](\w+)["']\s*:\s*((?:(?!,?\s*["']\w+["']\s*:)[^\n}])*)""")
_QUOTED = re.compile(r"""["']([^"']*)["']""")
_ALTERNATIVES = re.compile(r"\w+(?:(?:\s*[|/]\s*| or )\w+)+")
_KINDS = {
    r"<?(true|false|bool)": {"type": "boolean"},
    r"<?(-?\d+\.\d|float)": {"type": "number", "minimum": 0, "maximum": 1},
    r"<?(\d|int|number)": {"type": "integer", "minimum": 1, "maximum": 10},
    r"\[\s*\{": {"type": "array", "minItems": 1, "items": {"properties": {}}},
    r"\[|<?(list|array)": {"type": "array", "minItems": 1},
    r"\{": {"properties": {}},
}


@functools.lru_cache(maxsize=256)
def schema_in(text: str) -> _Schema | None:
    """From the first example after JSON is first spoken of, or else from its `"key": ...` lines."""
    asked = text[max(text.lower().find("json"), 0) :]
    for part in (asked, text):
        opening, field = _OPENING.search(part), _FIELD.search(part)
        if opening and field and field.start() < opening.start():  # as in `"a": one of ["x", "y"]`
            opening = None
        if opening:
            try:
                return _like(json.JSONDecoder().raw_decode(part, opening.start())[0])
            except (ValueError, RecursionError):
                pass
        if fields := _FIELD.findall(part):
            schema = _object({key: _described(said.strip()) for key, said in reversed(fields)})
            listed = opening and opening[0].startswith("[") and "{" in opening[0]
            return {"type": "array", "minItems": 1, "items": schema} if listed else schema
    return None


def _like(example: Any) -> _Schema:
    match example:
        case dict():
            return _object({key: _like(value) for key, value in example.items()})
        case list():
            return {"type": "array", "minItems": 1, "items": _like(example[0]) if example else {}}
        case str() if _ALTERNATIVES.fullmatch(example):
            return {"enum": re.split(r"\s*[|/]\s*| or ", example)}
        case str():
            return {"type": "string", "description": example, "examples": [example]}
    return _described(json.dumps(example))


def _described(said: str) -> _Schema:
    for pattern, schema in _KINDS.items():
        if re.match(pattern, said, re.I):
            return dict(schema)  # type: ignore[call-overload, no-any-return]
    quoted = _QUOTED.findall(said)
    return {"enum": quoted} if quoted[1:] else _like(quoted[0] if quoted else said)


def _object(fields: dict[str, _Schema]) -> _Schema:
    return {"properties": fields, "required": list(fields)}
