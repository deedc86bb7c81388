"""Hold a value to the Pydantic class behind its schema, whose validators a schema cannot show.

A model bound to tools keeps only their JSON Schemas, so the class is looked up by its fields.
"""

import copy
import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

from properties.audit.source import own_namespaces
from properties.classes import subclasses
from properties.compat.langchain.chat_models import NamedSchema

_DERIVED_BY = ("langchain", "pydantic")
_SDKS = ("openai.", "anthropic.", "langsmith.")


def complaints(form: NamedSchema, value: Any) -> list[tuple[Sequence[object], str]]:
    """The location and the message of each error that the class finds in `value`."""
    fields = form.schema.get("properties", {})
    source = form.source or _class_for(form.name, _outline(fields))
    if source is None or not issubclass(source, BaseModel):
        return []
    try:
        source.model_validate(copy.deepcopy(value))
    except ValidationError as refusal:
        # The model does not supply a tool's injected arguments.
        return [
            (error["loc"], error["msg"])
            for error in refusal.errors()
            if not error["loc"] or error["loc"][0] in fields or not fields
        ]
    except Exception:
        pass  # A validator that crashes is the graph's to meet.
    return []


@functools.lru_cache(maxsize=512)
def is_a_class(name: str) -> bool:
    """Whether the tool of that name is a class of the user's. LangChain makes one for any tool."""
    models = (cls for cls in subclasses(BaseModel) if cls.__name__ == name)
    if any(not cls.__module__.startswith(_DERIVED_BY) for cls in models):
        return True
    return any(isinstance(space.get(name), type) for space in own_namespaces())


def forget_classes() -> None:
    """Look classes up afresh, since another graph may use the same names."""
    _class_for.cache_clear()
    is_a_class.cache_clear()


def _outline(fields: Mapping[str, Any]) -> str:
    """The fields' names, with what LangChain leaves unchanged of their schemas."""
    kept = ("type", "description", "default")
    return json.dumps(
        {
            name: {key: field[key] for key in kept if key in field}
            for name, field in fields.items()
            if isinstance(field, Mapping)
        },
        default=str,
    )


@functools.lru_cache(maxsize=512)
def _class_for(name: str, outline: str) -> type[BaseModel] | None:
    """The newest class of that name, unless a tool's `args_schema` has exactly these fields."""
    wanted = json.loads(outline)
    if not wanted:
        return None
    named, alike = [], []
    for cls in subclasses(BaseModel):
        if cls.__module__.startswith(_SDKS):
            continue
        fields = {field.alias or key for key, field in cls.model_fields.items()}
        title = cls.model_config.get("title") or cls.__name__
        if title == name and fields >= wanted.keys():
            named.append(cls)
        elif fields == wanted.keys() and _fits(cls, wanted):
            alike.append(cls)
    # LangChain derives classes of the tool's name from `args_schema`, without its validators.
    own = [cls for cls in named if not cls.__module__.startswith(_DERIVED_BY)]
    checked = [cls for cls in alike if _has_validators(cls)]
    return next(reversed(own or checked or named), None)


def _has_validators(cls: type[BaseModel]) -> bool:
    return "'function-" in repr(cls.__pydantic_core_schema__)


def _fits(cls: type[BaseModel], wanted: Mapping[str, Any]) -> bool:
    try:
        fields = cls.model_json_schema()["properties"]
    except Exception:
        return False  # Without a JSON Schema it was never shown to a model.
    return all(
        wanted[name].get(key, value) == value
        for name, field in json.loads(_outline(fields)).items()
        if name in wanted
        for key, value in field.items()
    )
