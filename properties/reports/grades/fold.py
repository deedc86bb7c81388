"""Shorten long values and texts for a reader: show the part that differs, and count the rest."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any

from properties.language import tr_plural
from properties.reports.views import show_value
from properties.sequences import shared_start

_WHOLE_LINES = 12
_WHOLE_WIDTH = 200
_ONE_LINE = 80
_NEIGHBOUR_WIDTH = 40
_MOST_ITEMS = 4
_MOST_KEYS = 8
_CONTEXT = 30
_TEXT_LINES = 30
_TEXT_WIDTH = 600


@dataclass(frozen=True, eq=False, repr=False)
class _Note:
    """Stands in a value for what is left out, and is shown without quotes."""

    text: str

    def __repr__(self) -> str:
        return self.text


def value(shown: Any, beside: Any = None) -> str:
    """A JSON value. Of a long one, the parts that differ from `beside`, or else its ends."""
    if _is_short(shown) and _is_short(beside):
        return show_value(shown)
    return text(show_value(_fold(shown, beside)))


def text(whole: str) -> str:
    """The start and the end of a text that has many lines, and of each very long line."""
    lines = whole.split("\n")
    if (hidden := len(lines) - _TEXT_LINES) > 1:
        lines[_TEXT_LINES // 2 : -_TEXT_LINES // 2] = [
            tr_plural("<{count:,} more line>", "<{count:,} more lines>", hidden)
        ]
    half = _TEXT_WIDTH // 3
    return "\n".join(
        f"{line[:half]} {_characters(len(line) - 2 * half)} {line[-half:]}"
        if len(line) > _TEXT_WIDTH
        else line
        for line in lines
    )


def _is_short(shown: Any) -> bool:
    lines = show_value(shown).split("\n")
    return len(lines) <= _WHOLE_LINES and max(map(len, lines)) <= _WHOLE_WIDTH


def _fold(shown: Any, beside: Any) -> Any:
    if len(repr(shown)) <= _ONE_LINE:
        return shown
    if type(beside) is not type(shown) or repr(beside) == repr(shown):
        beside = None
    if isinstance(shown, dict):
        return _fold_mapping(shown, beside or {})
    if isinstance(shown, list):
        return _fold_list(shown, beside)
    return _fold_string(shown, beside) if isinstance(shown, str) else shown


def _fold_mapping(shown: dict[str, Any], beside: dict[str, Any]) -> dict[Any, Any]:
    differing = [key for key in shown if key not in beside or repr(beside[key]) != repr(shown[key])]
    kept = set(differing[:_MOST_KEYS])
    if len(shown) <= _MOST_KEYS:
        kept.update(key for key in shown if len(repr(shown[key])) <= _NEIGHBOUR_WIDTH)
    folded: dict[Any, Any] = {
        key: _fold(part, beside.get(key)) for key, part in shown.items() if key in kept
    }
    if hidden := len(shown) - len(kept):
        folded[_Note(tr_plural("<{count:,} more key>", "<{count:,} more keys>", hidden))] = _Note(
            "..."
        )
    return folded


def _fold_list(shown: list[Any], beside: list[Any] | None) -> list[Any]:
    ends = dict.fromkeys([0, 1, len(shown) - 1])
    partners = _differing(shown, beside) if beside else ends
    folded = []
    for kept, run in groupby(range(len(shown)), partners.__contains__):
        if kept:
            folded += [_fold(shown[at], partners[at]) for at in run]
        else:
            folded.append(
                _Note(tr_plural("<{count:,} more item>", "<{count:,} more items>", len(list(run))))
            )
    return folded


def _differing(shown: list[Any], beside: list[Any]) -> dict[int, Any]:
    """The first places that differ and their short neighbours, each with the item opposite."""
    ours, theirs = list(map(repr, shown)), list(map(repr, beside))
    # difflib matches the longest run first, which in a list of repeats can move the difference.
    same = shared_start(ours, theirs)
    edits = SequenceMatcher(None, ours[same:], theirs[same:]).get_opcodes()
    partners: dict[int, Any] = {}
    for kind, start, end, other_start, other_end in edits:
        if kind == "equal" or len(partners) >= _MOST_ITEMS:
            continue
        opposite = dict(enumerate(beside[same + other_start : same + other_end], same + start))
        places = range(same + start, same + end)
        partners |= {at: opposite.get(at) for at in places[:_MOST_ITEMS]}
        for at in (places.start - 1, places.stop):
            if 0 <= at < len(shown) and len(ours[at]) <= _NEIGHBOUR_WIDTH:
                partners.setdefault(at, None)
    return partners


def _fold_string(shown: str, beside: str | None) -> _Note:
    first = shared_start(shown, beside or "")
    start = max(0, first - _CONTEXT)
    end = start + 2 * _CONTEXT
    before = f"{_characters(start)} " if start else ""
    after = f" {_characters(len(shown) - end)}" if end < len(shown) else ""
    return _Note(f"{before}{show_value(shown[start:end])}{after}")


def _characters(count: int) -> str:
    return tr_plural("<{count:,} more character>", "<{count:,} more characters>", count)
