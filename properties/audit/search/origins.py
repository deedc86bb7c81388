"""Where in a case the operand of a condition may have come from."""

import math
from collections.abc import Iterator
from typing import Any

from properties.audit.core.case import INPUT, input_of, is_input
from properties.audit.core.history import History
from properties.audit.core.observations import VARIABLE, Condition
from properties.audit.generate.input_space import InputSpace
from properties.audit.search.mutations import Match, Mutation, mutations
from properties.audit.search.slots import CaseEditor, Slot
from properties.audit.search.wishes import Wish
from properties.compat.langgraph.trace import FIRST_TURN

_MOST_MUTATIONS = 4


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
        sites = (getattr(event, "site", "") for event in history.events)
        self._moments = dict(zip(sites, history.moments, strict=True))

    def before(self, condition: Condition) -> list[Slot]:
        """The slots that had been decided by the end of the condition's call."""
        end = self._ends.get(condition.call, math.inf) if condition.call else math.inf
        return [slot for slot in self._slots if self._moments.get(slot.site, 0) <= end]

    def mutations(self, condition: Condition, wish: Wish) -> list[Mutation]:
        """The few surest. A slot with the operand's own name leaves no room for guesses."""
        found = mutations(wish, [*self.before(condition), *self._absent(wish)])
        if found and found[0].match is Match.NAMED:
            found = [mutation for mutation in found if mutation.match <= Match.EQUAL]
        return found[:_MOST_MUTATIONS]

    def is_unusual(self, slot: Slot, value: Any) -> bool:
        """Whether callers would not set it. A word that a first node looks for is theirs."""
        if isinstance(slot, _Variable):
            return True
        if not (slot.absent and is_input(slot.site) and slot.path[1] in self._space.withheld):
            return False
        first = (self._space.code.facts_of[node] for node in self._space.code.first_nodes())
        is_read_first = any(slot.name in (*usage.looked_up, *usage.attributes) for usage in first)
        return not (isinstance(value, str) and is_read_first and slot.site == INPUT)

    def _absent(self, wish: Wish) -> Iterator[Slot]:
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
        for slot in self._slots:
            if isinstance(slot.value, dict) and key not in slot.value:
                is_input_itself = (slot.site, slot.path) == own_input
                if key in self._space.fields if is_input_itself else slot.value.keys() in lacking:
                    yield Slot(slot.site, (*slot.path, key), None, absent=True)
