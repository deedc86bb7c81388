"""A case: all that decides a run, as the value chosen at each site.

A site names a place where a run leaves something to chance, such as `turn 0/input`,
`turn 0/agent#1/model` (the second run of the node `agent`) or `turn 1/answer#0`. Those of a
second thread start with `other`, and those of an earlier run in the same process with `before 0`.
Such a run is the one turn of a thread of its own, on the same store and databases.
"""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from properties.audit.core.faults import SUFFIX
from properties.audit.core.results import CASE_FORMAT
from properties.audit.generate import json_form
from properties.audit.generate.input_space import Start
from properties.audit.generate.list_kinds import KINDS, is_loose
from properties.compat.hypothesis import Sample
from properties.compat.langgraph.shape import Shape
from properties.compat.langgraph.trace import FIRST_TURN
from properties.errors import UsageError
from properties.safe_values import safe_repr
from properties.sameness import same

Site = str

OTHER = "other"
BEFORE = "before"


def turn_name(number: int) -> str:
    return f"turn {number}"


def input_of(turn: str) -> Site:
    return f"{turn}/input"


def context_beside(input: Site) -> Site:
    """Where a case in JSON has the context that goes with that input."""
    return input.removesuffix("input") + "context"


def user_of(turn: str) -> Site:
    """Holds the number of a thread's context, where several are given."""
    return f"{turn}/user"


def delay_of(run: str) -> Site:
    """Holds how many turns of the main thread come before that earlier run. By default, none."""
    return f"{run}/after turns"


def real_answers_of(turn: str) -> Site:
    """A turn of a stored thread has it. It holds whether a real person gave all the answers."""
    return f"{turn}/real answers"


INPUT = input_of(FIRST_TURN)
USER = user_of(FIRST_TURN)


@dataclass(frozen=True)
class Case:
    """A site that it lacks is drawn from `seed`, or with none takes its simplest value.

    A `real` input came from the user. A case is not `exact` if JSON could not hold its values.
    """

    decisions: Mapping[Site, Sample]
    seed: int | None = None
    real: bool = False
    exact: bool = True

    @property
    def start(self) -> Start:
        return self.start_of(FIRST_TURN)

    def start_of(self, turn: str) -> Start:
        start: Start = self.decisions[input_of(turn)].value
        return start

    @cached_property
    def turns(self) -> list[str]:
        names = map(turn_name, itertools.count())
        return list(itertools.takewhile(lambda turn: input_of(turn) in self.decisions, names))

    @cached_property
    def earlier_runs(self) -> list[str]:
        """The runs that the process has made before this thread, each in a thread of its own."""
        names = (f"{BEFORE} {number}" for number in itertools.count())
        return list(itertools.takewhile(lambda run: input_of(run) in self.decisions, names))

    def runs_before(self, turn: str) -> list[str]:
        """The earlier runs that come straight before that turn. None comes after the last."""
        delays = {run: self.decisions.get(delay_of(run), Sample(0)) for run in self.earlier_runs}
        last = len(self.turns) - 1
        return [run for run, delay in delays.items() if turn_name(min(delay.value, last)) == turn]

    @cached_property
    def origins(self) -> list[int | str]:
        """The real inputs and stored threads from which any of its inputs was made."""
        starts = (each.value for site, each in self.decisions.items() if is_input(site))
        origins = {start.origin for start in starts if start.origin is not None}
        return sorted(origins, key=lambda origin: (isinstance(origin, str), origin))

    @cached_property
    def faults(self) -> dict[Site, str]:
        return {site: each.value for site, each in self.decisions.items() if site.endswith(SUFFIX)}

    def has_real_answers(self, turn: str) -> bool:
        marked = self.decisions.get(real_answers_of(turn))
        return bool(self.real and marked and marked.value)

    def of_turn(self, turn: str, named: str) -> dict[Site, Sample]:
        """One turn's decisions, as those of a turn with another name."""
        own = (site for site in self.decisions if site.partition("/")[0] == turn)
        return {named + site.removeprefix(turn): self.decisions[site] for site in own}

    def with_turns(self, turns: list[str]) -> "Case":
        kept = [self.of_turn(turn, turn_name(number)) for number, turn in enumerate(turns)]
        others = [self.of_turn(name, name) for name in (OTHER, *self.earlier_runs)]
        return replace(self, decisions=_merged([*kept, *others]))

    def after(self, cases: Sequence["Case"], turn: str = FIRST_TURN) -> "Case":
        """With that turn of each of these cases as an earlier run, in place of any that it has."""
        runs = [case.of_turn(turn, f"{BEFORE} {number}") for number, case in enumerate(cases)]
        own = [self.of_turn(name, name) for name in (*self.turns, OTHER)]
        return replace(self, decisions=_merged([*own, *runs]))

    def with_values(self, values: Mapping[Site, Any]) -> "Case":
        given = {site: Sample(value) for site, value in values.items()}
        return replace(self, decisions={**self.decisions, **given})

    def without(self, *sites: Site) -> "Case":
        return replace(self, decisions={s: v for s, v in self.decisions.items() if s not in sites})

    @cached_property
    def size(self) -> int:
        """A rough one, in which a real input is the smallest: it is the best evidence."""
        values = (safe_repr(each.value) for each in self.decisions.values())
        rest = 1_000 * (len(self.turns) - 1 + len(self.faults) + len(self.earlier_runs))
        return rest + (0 if self.real else sum(map(len, values)))

    def with_replies_of(self, other: "Case") -> "Case":
        mine = {site: each for site, each in self.decisions.items() if not is_reply(site)}
        theirs = {site: each for site, each in other.decisions.items() if is_reply(site)}
        if other.origins and not self.origins:  # a stored thread's replies are real values too
            mine[INPUT] = Sample(replace(self.start, origin=other.origins[0]))
        return replace(self, decisions=mine | theirs, seed=other.seed)


