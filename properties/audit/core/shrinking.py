"""Have Hypothesis shrink a whole case at once: its input, and every later decision."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hypothesis import strategies as st

from properties.audit.core.case import INPUT, Case, Site
from properties.audit.core.history import History
from properties.audit.generate.parts import all_of, choices_of_all
from properties.compat.hypothesis import OutOfBudget, Sample, Sampled, shrink_from

_RUNS = 250
_NODE_CALLS = 1_200
_FEWEST_RUNS = 40
_TRIES_FOR_A_RUN = 12
_ORDINAL = re.compile(r"#\d+")


def shrunk(
    case: Case, run: Callable[[Case], History], fails: Callable[[History], bool], effort: float = 1
) -> Case:
    """The smallest case that still fails, within a budget of runs. A real input stays as it is.

    A decision that is left out takes its simplest value, and the later ones of its series move
    up, so that a failure in a loop's tenth round can come in its first.
    """
    start = case.decisions[INPUT]
    free = {site: each for site, each in case.decisions.items() if each.choices and site != INPUT}
    series = defaultdict(list)
    for site in free:
        series[_ORDINAL.sub("", site)].append(site)

    def assembled(drawn: tuple[Sample, list[tuple[Site, Sample]]]) -> Case:
        places = {name: iter(sites) for name, sites in series.items()}
        moved = {next(places[_ORDINAL.sub("", site)]): each for site, each in drawn[1]}
        return replace(case, decisions={INPUT: drawn[0], **moved})

    verdicts: list[tuple[dict[Site, str], bool]] = []
    node_calls: list[int] = []

    def judged(candidate: Case) -> bool:
        """Most candidates differ from an earlier one only at sites that its run never came to."""
        values = {site: repr(each.value) for site, each in candidate.decisions.items()}
        for consulted, verdict in verdicts:
            if all(values.get(site, "") == value for site, value in consulted.items()):
                return verdict
        costly = len(verdicts) >= _FEWEST_RUNS and sum(node_calls) > effort * _NODE_CALLS
        if costly or len(verdicts) >= effort * _RUNS:
            raise OutOfBudget
        history = run(candidate)
        node_calls.append(sum(not call.router for call in history.trace.calls))
        consulted = {site: values.get(site, "") for site in history.case.decisions}
        verdicts.append((consulted, fails(history)))
        return verdicts[-1][1]

    rest = all_of([st.tuples(st.just(site), _again(each)) for site, each in free.items()])
    choices = [*start.choices, *choices_of_all(list(free.values()))]
    whole = st.tuples(_again(start), rest).map(assembled)
    return shrink_from(whole, choices, judged, int(effort * _RUNS * _TRIES_FOR_A_RUN)) or case


def _again(decision: Sample) -> st.SearchStrategy[Any]:
    return st.just(decision) if decision.strategy is None else Sampled(decision.strategy)
