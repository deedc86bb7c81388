"""Part of `completes`: whether a crash can come of a value whose type the audit had to guess.

Each such value is given each other type in turn. It has no say in the crash if every run that
still gets there fails in just the same way. Where a type keeps the run from getting there, nothing
is shown, so the failed expression must not have been working on that value.
"""

from collections.abc import Iterator
from typing import Any

from properties.audit.core.case import Case, is_input
from properties.audit.core.events import Answer, Event, ToolCall
from properties.audit.core.failed_expression import Outcome, operands_of, outcome_in, parts_of
from properties.audit.core.history import History
from properties.audit.core.runner import Rerun
from properties.audit.core.slots import CaseEditor, Slot
from properties.audit.generate.input_space import InputSpace
from properties.audit.generate.uses import FILLER_KEY, UNKNOWN
from properties.audit.generate.watching import is_made_up
from properties.compat.langgraph.shape import ROOT

# The float is whole, or a loop that counts it down to zero would never end.
_OF_EACH_TYPE: tuple[Any, ...] = (1, 1.0, UNKNOWN, [1], {FILLER_KEY: 1})
_EMPTY: tuple[Any, ...] = ([], {})
_MOST_NODE_CALLS = 3_000


def guesses_in(turn: History) -> list[Event]:
    """An answer is no guess once the code has found it to be a word that it was looking for."""
    matched = (test for test in turn.conditions if test.outcome and test.operator in ("==", "in"))
    words = [test.left.value for test in matched if test.right.is_literal]
    guessed = (e for e in turn.guessed if not (isinstance(e, Answer) and e.value in words))
    return [*turn.edits, *guessed]


def may_come_of_a_guess(crash: History, rerun: Rerun, space: InputSpace) -> bool:
    """Also true if the experiment cannot be made, or would take too long."""
    operands = operands_of(crash)
    if any(_is_invented(operand, crash) for operand in operands or ()):
        return True
    sites = {getattr(guess, "site", None) for turn in crash.turns for guess in guesses_in(turn)}
    loose_keys = space.loosely_typed()
    if not (sites or loose_keys):
        return False
    # An edit has no site to change, and what another thread left behind has none in this one.
    if None in sites or crash.others or operands is None or _is_of_a_client(crash):
        return True

    # The audit's own space takes only the types that it has settled on.
    editor = CaseEditor(crash, InputSpace(crash.graph, with_context=True, offered={}))
    slots = [s for s in editor.slots(limited=False) if s.site in sites or _is_within(s, loose_keys)]
    if len(crash.calls_in_thread) * len(slots) * len(_OF_EACH_TYPE) > _MOST_NODE_CALLS:
        return True
    if outcome_in(rerun(detailed=False), crash) != "same error":
        return True
    worked_on = [s for s in slots if any(_resembles(operand, s.value) for operand in operands)]
    return any(
        _has_a_say(slot, crash, editor, rerun, is_operand=slot in worked_on)
        for slot in dict.fromkeys([*worked_on, *slots])
    )


def _has_a_say(
    slot: Slot, crash: History, editor: CaseEditor, rerun: Rerun, *, is_operand: bool
) -> bool:
    for value in _other_values(slot, crash):
        if (case := editor.edited({slot: value})) is None:
            continue  # its type is declared
        outcome = _outcome(crash, case, slot, rerun)
        if outcome in ("passed", "other error"):
            return True
        # What an empty list or dict leaves out may be just what the expression needs.
        if outcome == "not reached" and (is_operand or slot.value in _EMPTY):
            return True
    return False


def _is_invented(operand: Any, crash: History) -> bool:
    """Whether it is a made-up object, or like something from one that no experiment can change."""
    invented = (part for turn in crash.turns for part in parts_of(turn.invented))
    return is_made_up(operand, loading=False) or any(_resembles(operand, part) for part in invented)


def _is_of_a_client(crash: History) -> bool:
    """Whether it lacks an attribute that a library's call would have set, had that really run."""
    if not isinstance(crash.error, AttributeError):
        return False
    packages = {cls.__module__.partition(".")[0] for cls in type(crash.error.obj).__mro__}
    return any(call.name.partition(".")[0] in packages for call in crash.in_thread(ToolCall))


def _is_within(slot: Slot, keys: set[str]) -> bool:
    return is_input(slot.site) and not keys.isdisjoint([ROOT, *slot.path[1:2]])


def _other_values(slot: Slot, crash: History) -> Iterator[Any]:
    """One of each other type. An empty list or dict is filled, and a dict gets a missed key."""
    for value in _OF_EACH_TYPE:
        if type(value) is not type(slot.value):
            yield value
        if slot.value in _EMPTY:
            yield [value] if isinstance(slot.value, list) else {FILLER_KEY: value}
    if isinstance(slot.value, dict) and crash.missed_key:
        yield {**slot.value, crash.missed_key: UNKNOWN}


def _outcome(crash: History, case: Case, slot: Slot, rerun: Rerun) -> Outcome:
    other = rerun(case=case, detailed=False)
    used, before = other.case.decisions.get(slot.site), crash.case.decisions[slot.site]
    if not is_input(slot.site) and (used is None or repr(used.value) == repr(before.value)):
        return "not reached"  # the stand-in has put back the form that the code needs
    return outcome_in(other, crash)


def _resembles(operand: Any, guess: Any) -> bool:
    """Whether it is the guess, or may have been cut or copied from it."""
    if isinstance(operand, str) and isinstance(guess, str):
        shorter, longer = sorted((operand.casefold(), guess.casefold()), key=len)
        return shorter == longer or (bool(shorter) and shorter in longer)
    if isinstance(operand, dict) and isinstance(guess, dict):
        fewer, more = sorted((operand.keys(), guess.keys()), key=len)
        return fewer == more or (bool(fewer) and fewer <= more)
    if isinstance(operand, list) and isinstance(guess, list):
        return not (operand or guess) or any(_resembles(a, b) for a in operand for b in guess)
    return type(operand) is type(guess) and bool(operand == guess)
