"""What a list may hold when its annotation does not say, by the name that a stored case uses."""

from typing import Annotated, Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from properties.audit.generate.from_type import Conversation, holds_messages
from properties.compat.langgraph.shape import Shape


class ListKind(NamedTuple):
    annotation: Any
    example: list[Any]


_TURNS = [("user", "one"), ("assistant", "two"), ("user", "three")]
_DICTS = [{"role": role, "content": text} for role, text in _TURNS]

MESSAGES, MESSAGE_DICTS, RECORDS = "messages", "message dicts", "records"

KINDS = {
    "texts": ListKind(list[str], ["one", "two", "three"]),
    "numbers": ListKind(list[int], [1, 2, 3]),
    MESSAGES: ListKind(
        list[BaseMessage], [HumanMessage("one"), AIMessage("two"), HumanMessage("three")]
    ),
    "pairs of texts": ListKind(list[tuple[str, str]], _TURNS),
    "named numbers": ListKind(list[tuple[str, int]], [("one", 1), ("two", 2), ("three", 3)]),
    "pairs of numbers": ListKind(list[tuple[int, int]], [(1, 2), (3, 4), (5, 6)]),
    MESSAGE_DICTS: ListKind(Annotated[list[dict[str, Any]], Conversation.YES], _DICTS),
    RECORDS: ListKind(Annotated[list[dict[str, Any]], Conversation.NO], _DICTS),
}


def annotation_of(graph: Shape, key: str, declared: Any) -> Any:
    """The type of a key, or that of the list which runs have shown it to be."""
    kind = graph.list_kinds.get(key)
    return KINDS[kind].annotation if kind else declared


def is_loose(declared: Any, reducer: Any = None) -> bool:
    """Whether it is a list whose items could be messages, and need not be."""
    declared = Annotated[declared, reducer] if reducer else declared
    return holds_messages(declared, MESSAGES) and not holds_messages(declared, "")