def _merged(parts: Sequence[Mapping[Site, Sample]]) -> dict[Site, Sample]:
    return {site: part[site] for part in parts for site in part}


def series_of(site: Site) -> str:
    """What the site has in common with its like in the other rounds of a loop."""
    return re.sub(r"#\d+", "", site)


def is_reply(site: Site) -> bool:
    return site.rpartition("/")[2].startswith("model")


def is_answer(site: Site) -> bool:
    return site.rpartition("/")[2].startswith("answer#")


def is_input(site: Site) -> bool:
    return site == input_of(site.partition("/")[0])


def to_json(case: Case, graph: Shape) -> dict[str, Any]:
    values = {site: each.value for site, each in case.decisions.items()}
    for site, start in [item for item in values.items() if is_input(item[0])]:
        values[site] = start.input
        if start.context is not None:
            values[context_beside(site)] = start.context
    decisions = {site: json_form.to_json(value, whole=True) for site, value in values.items()}
    document = {
        "format": CASE_FORMAT,
        "real": case.real,
        "exact": case.exact,
        "decisions": decisions,
    }
    if graph.list_kinds:
        document["lists"] = dict(graph.list_kinds)
    try:
        back = from_json(document, graph).decisions
    except UsageError:
        back = {}
    originals = {site: case.decisions[site].value for site in back}
    originals |= {site: replace(originals[site], origin=None) for site in filter(is_input, back)}
    kept = back and all(same(originals[site], back[site].value, exact=True) for site in back)
    return {**document, "exact": case.exact and bool(kept)}


def from_json(document: Mapping[str, Any], graph: Shape) -> Case:
    """Raises UsageError if the graph does not take the case's input.

    A graph that has not yet shown what its lists hold takes the case's word for it.
    """
    for key, kind in document.get("lists", {}).items():
        if kind not in KINDS:
            raise UsageError(f"The case says that {key!r} holds {kind!r}: no such kind of list.")
        if key in graph.keys and is_loose(graph.type_of(key), graph.reducers.get(key)):
            graph.list_kinds.setdefault(key, kind)
    values = dict(document["decisions"])
    if INPUT not in values:
        raise UsageError("The case has no input.")
    for site in [*filter(is_input, values)]:
        values[site] = Start(
            json_form.input_from_json(graph, values[site], "The input"),
            json_form.context_from_json(graph, values.pop(context_beside(site), None)),
        )
    decisions = {site: Sample(value) for site, value in values.items()}
    return Case(decisions, real=document["real"], exact=document["exact"])
