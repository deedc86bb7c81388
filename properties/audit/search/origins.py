"""Where in a case the operand of a condition may have come from."""

import math
from collections.abc import Iterator
from typing import Any

from properties.audit.core.case import INPUT, input_of, is_input
from properties.audit.core.history import History
from properties.audit.core.observations import VARIABLE, Condition
from properties.audit.core.slots import CaseEditor, Slot
from properties.audit.generate.input_space import InputSpace
from properties.audit.search.mutations import Mutation, mutations
from properties.audit.search.wishes import Wish
from properties.compat.langgraph.trace import FIRST_TURN, Call


class _Variable(Slot):
    """An environment variable that is not set."""

    @property
    def name(self) -> str:
        return VARIABLE + self.site.rpartition(" ")[2]


class Origins:
    """The slots of one history's case, as each of its conditions could have seen them."""

    def __init__(self, history: History, space: InputSpace, *, with_inputs: bool) -> None:
        self.history = history
        self.editor = CaseEditor(history, space, with_inputs=with_inputs)
        self._takes_settings = with_inputs and space.takes_any_setting
        self._space, self._slots = space, self.editor.slots()
        self._ends = {
            outer: place + 1
            for place, call in enumerate(history.trace.calls)
            for outer in call.lineage
        }
        sites = [getattr(event, "site", "") for event in history.events]
        self._moments = dict(zip(sites, history.moments, strict=True))
        self._calls = {site: event.call for site, event in zip(sites, history.events, strict=True)}
        self._before: dict[Call | None, list[Slot]] = {}

    def before(self, condition: Condition) -> list[Slot]:
        """The slots that had been decided by the end of the condition's call, and not beside it."""
        call = condition.call
        if call not in self._before:
            end = self._ends.get(call, math.inf) if call else math.inf
            hidden = {
                site
                for site, moment in self._moments.items()
                if moment > end or _are_parallel(call, self._calls[site])
            }
            self._before[call] = [slot for slot in self._slots if slot.site not in hidden]
        return self._before[call]

    def mutations(self, condition: Condition, wish: Wish) -> list[Mutation]:
        slots = self.before(condition)
        return mutations(wish, [*slots, *self._absent(wish, slots)])

    def is_unusual(self, slot: Slot, value: Any) -> bool:
        """Whether callers would not set it. A word that a first node looks for is theirs."""
        if isinstance(slot, _Variable):
            return True
        if not (slot.absent and is_input(slot.site) and slot.path[1] in self._space.withheld):
            return False
        first = (self._space.code.facts_of[node] for node in self._space.code.first_nodes())
        is_read_first = any(slot.name in (*usage.looked_up, *usage.attributes) for usage in first)
        return not (isinstance(value, str) and is_read_first and slot.site == INPUT)

    def _absent(self, wish: Wish, slots: list[Slot]) -> Iterator[Slot]:
        """Where the key that the operand was read from could be added."""
        if (key := wish.key) is None:
            return
        if key.startswith(VARIABLE):
            if isinstance(wish.wanted, str):
                yield _Variable(f"{FIRST_TURN}/variable {key[1:]}", (), None, absent=True)
            return
        if self._takes_settings and wish.had is None and key in self.history.unset_settings:
            yield Slot(INPUT, ("context", key), None, absent=True)
        reads = (read for read in self.history.reads if read.key == key)
        lacking = [read.lacking.keys() for read in reads if read.lacking is not None]
        own_input = input_of(self.history.trace.turn), ("input",)
        for slot in slots:
            if isinstance(slot.value, dict) and key not in slot.value:
                is_input_itself = (slot.site, slot.path) == own_input
                if key in self._space.fields if is_input_itself else slot.value.keys() in lacking:
                    yield Slot(slot.site, (*slot.path, key), None, absent=True)


def _are_parallel(first: Call | None, second: Call | None) -> bool:
    """Whether they ran in two tasks of one superstep, so that neither saw the other's writes."""
    places = zip(first.place, second.place, strict=False) if first and second else ()
    for mine, theirs in places:
        if mine != theirs:
            return bool(mine[1] == theirs[1])
    return False
