"""Have Hypothesis shrink a whole case at once: its input, and every later decision."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hypothesis import strategies as st

from properties.audit.core.case import Case, Site, is_input, series_of
from properties.audit.core.history import History
from properties.audit.core.runner import Runner
from properties.audit.generate.parts import all_of, choices_of_all
from properties.compat.hypothesis import OutOfBudget, Sample, Sampled, shrink_from

_RUNS = 250
_CALLS = 1_500
_CALLS_FOR_ALL = 2_400
_LEAST_SHARE = 0.4
_CALLS_FOR_TURNS = 2_500
_FEWEST_RUNS = 40
_TRIES_FOR_A_RUN = 12


def fewest_turns(case: Case, runner: Runner, fails: Callable[[History], bool]) -> Case:
    """Leave out stretches of turns, the longest first, for as long as the last turn fails."""
    for count in range(min(2, len(case.earlier_runs))):
        if fails(history := runner.run(case.after([case] * count, case.earlier_runs[-1]))):
            case = history.case
            break
    size, most = len(case.turns) // 2, runner.node_calls + _CALLS_FOR_TURNS
    while size:
        for first in range(len(case.turns) - size, -1, -size):
            kept = [*case.turns[:first], *case.turns[first + size :]]
            if kept and len(kept) < len(case.turns) and runner.node_calls < most:
                history = runner.run(case.with_turns(kept))
                case = history.case if fails(history) else case
        size //= 2
    return case


def share_of_work(findings: int) -> float:
    """How much of the usual work each of them gets."""
    return min(1, max(_LEAST_SHARE, _CALLS_FOR_ALL / max(findings, 1) / _CALLS))


def shrunk(
    case: Case,
    runner: Runner,
    fails: Callable[[History], bool],
    effort: float = 1,
    share: float = 1,
) -> Sample:
    """The smallest case that still fails, within a budget of work. A real input stays as it is."""
    verdicts: list[tuple[dict[Site, str], bool]] = []
    most = runner.node_calls + min(effort, share) * _CALLS  # the reruns of a law count too

    def judged(candidate: Case) -> bool:
        """Most candidates differ from an earlier one only at sites that its run never came to."""
        values = {site: repr(each.value) for site, each in candidate.decisions.items()}
        for consulted, verdict in verdicts:
            if all(values.get(site, "") == value for site, value in consulted.items()):
                return verdict
        tried_enough = len(verdicts) * len(case.turns) >= min(effort, share) * _FEWEST_RUNS
        if (tried_enough and runner.node_calls > most) or len(verdicts) >= effort * _RUNS:
            raise OutOfBudget
        history = runner.run(candidate)
        consulted = {site: values.get(site, "") for site in [*history.case.decisions, *case.faults]}
        verdicts.append((consulted, fails(history)))
        return verdicts[-1][1]

    whole, choices = _as_strategy(case)
    found = shrink_from(whole, choices, judged, int(effort * _RUNS * _TRIES_FOR_A_RUN))
    return found or Sample(case, whole, choices)


def _as_strategy(case: Case) -> tuple[st.SearchStrategy[Case], tuple[Any, ...]]:
    """With the choices that give the case itself.

    A decision that is left out takes its simplest value, and the later ones of its series move
    up, so that a failure in a loop's tenth round can come in its first.
    """
    starts = {site: each for site, each in case.decisions.items() if is_input(site)}
    free = {
        site: each
        for site, each in case.decisions.items()
        if site not in starts and (each.choices or each.strategy is None)
    }
    series = defaultdict(list)
    for site in free:
        series[series_of(site)].append(site)

    def assembled(drawn: tuple[tuple[Sample, ...], list[tuple[Site, Sample]]]) -> Case:
        places = {name: iter(sites) for name, sites in series.items()}
        moved = {next(places[series_of(site)]): each for site, each in drawn[1]}
        return replace(case, decisions=dict(zip(starts, drawn[0], strict=True)) | moved)

    rest = all_of([st.tuples(st.just(site), _again(each)) for site, each in free.items()])
    choices = (
        *(c for each in starts.values() for c in each.choices),
        *choices_of_all(list(free.values())),
    )
    return st.tuples(st.tuples(*map(_again, starts.values())), rest).map(assembled), choices


def _again(decision: Sample) -> st.SearchStrategy[Any]:
    return st.just(decision) if decision.strategy is None else Sampled(decision.strategy)
