"""More cases from those that the search found.

Branches do not show every mistake: a missing `lower()`, a lost duplicate or a shared key has none.
So values are changed in ways that tell such code apart, and runs are put in a row on one store.
"""

import itertools
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from properties.audit.core.case import INPUT, Case, is_input, is_reply
from properties.audit.core.events import ModelCall
from properties.audit.core.history import History
from properties.audit.core.sequels import followed_by
from properties.audit.core.slots import CaseEditor, Slot
from properties.audit.generate.annotations import fields_of, is_record, unwrap
from properties.audit.generate.conversation import has_threads, is_conversation
from properties.compat.hypothesis import sample
from properties.compat.langgraph.trace import FIRST_TURN
from properties.reference import texts
from properties.reference.remembering import MANY, Remembering
from properties.reference.side import Side

_WORDS = ("pear", "Pear", "fig", "apple", "kiwi", "plum", "Zoe", "사과")
_LARGEST_SCALED = 20
_CALLS_OF_A_SHORT_RUN = 40
_CALL = {"role": "assistant", "content": "", "tool_calls": [{"name": "f", "args": {}, "id": "1"}]}
_TALK = (
    [{"role": "assistant", "content": "fig"}],
    [{"role": "assistant", "content": "fig"}, {"role": "user", "content": "plum"}],
    [_CALL],
    [_CALL, {"role": "tool", "content": "kiwi", "tool_call_id": "1"}],
)


