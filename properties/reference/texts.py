"""Cases for code that parses a text, made from the words and marks that it looks for."""

from collections import deque
from collections.abc import Callable, Iterator

from properties.audit.core.case import Case
from properties.audit.core.history import History
from properties.audit.core.slots import CaseEditor
from properties.audit.generate.input_space import InputSpace
from properties.reference.selection import ways

_MOST_TOKENS = 6
_MOST_TEXTS = 2


def extended(
    histories: list[History], space: InputSpace, run: Callable[[Case], History | None]
) -> Iterator[None]:
    """Extend the texts of each run that went a new way, and yield after each try.

    A command such as "set a=b" needs several parts at once, which no single condition shows.
    """
    pending, seen = deque(sorted(histories, key=lambda history: history.case.size)), set[object]()
    while pending:
        if seen.issuperset(own := set(ways(history := pending.popleft()))):
            continue
        seen |= own
        editor, sought = CaseEditor(history, space), _sought(history)
        tested = [
            slot
            for slot in editor.slots()
            if isinstance(slot.value, str) and any(_is_part(text, slot.value) for text, _ in sought)
        ]
        tokens = list(dict.fromkeys(token for _, token in reversed(sought)))[:_MOST_TOKENS]
        for slot in sorted(tested, key=lambda slot: -len(slot.value))[:_MOST_TEXTS]:
            text = slot.value
            longer = [f"{text} Pear", *(f"{text} Pear{token}Zoe" for token in tokens)]
            for value in (*longer, text.upper(), f" {text} ".replace(" ", "  ")):
                if (case := editor.edited({slot: value})) and (found := run(case)):
                    pending.appendleft(found)
                yield


def _sought(history: History) -> list[tuple[str, str]]:
    """Each text that a condition tested, with the literal that it looked for."""
    pairs = ((test.left.value, test.right) for test in history.conditions if test.probe.file)
    return [
        (text, other.value)
        for text, other in pairs
        if isinstance(text, str) and other.is_literal and isinstance(other.value, str)
    ]


def _is_part(operand: str, text: str) -> bool:
    part, whole = operand.strip().lower(), text.strip().lower()
    return part == whole or (bool(part) and part in whole)
