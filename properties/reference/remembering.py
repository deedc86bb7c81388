"""Cases for a graph with a store: runs that write to it, followed by runs that may read it."""

import copy
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from properties.audit.core.case import INPUT, Case
from properties.audit.core.events import StoreUse
from properties.audit.core.history import History
from properties.audit.core.sequels import followed_by
from properties.audit.core.slots import CaseEditor
from properties.audit.generate.conversation import has_threads
from properties.compat.langgraph.trace import FIRST_TURN
from properties.reference.side import Side

MANY = (5, 2, 11, 8, 1, 12, 7, 3, 10, 6, 9, 4)
"""More than a store's default page of 10, and in order neither as numbers nor as texts."""

_MOST_PATHS = 5
_MOST_TEXTS = 4


class Remembering:
    """`singles` are runs of one turn. `run` gives a case's history, if that can be judged."""

    def __init__(
        self, side: Side, singles: list[History], run: Callable[[Case], History | None]
    ) -> None:
        self._side, self._run = side, run
        self._names = set[str]()
        by_size = sorted(singles, key=lambda history: -history.case.size)
        paths = {(_uses(history), frozenset(history.nodes)): history for history in by_size}
        self._paths = sorted(paths.values(), key=lambda h: -len(_uses(h)))[:_MOST_PATHS]

    def cases(self) -> Iterator[History]:
        """Run them all, and give those that every submission is to repeat."""
        if not (writes := self._most_writes()):
            return
        for history in self._paths:
            case = self._as_same_caller(history.case, writes[0])
            rows = [case.after(writes), case.after(writes[:1])]
            if has_threads(history.graph):  # what a turn has read may be stale in a later one
                rows.append(self._in_one_thread([writes[0], case, writes[1], case]))
            for row in rows:
                if found := self._run(row):
                    yield found
                    if len(row.earlier_runs) < 2 and (aligned := self._with_stored_key(found)):
                        yield from filter(None, [self._run(aligned)])

    def _most_writes(self) -> list[Case]:
        """Many runs that write, and differ in the text that fills one namespace most."""
        most, writes = 0, list[Case]()
        for history in self._paths:
            written = [use for use in history.of(StoreUse) if use.operation == "put"]
            editor = CaseEditor(history, self._side.seen.space)
            texts = [slot for slot in editor.slots() if isinstance(slot.value, str)]
            for slot in texts[:_MOST_TEXTS] if written else ():
                for key in dict.fromkeys(["", *(use.key or "" for use in written)]):
                    if key and key.lower() not in slot.value.lower():
                        continue
                    varied = ({slot: _numbered_at(slot.value, key, number)} for number in MANY)
                    runs = list(filter(None, map(editor.edited, varied)))
                    is_judged = runs[1:] and self._run(history.case.after(runs))
                    if is_judged and (size := _fullest_namespace(self._side.stored())) > most:
                        most, writes, self._names = size, runs, _names(self._side.stored())
        return writes

    def _as_same_caller(self, case: Case, other: Case) -> Case:
        """With the other's context, and those of its inputs that name a namespace of the store."""
        own, theirs = copy.copy(case.start.input), other.start.input
        if isinstance(own, dict) and isinstance(theirs, dict):
            texts = {key: value for key, value in theirs.items() if isinstance(value, str)}
            own |= {key: text for key, text in texts.items() if text in self._names}
        return case.with_values({INPUT: replace(other.start, input=own)})

    def _in_one_thread(self, turns: list[Case]) -> Case:
        case, anything = turns[0], self._paths[0]
        for turn in turns[1:]:
            case = followed_by(case, replace(anything, case=turn), FIRST_TURN)
        return case

    def _with_stored_key(self, history: History) -> Case | None:
        """The last turn asks for the key that was written first, and not for its own."""
        uses = [use for run in (*history.others, *history.turns) for use in run.of(StoreUse)]
        stored = next((use.key for use in uses if use.operation == "put"), None)
        asked = next((use.key for use in history.of(StoreUse) if use.key), None)
        if not (stored and asked) or stored == asked:
            return None
        editor = CaseEditor(history, self._side.seen.space)
        return editor.edited(
            {
                slot: _with_last(slot.value, asked, stored)
                for slot in editor.slots()
                if isinstance(slot.value, str) and slot.site.startswith(f"{history.trace.turn}/")
                if slot.path[:1] != ("context",)
            }
        )


def _uses(history: History) -> frozenset[str]:
    return frozenset(use.operation for use in history.of(StoreUse))


def _with_last(text: str, part: str, new: str) -> str:
    """With a new text at the last place where a part stands, in upper or lower case."""
    places = list(re.finditer(rf"(?<!\w){re.escape(part)}(?!\w)", text, re.IGNORECASE))
    return text[: places[-1].start()] + new + text[places[-1].end() :] if places else text


def _numbered_at(text: str, key: str, number: int) -> str:
    return _with_last(text, key, f"{key}{number}") if key else f"{text} w{number}".lstrip()


def _names(items: list[dict[str, Any]]) -> set[str]:
    return {name for item in items for name in item["namespace"]}


def _fullest_namespace(items: list[dict[str, Any]]) -> int:
    sizes = Counter[object]()
    for item in items:
        sizes[item["namespace"]] += len(repr(item["value"]))
    return max(sizes.values(), default=0)
