"""A case: all that decides a run, as the value chosen at each site.

A site names a place where a run leaves something to chance, such as `turn 0/input`,
`turn 0/agent#1/model` (the second run of the node `agent`) or `turn 0/answer#0`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from properties.audit.core.results import CASE_FORMAT
from properties.audit.generate import json_form
from properties.audit.generate.input_space import Start
from properties.compat.hypothesis import Sample
from properties.compat.langgraph.shape import Shape
from properties.compat.langgraph.trace import TURN
from properties.errors import UsageError
from properties.safe_values import safe_repr
from properties.sameness import same

Site = str

INPUT = f"{TURN}/input"
_CONTEXT = f"{TURN}/context"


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
        start: Start = self.decisions[INPUT].value
        return start

    @cached_property
    def size(self) -> int:
        """A rough one, in which a real input is the smallest: it is the best evidence."""
        values = (safe_repr(each.value) for each in self.decisions.values())
        return 0 if self.real else sum(map(len, values))

    def with_start(self, start: Sample) -> "Case":
        return replace(self, decisions={**self.decisions, INPUT: start})

    def with_replies_of(self, other: "Case") -> "Case":
        mine = {site: each for site, each in self.decisions.items() if not is_reply(site)}
        theirs = {site: each for site, each in other.decisions.items() if is_reply(site)}
        return replace(self, decisions=mine | theirs, seed=other.seed)


def is_reply(site: Site) -> bool:
    return site.rpartition("/")[2].startswith("model")


def to_json(case: Case, graph: Shape) -> dict[str, Any]:
    values = {site: each.value for site, each in case.decisions.items()}
    values[INPUT] = case.start.input
    if case.start.context is not None:
        values[_CONTEXT] = case.start.context
    decisions = {site: json_form.to_json(value, whole=True) for site, value in values.items()}
    document = {
        "format": CASE_FORMAT,
        "real": case.real,
        "exact": case.exact,
        "decisions": decisions,
    }
    try:
        back = from_json(document, graph).decisions
    except UsageError:
        back = {}
    kept = back and all(same(case.decisions[s].value, back[s].value, exact=True) for s in back)
    return {**document, "exact": case.exact and bool(kept)}


def from_json(document: Mapping[str, Any], graph: Shape) -> Case:
    """Raises UsageError if the graph does not take the case's input."""
    values = dict(document["decisions"])
    if INPUT not in values:
        raise UsageError("The case has no input.")
    values[INPUT] = Start(
        json_form.input_from_json(graph, values[INPUT], "The input"),
        json_form.context_from_json(graph, values.pop(_CONTEXT, None)),
    )
    decisions = {site: Sample(value) for site, value in values.items()}
    return Case(decisions, real=document["real"], exact=document["exact"])