class Variation:
    """`run` runs a case, and gives its history if the solution's behaviour on it can be judged.

    Every submission is to repeat the runs that are `essential`.
    """

    def __init__(
        self, side: Side, histories: list[History], run: Callable[[Case], History | None]
    ) -> None:
        self.essential = set[History]()
        self._side, self._run = side, run
        self._chance = random.Random(side.runner.options.seed)
        self._by_path = defaultdict[object, list[History]](list)
        self._settings = _optional_settings(side, histories)
        for history in histories:
            self._keep(history)

    def vary(self, count: int, *, remembers: bool) -> Iterator[None]:
        """Run about `count` cases of each kind, and yield after each.

        A graph that `remembers` may keep something from one thread for the next.
        """
        graph, subject = self._side.runner.graph, self._side.subject
        tries = texts.extended(self._singles(), self._side.seen.space, self._try)
        yield from itertools.islice(tries, count)
        yield from self._longer_loops(self._singles())
        singles = self._singles()
        if remembers and subject.is_graph:
            self.essential.update(Remembering(self._side, singles, self._run).cases())
        has_rows = subject.is_graph and (remembers or has_threads(graph))
        for number in range(count if self._by_path else 0):
            history: History | None = self._any()
            if number % 3 == 0 and singles and has_rows:
                history = self._try(self._in_a_row(singles, remembers))
            elif number % 3 == 2 and history:
                history = self._try(self._with_fresh_values(history)) or history
            if history and (subject.setup or number % 3 == 0):
                history = self._try(self._with_shared_values(history)) or history
            if history:
                self._try(self._grown(history) if number % 6 == 1 else self._changed(history))
            yield

    def _singles(self) -> list[History]:
        return [h for found in self._by_path.values() for h in found if _is_single(h)]

    def _try(self, case: Case | None) -> History | None:
        if history := case and self._run(replace(case, seed=self._chance.getrandbits(32))):
            self._keep(history)
        return history or None

    def _keep(self, history: History) -> None:
        if not history.faults and len(history.turns) + len(history.case.earlier_runs) < len(MANY):
            self._by_path[history.statements].append(history)

    def _any(self, among: list[History] | None = None) -> History:
        """Each path through the code is as likely as another."""
        groups = [
            [h for h in found if among is None or h in among] for found in self._by_path.values()
        ]
        return self._chance.choice(self._chance.choice(list(filter(None, groups))))

    def _editor(self, history: History) -> CaseEditor:
        return CaseEditor(history, self._side.seen.space)

    def _in_a_row(self, singles: list[History], remembers: bool) -> Case:
        """A few runs, of which the first have threads of their own and the last share one."""
        runs = [self._any(singles) for _ in range(self._chance.randint(2, 4))]
        most = len(runs) if has_threads(self._side.runner.graph) else 1
        turns = self._chance.randint(1, min(2, most)) if remembers else most
        case = runs[-turns].case
        for history in runs[len(runs) - turns + 1 :]:
            case = followed_by(case, history, FIRST_TURN)
        return self._with_settings(case.after([history.case for history in runs[:-turns]]))

    def _with_settings(self, case: Case) -> Case:
        """With some of the settings that have a default, which the search leaves alone."""
        chosen = [name for name in self._settings if self._chance.random() < 0.6]
        starts = {}
        for site in filter(is_input, case.decisions if chosen else ()):
            start = case.decisions[site].value
            given = {name: self._chance.choice(self._settings[name]) for name in chosen}
            starts[site] = replace(start, context={**(start.context or {}), **given})
        return case.with_values(starts)

    def _with_shared_values(self, history: History) -> Case | None:
        """Most texts of one name become the same, so that runs are about one user or one key."""
        editor, by_name = self._editor(history), defaultdict(list)
        for slot in editor.slots():
            if isinstance(slot.value, str):
                by_name[slot.name].append(slot)
        changes: dict[Slot, Any] = {}
        for name, slots in by_name.items():
            if slots[1:] and self._chance.random() < (0.2 if name == "content" else 0.7):
                shared = self._chance.choice(slots).value or self._chance.choice(_WORDS)
                changes |= {slot: shared for slot in slots if self._chance.random() < 0.85}
        usable = {slot: new for slot, new in changes.items() if editor.edited({slot: new})}
        return editor.edited(usable) if usable else None

    def _with_fresh_values(self, history: History) -> Case | None:
        """Some keys of the input are drawn anew, and each reply in text becomes unlike the others.

        The rest stays, since the solution may raise on most values of it.
        """
        editor = self._editor(history)
        replies = (s for s in editor.slots() if is_reply(s.site) and s.path == ("content",))
        numbered = {slot: _numbered(slot.value, n) for slot, n in zip(replies, MANY, strict=False)}
        case = editor.edited(numbered if self._chance.random() < 0.5 else {})
        fresh = sample(self._side.seen.space.strategy(), self._chance.getrandbits(32)).value.input
        if not (case and isinstance(fresh, dict)):
            return case
        some = {key: value for key, value in fresh.items() if self._chance.random() < 0.5}
        return case.with_values({INPUT: replace(case.start, input=case.start.input | some)})

    def _longer_loops(self, singles: list[History]) -> Iterator[None]:
        """The model repeats itself one round more each time, until the solution stops asking."""
        loops = [(history, calls) for history in singles if (calls := _last_rounds(history))]
        by_width = {min(len(calls[0].reply.tool_calls), 2): history for history, calls in loops}
        for start in by_width.values():
            history: History | None = start
            for _ in MANY:
                if not (history and (calls := _last_rounds(history))):
                    break
                repeated = history.case.decisions[calls[0].site].value
                history = self._run(history.case.with_values({calls[1].site: repeated}))
                yield
            if history and len(history.trace.calls) < _CALLS_OF_A_SHORT_RUN:
                self._keep(history)

    def _changed(self, history: History) -> Case | None:
        editor = self._editor(history)
        slots = [
            slot for slot in editor.slots() if isinstance(slot.value, str | int | float | list)
        ]
        changes: dict[Slot, Any] = {}
        for slot in self._chance.sample(slots, min(len(slots), self._chance.randint(1, 4))):
            alike = [other.value for other in slots if type(other.value) is type(slot.value)]
            value = self._another(slot.value, alike)
            if not any(_overlap(slot, other) for other in changes) and editor.edited({slot: value}):
                changes[slot] = value
        case = editor.edited(changes)
        return case and (self._with_settings(case) if self._chance.random() < 0.3 else case)

    def _another(self, value: Any, alike: list[Any]) -> Any:
        choose = self._chance.choice
        if isinstance(value, bool):
            return not value
        if isinstance(value, str):
            word, other = choose(_WORDS), choose(alike)
            several = " ".join(self._chance.choices(_WORDS, k=self._chance.randint(2, 7)))
            longer = [f"{value} {word}", f"{word} {value}", f"{value} {several}", f"{value}{word}"]
            restyled = [value.upper(), value.title(), f" {value} ", f"{value}.", f"{value} {value}"]
            spaced = [value.replace(" ", "  "), value.replace(" ", "\n"), f"{value}, {word}!"]
            return choose([word, several, other, other.swapcase(), *longer, *restyled, *spaced])
        if isinstance(value, list):
            return self._other_list(value, alike)
        scaled = value * choose([7, 13, 111]) if abs(value) <= _LARGEST_SCALED else value
        return choose([value + 1, value - 1, -value, scaled, choose(alike), choose([1, 2, 3])])

    def _other_list(self, items: list[Any], alike: list[Any]) -> list[Any]:
        choose = self._chance.choice
        if is_conversation(items):
            if self._side.subject.is_graph:  # its own turns make a conversation
                return items
            return choose(
                [[{"role": "system", "content": "Zoe"}, *items], [*items, *choose(_TALK)]]
            )
        if not items:
            return list(choose(alike))
        more = [
            choose(items),
            self._with_one_change(choose(items)),
            self._with_one_change(items[0]),
        ]
        return self._chance.sample([*items, *more], len(items) + self._chance.randint(0, 3))

    def _with_one_change(self, value: Any) -> Any:
        if isinstance(value, dict) and value:
            key = self._chance.choice(list(value))
            return {**value, key: self._with_one_change(value[key])}
        is_plain = isinstance(value, str | int | float | list)
        return self._another(value, [value]) if is_plain else value

    def _grown(self, history: History) -> Case | None:
        """One list gains many items that differ in one part."""
        editor = self._editor(history)
        lists = [s for s in editor.slots() if isinstance(s.value, list) and s.value]
        if not (lists := [slot for slot in lists if not is_conversation(slot.value)]):
            return self._changed(history)
        slot = self._chance.choice(lists)
        item = self._chance.choice(slot.value)
        keys = self._chance.sample(list(item), len(item)) if isinstance(item, dict) else [None]
        cases = (
            editor.edited({slot: [*(_numbered(item, n, key) for n in MANY), *slot.value]})
            for key in keys
        )
        return next(filter(None, cases), None)


