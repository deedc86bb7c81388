"""Learn the shape of a made-up answer from the Pydantic model to which the code hands it."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from pydantic import BaseModel, PydanticUserError, TypeAdapter

from properties.audit import source
from properties.audit.core.run import Run
from properties.audit.generate.parts import first
from properties.audit.generate.schema_scalars import FORMATS
from properties.audit.generate.uses import UNKNOWN, Use, fitted
from properties.audit.generate.watching import Watch, handed_out

_KINDS: dict[str, Any] = {
    "integer": "number",
    "number": "number",
    "boolean": "flag",
    "object": "mapping",
}

Schema = dict[str, Any]


@contextlib.contextmanager
def installed(run: Run) -> Iterator[None]:
    """Only a trial run is watched, and only the calls of the user's own code."""

    def is_watched() -> bool:
        return run.recording.watch.on and source.is_own_frame(sys._getframe(2))

    def constructing(original: Any) -> Any:
        def __init__(model: BaseModel, /, **data: Any) -> None:
            if is_watched():
                watch = run.watching()
                _learn(watch, _unpacked(watch, data), type(model).model_json_schema)
            original(model, **data)

        # Pydantic tells its own `__init__` from a user's by this mark.
        vars(__init__).update(vars(original))
        return __init__

    def validating(original: Any, schema: str) -> Any:
        def validate(owner: Any, /, *args: Any, **options: Any) -> Any:
            if args and is_watched():
                watch, is_text = run.watching(), original.__name__.endswith("_json")
                _learn(watch, _use_of(watch, args[0], is_text), getattr(owner, schema))
            return original(owner, *args, **options)

        return validate

    def reading(original: Any) -> Any:
        def __getattr__(model: BaseModel, name: str) -> Any:
            uses = run.recording.watch.open_models.get(type(model).__name__)
            if uses and is_watched() and name not in (*dir(model), *(model.model_extra or ())):
                part = uses[-1].key(name)
                for use in uses:
                    use.keys.setdefault(name, part)
                return handed_out(fitted(UNKNOWN, part, first, name), part, run.watching)
            return original(model, name)

        return __getattr__

    stand_ins: dict[tuple[type, str], Any] = {
        (BaseModel, "__init__"): constructing(BaseModel.__init__),
        (BaseModel, "__getattr__"): reading(vars(BaseModel)["__getattr__"]),
    }
    for name in ("model_validate", "model_validate_json"):
        function = vars(BaseModel)[name].__func__
        stand_ins[BaseModel, name] = classmethod(validating(function, "model_json_schema"))
    for name in ("validate_python", "validate_json"):
        stand_ins[TypeAdapter, name] = validating(vars(TypeAdapter)[name], "json_schema")
    with contextlib.ExitStack() as patches:
        for (owner, name), stand_in in stand_ins.items():
            patches.enter_context(mock.patch.object(owner, name, stand_in))
        yield


def _use_of(watch: Watch, value: Any, is_text: bool) -> Use | None:
    if not is_text:
        use = getattr(value, "__dict__", {}).get("_use")
        return use if isinstance(use, Use) else None
    text = value.decode(errors="replace") if isinstance(value, bytes) else value
    whole: Use | None = watch.texts.get(text.strip()) if isinstance(text, str) else None
    if whole is None:
        return None
    whole.parsed = whole.parsed or Use(is_json=True)
    return whole.parsed


def _unpacked(watch: Watch, data: dict[str, Any]) -> Use | None:
    """The use of the made-up mapping that `**` has turned into these keywords."""
    for parts, use in watch.mappings[::-1]:
        if parts.keys() == data.keys() and all(parts[key] is data[key] for key in data):
            return use
    # A part of which nothing is known yet unpacks as one key.
    parts_used = [_use_of(watch, value, is_text=False) for value in data.values()]
    for use in watch.texts.values():
        if len(data) == 1 and parts_used[0] and use.keys.get(next(iter(data))) is parts_used[0]:
            return use
    return None


def _learn(watch: Watch, use: Use | None, schema_of: Callable[[], Schema]) -> None:
    if use is None:
        return
    with contextlib.suppress(PydanticUserError):  # a field that JSON cannot hold
        schema = _built_once(schema_of)
        _follow(watch, use, schema, schema.get("$defs", {}), ())


@functools.lru_cache(maxsize=256)
def _built_once(schema_of: Callable[[], Schema]) -> Schema:
    return schema_of()


def _follow(
    watch: Watch, use: Use, schema: Schema, definitions: dict[str, Schema], within: tuple[str, ...]
) -> None:
    """Note that the code wants each part that the schema names, but none `within` itself."""
    for member in schema.get("anyOf") or schema.get("oneOf") or ():
        if member.get("type") != "null":
            schema = member
            break
    if "$ref" in schema:
        within += (schema["$ref"],)
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if schema.get("additionalProperties") is True and "properties" in schema:
        watch.open_models.setdefault(schema.get("title", ""), []).append(use)
    use.kind = use.kind or _KINDS.get(str(schema.get("type")))
    choices = [schema["const"]] if "const" in schema else schema.get("enum", ())
    texts = tuple(choice for choice in choices if isinstance(choice, str))
    use.examples = use.examples or texts or tuple(FORMATS.get(schema.get("format", ""), ()))
    if schema.get("type") == "array":
        _follow(watch, use.item(), schema.get("items", {}), definitions, within)
    for name, part in schema.get("properties", {}).items():
        if not any(repr(reference) in repr(part) for reference in within):
            _follow(watch, use.key(name), part, definitions, within)
