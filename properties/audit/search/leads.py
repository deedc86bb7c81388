"""The queue of changed cases that should take a condition another way, the most promising first."""

import heapq
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

from properties.audit.core.case import Case
from properties.audit.core.history import History
from properties.audit.core.observations import Condition, Probe
from properties.audit.core.slots import Slot
from properties.audit.generate.input_space import InputSpace
from properties.audit.search import wishes
from properties.audit.search.mutations import Match, Quantity, quantities
from properties.audit.search.origins import Origins
from properties.audit.search.wishes import MOST_OPTIONS, Goal, Way, Wish

_TRIES_FOR_A_GOAL = 16
_BASES_FOR_A_PROBE = 4
_QUANTITIES_TRIED = 6
_DETOURS = 30
_OTHER_ROWS = 8
_FOLLOW_UPS = 3
_NUDGE = 7


class Rank(IntEnum):
    """Why a lead is followed. The lowest is followed first."""

    NEW_OUTCOME = 0
    NEW_OPTION = 1
    """The outcome has been seen, but not with this word, key or row."""
    EXPERIMENT = 2
    """No slot holds the operand, so a number is changed to see whether the operand follows."""
    OTHER_ROW = 3
    """A path that one row of a table took is tried with the others."""
    DETOUR = 4
    """An earlier condition goes another way, since a later one may depend on what it chose."""
    GUESS = 5
    """The wanted value is put where nothing shows that it belongs."""
    UNUSUAL_INPUT = 6
    """It passes a key that the graph works out itself, or sets an environment variable."""


@dataclass(order=True, frozen=True)
class Lead:
    """A change to a case, aimed at `condition`. It is worth a run while any of `goals` is unmet.

    An experiment sets a `quantity` to `amount`. `follow_ups` counts the leads that led to this one.
    """

    priority: tuple[int, ...]
    base: Origins = field(compare=False)
    condition: Condition = field(compare=False)
    goals: Sequence[Goal] = field(compare=False)
    changes: dict[Slot, Any] = field(default_factory=dict, compare=False)
    quantity: Quantity | None = field(default=None, compare=False)
    amount: float = field(default=0, compare=False)
    follow_ups: int = field(default=0, compare=False)