def _optional_settings(side: Side, histories: list[History]) -> dict[str, tuple[Any, ...]]:
    """Values for each key that the code looked for in its config, or that a context may have."""
    reads = (read for history in histories for read in history.reads)
    kinds: dict[str, Any] = {r.key: str for r in reads if r.lacking and "thread_id" in r.lacking}
    schema = side.runner.graph.settings_schema
    for field in fields_of(schema) if is_record(schema) else ():
        kinds[field.name] = None if field.required else unwrap(field.type)[0]
    values = {str: ("ann", "ann", "bob"), int: (1, 2, 4)}
    return {name: values[kind] for name, kind in kinds.items() if kind in (str, int)}


def _last_rounds(history: History) -> list[ModelCall]:
    """The last two replies of the node that asked last, if the second has ended a loop."""
    asked = history.of(ModelCall)
    calls = [call for call in asked if call.node == asked[-1].node][-2:]
    if len(calls) < 2 or calls[0].call is None or calls[1].call is None:
        return []
    is_loop = calls[0].call.step < calls[1].call.step or calls[0].call is calls[1].call
    replies = [history.case.decisions.get(call.site) for call in calls]
    return (
        calls
        if is_loop and replies[0] and replies[1] and replies[0].value != replies[1].value
        else []
    )


def _is_single(history: History) -> bool:
    return history.earlier is None and not history.case.earlier_runs


def _overlap(one: Slot, other: Slot) -> bool:
    shared = min(len(one.path), len(other.path))
    return one.site == other.site and one.path[:shared] == other.path[:shared]


def _numbered(value: Any, number: int, key: str | None = None) -> Any:
    if key is not None:
        return {**value, key: _numbered(value[key], number)}
    if isinstance(value, str):
        return f"{value} w{number}".lstrip()
    return value + number if type(value) in (int, float) else value
