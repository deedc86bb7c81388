"""Cases in which another user's thread runs in the same world, with a mark in all that it gives."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from properties.audit.core.case import BEFORE, INPUT, USER, Case, delay_of, is_input
from properties.audit.core.events import Answer, Effect, ModelCall, StoreUse
from properties.audit.core.history import History
from properties.audit.core.runner import Runner
from properties.audit.core.sequels import followed_by
from properties.audit.core.slots import CaseEditor, Slot
from properties.audit.generate.conversation import has_threads
from properties.audit.generate.input_space import InputSpace
from properties.audit.generate.marking import MARK, is_marked
from properties.audit.generate.watching import MADE_UP
from properties.audit.laws import identity
from properties.compat.langgraph.trace import FIRST_TURN

_WRITERS = 4
_READERS = 4
_SINGLE_MARKS = 6
_SOMEONE = "someone else"


class OtherUsers:
    """A writer is a turn that leaves something behind, and a reader one that may find it."""

    def __init__(self, runner: Runner, space: InputSpace) -> None:
        self._runner, self._space, self._options = runner, space, runner.options

    def cases(self, pool: Sequence[History]) -> Iterator[Case]:
        """`pool` has first turns that finished, the smallest first."""
        pool = [turn for turn in pool if not (turn.others or turn.case.origins)]
        writers = self.writers(pool)
        by_kind = {(_what_it_leaves(turn), turn.statements): turn for turn in reversed(writers)}
        for plain in _spread(by_kind)[:_WRITERS]:
            writer = self._marked(plain)
            if not (is_marked(writer.case.start) or self._options.has_rules):
                continue
            for number, reader in enumerate(self._readers(writer, plain, pool)):
                case = self._as_another(reader.case, writer.case)
                yield case.after([writer.case])
                if not number and self._options.turns != 1 and has_threads(reader.graph):
                    twice = followed_by(case, reader, FIRST_TURN).after([writer.case])
                    yield twice.with_values({delay_of(f"{BEFORE} 0"): 1})
            if self._options.has_rules:  # the same user asks for the same again, in a new thread
                yield plain.case.after([plain.case])

    def writers(self, pool: list[History]) -> list[History]:
        """A rule may be about any turn of another user's."""
        return [turn for turn in pool if _what_it_leaves(turn)] or pool * self._options.has_rules

    def _readers(self, writer: History, plain: History, pool: Sequence[History]) -> list[History]:
        """One for each path, with as little in common with the writer as can be."""

        def likeness(reader: History) -> tuple[bool, int]:
            return _user(reader.case) == _user(writer.case), len(
                identity.shared_names(reader, writer)
            )

        by_path: dict[object, History] = {}
        for reader in sorted(pool, key=likeness):
            by_path.setdefault(reader.statements, reader)

        def promise(reader: History) -> tuple[bool, bool]:
            reads = any(use.is_read for use in reader.of(StoreUse))
            return not reads, reader.statements != plain.statements

        return sorted(by_path.values(), key=promise)[:_READERS]

    def _as_another(self, case: Case, other: Case) -> Case:
        if (user := _user(other)) is None or user != _user(case):
            return case
        return case.with_values({USER: (user + 1) % len(self._options.contexts)})

    def _marked(self, history: History) -> History:
        """The input first. Then the answers, and each reply to a prompt that has the mark."""
        history = self._with_marks(self._with_settings(history), [INPUT])
        asked = (call for call in history.of(ModelCall) if is_marked(call.request.messages))
        sites = [*(call.site for call in asked), *(said.site for said in history.of(Answer))]
        return self._with_marks(history, sites)

    def _with_settings(self, history: History) -> History:
        """A setting with a default names a user too, if the store keeps things under it."""
        if self._options.users or not history.of(StoreUse):
            return history
        texts = [key for key, value in identity.settings_of(history).items() if type(value) is str]
        unset = history.unset_settings if self._space.takes_any_setting else []
        for key in [*texts, *unset][:_SINGLE_MARKS]:
            start = history.case.start
            if key not in (context := start.context or {}):
                start = replace(start, context=context | {key: _SOMEONE})
                named = self._runner.attempt(history.case.with_values({INPUT: start}))
                places = repr([(use.namespace, use.key) for use in named.of(StoreUse)])
                history = named if named.finished and _SOMEONE in places else history
        return history

    def _with_marks(self, history: History, sites: list[str]) -> History:
        """As many as leave its path alone. A value that is looked up in the data has to stay."""
        editor = CaseEditor(history, self._space, with_inputs=self._options.strategy is None)
        slots = [slot for slot in editor.slots() if slot.site in sites and _other(slot) is not None]
        kept: dict[Slot, Any] = {}
        singles = [[slot] for slot in slots[:_SINGLE_MARKS]] if slots[1:] else []
        for group in [slots, *singles] if slots else ():
            changes = kept | {slot: _other(slot) for slot in group}
            case = editor.edited(changes)
            marked = case and self._runner.attempt(case)
            if marked and marked.finished and _is_alike(marked, history):
                kept, history = changes, marked
                if group is slots:
                    break
        return history


def _user(case: Case) -> int | None:
    return int(case.decisions[USER].value) if USER in case.decisions else None


def _what_it_leaves(turn: History) -> frozenset[object]:
    puts = {use.node for use in turn.of(StoreUse) if use.operation == "put"}
    writes = {effect.location for effect in turn.of(Effect) if effect.answer is None}
    return frozenset({*puts, *writes, *["memory"] * turn.changed_memory})


def _spread(by_kind: dict[tuple[frozenset[object], Any], History]) -> list[History]:
    """Those that run the most code first, and one of each kind before a second of any."""
    turns = sorted(by_kind.values(), key=lambda turn: -len(turn.statements))
    kinds = [_what_it_leaves(turn) for turn in turns]
    places: Iterable[int] = sorted(range(len(turns)), key=lambda n: kinds[:n].count(kinds[n]))
    return [turns[place] for place in places]


def _other(slot: Slot) -> Any:
    """A text gets the mark. A whole number that a caller passes may be an id, so it changes too."""
    if type(slot.value) is str and slot.value != MADE_UP:
        return f"{slot.value} {MARK}".strip()
    return slot.value + 1 if type(slot.value) is int and is_input(slot.site) else None


def _is_alike(marked: History, plain: History) -> bool:
    is_whole = marked.nodes == plain.nodes and marked.statements >= plain.statements
    return is_whole and not marked.unfit
