"""What a prompt says that bears on the reply."""

import functools
import json
import re
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from properties.audit.generate.conversation import text_of
from properties.audit.generate.prose import schema_in
from properties.audit.generate.schema_scalars import QUERIES
from properties.audit.generate.uses import DATES
from properties.compat.langchain.chat_models import NamedSchema

CALL_ID_PREFIX = "call_gen_"
"""Starts the id of every generated tool call."""

# Ids, dates, times, epoch seconds, durations and addresses differ between identical runs.
_VOLATILE = re.compile(
    r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|0x[0-9a-f]+|\d+(?:[-:/.]\d+)+|\d{6,}", re.I
)
_PARSER_SCHEMA = re.compile(r"Here is the output schema[^`]*```(?:json)?\s*(\{.*?\})\s*```", re.S)
_VOLATILE_WORD = re.compile(rf"(?<![\w-])(?:{_VOLATILE.pattern})\S*", re.I)
_WITH_DIGIT = re.compile(r"(?<![\w-])(?=[\w-]*\d)\w[\w-]{0,39}(?![\w-])")
_LARGE = re.compile(r"\d{3,}")
_LONGEST_READ = 2_000
_MOST_MENTIONED = 6
_TICKED = re.compile(r"`(\w+)`")
_DATE = re.compile(r"\b(yyyy|mm|dd)([-/. ](yyyy|mm|dd)){2}\b", re.I)
_ARRAY = re.compile(r"json (array|list)|(array|list) of [\w ]*json", re.I)


def tool_turns(prompt: Sequence[BaseMessage]) -> int:
    """How many generated replies have called tools since a person last spoke."""
    turns = 0
    for message in reversed(prompt):
        if isinstance(message, HumanMessage) and isinstance(message.content, str):
            break
        if isinstance(message, AIMessage):
            ids = (call["id"] or "" for call in message.tool_calls)
            turns += any(call_id.startswith(CALL_ID_PREFIX) for call_id in ids)
    return turns


def weighted_words(prompt: Sequence[BaseMessage], words: Sequence[str]) -> list[str]:
    """`words`, led by those that the prompt mentions, which get at least half of the weight."""
    if not words:
        return []
    tokens = set[str]().union(*map(_tokens, instructions(prompt).splitlines()))
    mentioned = [word for word in words if word.casefold() in tokens]
    weight = len(words) // len(mentioned) if mentioned else 0
    return [word for word in mentioned for _ in range(weight)] + list(words)


def mentioned(prompt: Sequence[BaseMessage]) -> list[str]:
    """The ids and amounts in the latest question and the tools' results, which a model repeats.

    A large number in a question is left out, since a graph may loop as far as the model says.
    """
    found: list[str] = []
    for message in reversed(prompt):
        if not isinstance(message, AIMessage):
            tokens = _WITH_DIGIT.findall(_VOLATILE_WORD.sub(" ", text_of(message)[-_LONGEST_READ:]))
            is_result = isinstance(message, ToolMessage)
            found += (token for token in tokens if is_result or not _LARGE.fullmatch(token))
        if isinstance(message, HumanMessage):
            break
    return list(dict.fromkeys(found))[:_MOST_MENTIONED]


def parser_shape(prompt: Sequence[BaseMessage]) -> NamedSchema | None:
    """The schema that an output parser's format instructions put into the prompt."""
    for found in reversed(_PARSER_SCHEMA.findall(instructions(prompt))):
        try:
            return NamedSchema("", json.loads(found))
        except ValueError:
            continue
    return None


def described_shape(prompt: Sequence[BaseMessage]) -> NamedSchema:
    """For JSON mode without a schema: what the prompt describes, or else the keys that it names."""
    keys = _TICKED.findall(instructions(prompt))
    named = NamedSchema("", {"properties": {key: {} for key in keys}, "required": keys})
    return NamedSchema("", schema) if (schema := schema_in(instructions(prompt))) else named


def json_in_prose(prompt: Sequence[BaseMessage]) -> NamedSchema | None:
    """With no example, an empty object or an array of them, to be filled as the code reads it."""
    text = instructions(prompt)
    if "json" not in text.lower() and '{"' not in text:
        return None
    empty: dict[str, object] = {"properties": {}}
    array = {"type": "array", "minItems": 1, "items": empty}
    return NamedSchema("", schema_in(text) or (array if _ARRAY.search(text) else empty))


def speaks_of_json(prompt: Sequence[BaseMessage]) -> bool:
    return "json" in (text := instructions(prompt)).lower() or schema_in(text) is not None


def texts_asked_for(prompt: Sequence[BaseMessage]) -> list[str]:
    text = instructions(prompt)
    return [*_dates(text), *(QUERIES if re.search(r"\bSQL", text) else ())]


@functools.lru_cache(maxsize=4096)
def _tokens(line: str) -> frozenset[str]:
    """Most lines of a prompt are the same in every call."""
    return frozenset(re.findall(r"\w+", _VOLATILE.sub("#", line).casefold()))


def _dates(text: str) -> list[str]:
    """In the format that a text spells out, as in DD/MM/YYYY."""
    forms = [found[0].lower() for found in _DATE.finditer(text)][:1]
    days = (day.split("-") for day in DATES)
    return [
        f.replace("yyyy", y).replace("mm", m).replace("dd", d) for y, m, d in days for f in forms
    ]


def instructions(prompt: Sequence[BaseMessage]) -> str:
    given = (message for message in prompt if isinstance(message, SystemMessage | HumanMessage))
    return "\n".join(map(text_of, given))
