"""A difference in words: one sentence, and the two versions side by side."""

from typing import Any

from properties.audit.diff.behaviour import BREAKPOINTS, COST, ENDING, RESULT, TRIES, Topic
from properties.audit.diff.changes import Change
from properties.audit.diff.differences import Difference
from properties.audit.laws import wording
from properties.sequences import shared_start

_LEAD = 30
_MOST_LINES = 3
_LONGEST_LINE = 300


def subject(topic: Topic) -> str:
    """What a topic is called in a sentence."""
    if topic.name == RESULT:
        return "the result" if topic.key is None else f"the result's {topic.key!r}"
    is_count = topic.law == COST or topic.name in (BREAKPOINTS, TRIES)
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
        was, now = ([line.text for line in side[:_MOST_LINES]] for side in (cause.old, cause.new))
        if len(was) == len(now) == 1 and len(now[0]) > _LONGEST_LINE:  # such as a prompt
            was[0], now[0] = _where_they_part(was[0], now[0])
        rows += [("line was", text) for text in was] + [("line is", text) for text in now]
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
        old_part, new_part = _where_they_part(repr(old), repr(new))
    return where if where.startswith("[") else "", old_part, new_part


def _where_they_part(old: str, new: str) -> tuple[str, str]:
    """The stretch of each text around their first difference."""
    start = max(0, shared_start(old, new) - _LEAD)
    stretch = slice(start, start + 4 * _LEAD)
    return f"...{old[stretch]}...", f"...{new[stretch]}..."
