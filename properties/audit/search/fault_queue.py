"""Take runs that passed, and let one thing go wrong in each place where it can."""

import functools
import heapq
import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace

from properties.audit import source
from properties.audit.core import faults
from properties.audit.core.case import OTHER, Case, input_of
from properties.audit.core.events import InjectedFault
from properties.audit.core.faults import Chance
from properties.audit.core.history import History
from properties.audit.core.runner import Runner
from properties.audit.core.sequels import followed_by
from properties.audit.generate.conversation import conversation_key, has_threads
from properties.audit.generate.marking import marked_starts
from properties.audit.laws.places import of_call
from properties.audit.search.identifiers import Identifiers
from properties.compat.langgraph import storage

# These may leave behind what the next turn trips over, or leave alone what the last one wrote.
_UNTIDY = {faults.RATE_LIMIT, faults.TOOL_ERROR, faults.UNREACHABLE, faults.CUT_OFF}
_UNTIDY |= {faults.BLANK, faults.BAD_ARGUMENTS, faults.NO_CALL}
_LATER_ORDINAL = re.compile(r"(?<=#)[1-9]\d*(?=[^#]*$)|(?<= )\d+(?=/mishap)")
_OUTER_ORDINAL = re.compile(r"#\d+(?=.*#)")

_Cases = Callable[[], list[Case]]


class FaultQueue:
    """A queue of cases, in which the kinds of fault take turns, so that each gets its share."""

    def __init__(self, runner: Runner) -> None:
        self.planned: set[object] = set()
        self._learnt, self._identifiers = runner.learnt, Identifiers(runner)
        self._fatal_sites: set[str] = set()
        self._queue: list[tuple[int, int, _Cases]] = []
        self._of_kind, self._order = Counter[str](), itertools.count()

    def plan(self, history: History, only: Collection[str] = ()) -> None:
        for chance in history.chances:
            if (key := _key(chance, history)) in self.planned:
                continue
            if chance.name in only if only else _makes_sense(chance, history):
                self.planned.add(key)
                self._of_kind[chance.name] += 1
                place = (self._of_kind[chance.name], next(self._order))
                cases: _Cases = functools.partial(self._cases, chance, history)
                heapq.heappush(self._queue, (*place, cases))

    def learn(self, history: History) -> None:
        """Repeats may reach a guard."""
        for fault in history.of(InjectedFault):
            # A known client has another error for an outage, which a handler may catch.
            is_generic = type(fault.error) is ConnectionError
            if fault.name == faults.RATE_LIMIT and history.error is fault.error and is_generic:
                self._fatal_sites.add(fault.site)
            if fault.name == faults.NEVER_STOPS and history.finished:
                self.plan(history, only=[faults.BLOCKS])
            if fault.name in (faults.FENCED, faults.BLANK) and len(history.faults) == 1:
                self.plan(history, only=[faults.NEVER_STOPS])

    def is_needless(self, case: Case) -> bool:
        """An outage tells no more than an error that ended the run."""
        outages = (site for site, name in case.faults.items() if name == faults.OUTAGE)
        return not self._fatal_sites.isdisjoint(outages)

    def __len__(self) -> int:
        return len(self._queue)

    def pop(self) -> list[Case]:
        return heapq.heappop(self._queue)[-1]()

    def _cases(self, chance: Chance, history: History) -> list[Case]:
        case, turn, graph = history.case, history.trace.turn, history.graph
        case = case.with_values({chance.site: chance.name})
        if chance.name in faults.OTHER_THREAD:
            both = replace(case, decisions={**case.decisions, **history.case.of_turn(turn, OTHER)})
            identifiers = self._identifiers.of(history)
            starts = marked_starts(graph, history.start, self._learnt.words, identifiers)
            wanted = itertools.islice(starts, None if chance.name == faults.OTHER_FIRST else 1)
            return [both.with_values({input_of(OTHER): start}) for start in wanted]
        if chance.name in {*_UNTIDY, *faults.ABANDONED} and _may_go_on(history):
            return [followed_by(case, history, turn)]
        return [case]


def _may_go_on(history: History) -> bool:
    room = len(history.case.turns) < (history.options.turns or 2)
    return room and has_threads(history.graph) and storage.has_checkpointer(history.graph.graph)


def _makes_sense(chance: Chance, history: History) -> bool:
    if chance.name in (faults.CRASH, faults.STOP) and _is_in_package(chance, history):
        return False
    if chance.name in faults.ABANDONED:
        return bool(conversation_key(history.graph)) and _may_go_on(history)
    return chance.name != faults.CRASH or storage.has_checkpointer(history.graph.graph)


def _is_in_package(chance: Chance, history: History) -> bool:
    """The steps of a graph that an installed package runs within a node are its own affair."""
    site = chance.site.removesuffix(faults.SUFFIX)
    inner = (call for call in history.trace.calls if call.parent and call.site == site)
    return any(source.is_installed(source.file_at(of_call(call))) for call in inner)


def _key(chance: Chance, history: History) -> tuple[object, ...]:
    """A place is the same in every turn, and in every round of a loop but the first."""
    site = _LATER_ORDINAL.sub("1", _OUTER_ORDINAL.sub("", chance.site.partition("/")[2]))
    aspect: object = None
    if chance.name in _UNTIDY:
        aspect = bool(history.earlier)
    elif chance.name == faults.BLOCKS:
        aspect = frozenset(history.nodes), len(history.faults)
    elif chance.name == faults.OTHER_FIRST:
        aspect = frozenset(history.nodes)
    elif chance.name in faults.INSISTING:  # each way round the loop
        calls = history.trace.node_calls()
        within = (n for n, call in enumerate(calls) if chance.site.startswith(f"{call.site}/"))
        at = max(within, default=len(calls) - 1)
        last = max((n for n in range(at) if calls[n].path == calls[at].path), default=0)
        aspect = frozenset((call.course, *call.updates) for call in calls[last:at])
    return chance.name, site, aspect