class Leads:
    """`met` has the goals that some run has met."""

    def __init__(self, space: InputSpace, *, with_inputs: bool) -> None:
        self.met: set[Goal] = set()
        self._space, self._with_inputs = space, with_inputs
        self._queue: list[Lead] = []
        self._serials = itertools.count()
        self._tries, self._options = Counter[Goal](), Counter[Probe]()
        self._records: dict[Probe, dict[Goal, bool]] = defaultdict(dict)
        self._distances: dict[Probe, set[float]] = defaultdict(set)
        self._latest: Lead | None = None

    def note(self, history: History, *, has_new_path: bool) -> bool:
        """Queue what the turn leads to. Returns whether it met a goal for the first time."""
        count = len(self.met)
        for condition in history.conditions:
            for goal in wishes.goals_met(condition):
                if goal not in self.met and self._has_room(goal):
                    self.met.add(goal)
                    self._options[goal.probe] += goal.option is not None
        lead, self._latest = self._latest, None
        is_new = len(self.met) > count
        nearer = [] if lead else list(filter(self._is_new_start, history.conditions))
        if is_new or has_new_path:
            base = self._origins(history)
            self._add(base, history.conditions)
            if has_new_path and not history.error:
                self._add_other_rows(base)
                self._add_last_word(base)
        elif nearer:
            self._add(self._origins(history), nearer)
        if lead and lead.follow_ups < _FOLLOW_UPS and not self.met.issuperset(lead.goals):
            self._follow_up(lead, history)
        return is_new

    def pop(self, worst: Rank, is_new: Callable[[Case], bool]) -> Case | None:
        """The next case that is worth a run, unless its rank is past `worst`."""
        while self._queue and self._queue[0].priority[0] <= worst:
            lead = heapq.heappop(self._queue)
            goals = [goal for goal in lead.goals if goal not in self.met]
            is_counted = lead.priority[0] != Rank.DETOUR
            if not goals or (is_counted and self._tries[goals[0]] >= _TRIES_FOR_A_GOAL):
                continue
            if (case := lead.base.editor.edited(lead.changes)) and is_new(case):
                self._tries[goals[0]] += is_counted
                self._latest = lead
                return case
        return None

    def _origins(self, history: History) -> Origins:
        return Origins(history, self._space, with_inputs=self._with_inputs)

    def _push(self, lead: Lead, rank: Rank, place: int) -> None:
        heapq.heappush(self._queue, replace(lead, priority=(rank, place, next(self._serials))))

    def _has_room(self, goal: Goal) -> bool:
        return goal.option is None or self._options[goal.probe] < MOST_OPTIONS

    def _is_new_start(self, condition: Condition) -> bool:
        """A product stays 0 whichever factor is nudged, so a few other starting points are used."""
        known, distance = self._distances[condition.probe], wishes.distance(condition)
        if distance is None or distance in known or len(known) >= _BASES_FOR_A_PROBE:
            return False
        known.add(distance)
        return not self.met.issuperset(_every_outcome(condition))

    def _add(self, base: Origins, conditions: Sequence[Condition]) -> None:
        """Queue the changes that would take these conditions another way."""
        queued, aimed_at, blocked = Counter[Goal](), set[Goal](), dict[Goal, Condition]()
        for condition in conditions:
            for goal, wished in self._ways(condition, base.history):
                outcome = goal._replace(option=None)
                is_open = outcome not in self.met or (goal not in self.met and self._has_room(goal))
                if not (wished and is_open) or queued[goal] > 2:
                    continue
                queued[goal] += 1
                # Of many options, the first is tried at once and the others take their turn.
                is_first = outcome not in self.met and outcome not in aimed_at
                is_route = condition.probe.name == "route"  # each leads to a node of its own
                rank = Rank.NEW_OUTCOME if is_first or is_route else Rank.NEW_OPTION
                best = self._add_way(Lead((), base, condition, [goal]), condition, wished, rank)
                if best < Match.GUESSED:
                    aimed_at.add(outcome)
                if outcome not in self.met and best > Match.NAMED:
                    blocked[outcome] = condition
        for condition in dict.fromkeys(blocked.values()):
            self._add_experiments(base, condition)
        if blocked:
            last = max(blocked.values(), key=base.history.conditions.index)
            self._add_detours(Lead((), base, last, list(blocked)))

    def _ways(self, condition: Condition, history: History) -> Iterator[Way]:
        """A search through records stops at the one that it wants, so other runs show more."""
        yield from wishes.ways(condition)
        if condition.operator != "==" or condition.left.is_literal or condition.right.is_literal:
            return
        records = self._records[condition.probe]
        may_keep = len(records) < 2 * MOST_OPTIONS and not history.case.origins
        for side, other in ((condition.left, condition.right), (condition.right, condition.left)):
            is_left = other is condition.left
            if condition.outcome:
                for goal, was_left in records.items():
                    if was_left == is_left and goal.option != side.value:
                        yield goal, [Wish(side.value, "be", goal.option, side.key)]
            elif isinstance(other.value, str | int) and may_keep:
                records[Goal(condition.probe, True, other.value)] = is_left

    def _add_way(self, lead: Lead, at: Condition, wished: list[Wish], rank: Rank) -> Match:
        """Queue the lead with each change that may fulfil the wishes. Returns the best match."""
        first, *others = (lead.base.mutations(at, wish) for wish in wished)
        for place, (match, slot, value) in enumerate(first):
            if match is Match.GUESSED and rank is not Rank.NEW_OUTCOME:
                break
            own_rank = Rank.GUESS if match is Match.GUESSED else rank
            if lead.base.is_unusual(slot, value):
                own_rank = Rank.UNUSUAL_INPUT
            changes = {slot: value}
            for found in others:
                free = (change for change in found if change.slot not in changes)
                changes |= {change.slot: change.value for change in itertools.islice(free, 1)}
            self._push(replace(lead, changes=changes), own_rank, place + match)
        return first[0].match if first else Match.GUESSED

    def _add_experiments(self, base: Origins, condition: Condition) -> None:
        """Nudge each number, to see how the distance between the operands changes with it."""
        if wishes.distance(condition) is None:
            return
        found = [quantity for slot in base.before(condition) for quantity in quantities(slot)]
        found.sort(key=lambda quantity: quantity.measure in ("length", "words"))
        for place, quantity in enumerate(found[:_QUANTITIES_TRIED]):
            lead = Lead((), base, condition, _every_outcome(condition), quantity=quantity)
            nudge = 1 if quantity.measure == "day" else _NUDGE  # a week would keep its weekday
            self._push_amount(lead, quantity.amount + nudge, Rank.EXPERIMENT, place)

    def _push_amount(self, lead: Lead, amount: float, rank: Rank, place: int) -> None:
        assert lead.quantity
        if (value := lead.quantity.set_to(amount)) is not None:
            changed = replace(lead, changes={lead.quantity.slot: value}, amount=amount)
            self._push(changed, rank, place)

    def _add_detours(self, lead: Lead) -> None:
        """Lookups come first, since another row is the likeliest to change a later condition."""
        history = lead.base.history
        earlier = history.conditions[: history.conditions.index(lead.condition)]
        found: dict[Goal, tuple[Condition, list[Wish]]] = {}
        for condition in sorted(earlier, key=_is_lookup)[::-1]:
            for goal, wished in self._ways(condition, history):
                if wished and len(found) < _DETOURS:
                    found.setdefault(goal, (condition, wished))
        for condition, wished in found.values():
            self._add_way(lead, condition, wished, Rank.DETOUR)

    def _add_other_rows(self, base: Origins) -> None:
        conditions = base.history.conditions
        first_lookups = {test.probe: test for test in reversed(conditions) if _is_lookup(test)}
        for lookup in first_lookups.values():
            rows = (wished for goal, wished in self._ways(lookup, base.history) if goal.outcome)
            self._add_once(base, lookup, rows)

    def _add_last_word(self, base: Origins) -> None:
        """The last word that this path looked for is tried here, though another path met it."""
        tests = (test for test in reversed(base.history.conditions) if test.operator == "==")
        for test in itertools.islice(tests, 1):
            ways = wishes.ways(test)
            met = [wished for goal, wished in ways if goal.outcome and goal in self.met]
            self._add_once(base, test, met, Rank.NEW_OPTION)

    def _add_once(
        self, base: Origins, at: Condition, ways: Iterable[list[Wish]], rank: Rank = Rank.OTHER_ROW
    ) -> None:
        """Queue leads whose goal no run meets. Those from the longest path come first."""
        for wished in itertools.islice(filter(None, ways), _OTHER_ROWS):
            found = [base.mutations(at, wish)[:1] for wish in wished]
            if all(best and best[0].match < Match.GUESSED for best in found):
                changes = {best.slot: best.value for [best] in found}
                lead = Lead((), base, at, [Goal(at.probe, True, object())], changes)
                self._push(lead, rank, -len(base.history.conditions))

    def _follow_up(self, lead: Lead, history: History) -> None:
        """The lead has missed its goal. What its run did shows how to come nearer."""
        lead = replace(lead, follow_ups=lead.follow_ups + 1)
        again = [test for test in history.conditions if test.probe is lead.condition.probe]
        if again and lead.quantity:
            self._aim(lead, again)
        elif lead.priority[0] == Rank.OTHER_ROW or (not again and lead.priority[0] < Rank.DETOUR):
            self._repair(lead, history)

    def _aim(self, lead: Lead, again: list[Condition]) -> None:
        """The line through the two runs' distances shows the amount at which the operands meet."""
        assert lead.quantity
        was = wishes.distance(lead.condition)
        now = next((far for test in again if (far := wishes.distance(test)) != was), None)
        if was is None or now is None:
            return
        start = lead.quantity.amount
        if math.isfinite(meeting := start - was * (lead.amount - start) / (now - was)):
            is_whole = type(lead.quantity.slot.value) is not float
            step = 1 if is_whole or abs(meeting) > 10 else 0.01
            middle = round(meeting, 0 if is_whole else 6)
            for place, amount in enumerate((middle + step, middle - step, middle)):
                self._push_amount(lead, amount, Rank.NEW_OUTCOME, place)

    def _repair(self, lead: Lead, history: History) -> None:
        """The change has also turned an earlier condition. Turn that back, by another slot."""
        pairs = zip(lead.base.history.conditions, history.conditions, strict=False)
        was, now = next(((a, b) for a, b in pairs if a.outcome != b.outcome), (None, None))
        if not (was and now and was.probe is now.probe):
            return
        base, kept = self._origins(history), {(slot.site, slot.path) for slot in lead.changes}
        for goal, wished in wishes.ways(now):
            found = base.mutations(now, wished[0]) if wished and goal.outcome == was.outcome else []
            for match, slot, value in found:
                if match < Match.GUESSED and (slot.site, slot.path) not in kept:
                    repaired = replace(lead, base=base, changes={slot: value}, quantity=None)
                    self._push(repaired, Rank(lead.priority[0]), match)
                    return


def _every_outcome(condition: Condition) -> list[Goal]:
    outcomes = (1, -1, 0) if condition.operator == "<" else (1, 0)
    return [Goal(condition.probe, outcome) for outcome in outcomes]


def _is_lookup(condition: Condition) -> bool:
    is_scan = not (condition.left.is_literal or condition.right.is_literal)
    return bool(condition.outcome) and (condition.operator == "in" or is_scan)
