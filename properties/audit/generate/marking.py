"""Mark inputs and replies, so that they can be told wherever they turn up."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage
from pydantic import TypeAdapter

from properties.audit.core.case import Case
from properties.audit.core.events import ModelCall
from properties.audit.generate.annotations import fields_of, is_record, unwrap
from properties.audit.generate.from_type import holds_messages
from properties.audit.generate.input_space import Start
from properties.audit.generate.watching import MADE_UP
from properties.compat.langchain.chat_models import Request
from properties.compat.langgraph.shape import Shape
from properties.safe_values import safe_repr

MARK = "8642097"

_MOST_SINGLES = 3


def is_marked(value: Any) -> bool:
    return MARK in safe_repr(value)


def marked_starts(
    graph: Shape, start: Start, words: Collection[str], identifiers: Collection[str] = ()
) -> Iterator[Start]:
    """With every field marked, and then each alone, since a cache may go by some of them only."""
    schemas = {"input": graph.input_schema, "context": graph.settings_schema}
    if graph.bare and not isinstance(start.input, dict):
        yield replace(start, input=_marked(start.input, words))
        return
    changes = {}
    for part, schema in schemas.items():
        types = {each.name: each.type for each in fields_of(schema)} if is_record(schema) else {}
        given = getattr(start, part)
        for key, value in given.items() if isinstance(given, dict) else ():
            new = _marked(value, words, identifiers, key)
            if is_marked(new) and _fits(types.get(key, Any), key, new):
                changes[part, key] = new
    singles = [[each] for each in changes][:_MOST_SINGLES] if len(changes) > 1 else []
    for chosen in [list(changes), *singles] if changes else ():
        result = start
        for part, key in chosen:
            changed: dict[str, Any] = {part: {**getattr(result, part), key: changes[part, key]}}
            result = replace(result, **changed)
        yield result


def with_marked_reply(case: Case, asked: ModelCall) -> Case:
    """With the mark in each text of that call's reply."""
    reply = _marked_reply(case.decisions[asked.site].value, asked.request)
    return case.with_values({asked.site: reply})


def _marked_reply(reply: dict[str, Any], request: Request) -> dict[str, Any]:
    if calls := reply.get("tool_calls"):
        return {"tool_calls": [{**call, "args": _marked(call["args"], ())} for call in calls]}
    if not request.output:
        return {"content": _marked(reply["content"], ())}
    words = re.findall(r"\w+", json.dumps(request.output.schema))  # such as those of an enum
    return {"content": json.dumps(_marked(json.loads(reply["content"]), words))}


def _marked(
    value: Any, words: Collection[str], identifiers: Collection[str] = (), name: str = ""
) -> Any:
    """A word that the code looks for stays, so that both threads take one path.

    So does a number, unless its key is one of the `identifiers`.
    """
    if isinstance(value, BaseMessage):
        return value.model_copy(update={"content": f"{value.content} {MARK}".strip()})
    if type(value) is str:
        return value if value in words or value == MADE_UP else f"{value} {MARK}".strip()
    if type(value) is dict:
        return {
            key: each if key in ("role", "type") else _marked(each, words, identifiers, str(key))
            for key, each in value.items()
        }
    if type(value) is list:
        return [_marked(item, words, identifiers, name) for item in value]
    return int(MARK) if type(value) is int and name in identifiers else value


def _fits(annotation: Any, key: str, value: Any) -> bool:
    try:
        return holds_messages(annotation, key) or bool(
            [TypeAdapter(unwrap(annotation)[0]).validate_python(value)]
        )
    except Exception:
        return False
