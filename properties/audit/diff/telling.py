"""A difference in words: one sentence, and the two versions side by side."""

from typing import Any

from properties.audit.diff.behaviour import BREAKPOINTS, COST, ENDING, RESULT, Topic
from properties.audit.diff.changes import Change
from properties.audit.diff.differences import Difference
from properties.audit.laws import wording

_LEAD = 30
_MOST_LINES = 3


def subject(topic: Topic) -> str:
    """What a topic is called in a sentence."""
    if topic.name == RESULT:
        return "the result" if topic.key is None else f"the result's {topic.key!r}"
    is_count = topic.law == COST or topic.name == BREAKPOINTS
    return f"the number of {topic.name}" if is_count else f"the {topic.name}"


def sentence(difference: Difference) -> str:
    topic = difference.topic
    name, (where, old, new) = subject(topic), _sides(difference)
    if topic.name == ENDING:
        told = f"the old version {old}, and the new one {new}"
    elif not difference.old:
        told = f"{name} is new: {new}"
    elif not difference.new:
        told = f"{name} is gone: {old}"
    else:
        told = f"{name}{where and f', at {where},'} was {old}, and is now {new}"
    return f"In turn {topic.turn + 1}, {told}." if topic.turn else f"{wording.capital(told)}."


def side_by_side(differences: list[Difference], cause: Change | None) -> list[dict[str, Any]]:
    """As the last steps of a story: what each version did, and then the line as it was and is."""
    rows = []
    for difference in differences:
        where, old, new = _sides(difference)
        name = subject(difference.topic).removeprefix("the ") + where
        rows += [("old", f"{name}: {old}"), ("new", f"{name}: {new}")]
    if cause and cause.lines[0].kind != "data":
        for label, lines in (("line was", cause.old), ("line is", cause.new)):
            rows += [(label, line.text) for line in lines[:_MOST_LINES]]
    turn = differences[0].topic.turn
    return [{"turn": turn, "node": "", "kind": kind, "text": text} for kind, text in rows]


def _sides(difference: Difference) -> tuple[str, str, str]:
    """The way to the part of a value that differs, and that part in each version."""
    if not (difference.old and difference.new):
        shown = wording.show([*difference.old, *difference.new][0].value)
        return ("", shown, "none") if difference.old else ("", "none", shown)
    old, new = difference.old[0].value, difference.new[0].value
    if difference.topic.name == ENDING:
        return "", old, new
    where, old_part, new_part = wording.difference("", old, new)
    if old_part == new_part:  # long texts that start alike
        texts = repr(old), repr(new)
        pairs = enumerate(zip(*texts, strict=False))
        fork = next((place for place, (a, b) in pairs if a != b), min(map(len, texts)))
        start = max(0, fork - _LEAD)
        old_part, new_part = (f"...{text[start : start + 4 * _LEAD]}..." for text in texts)
    return where if where.startswith("[") else "", old_part, new_part
