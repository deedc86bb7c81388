"""What a class did, in figures: the text and the HTML report both show these."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

from properties.grading.results import Result

_COMMONEST = 5


@dataclass(frozen=True)
class StepRate:
    step: int
    title: str
    passed: int
    graded: int

    @property
    def percent(self) -> int:
        """Rounded down, so that 100 means everybody."""
        return 100 * self.passed // self.graded


@dataclass(frozen=True)
class Mistake:
    step: int
    property: str
    hint: str
    count: int


@dataclass(frozen=True)
class LabSummary:
    """One lab. The figures leave out results that have no score."""

    lab: str
    results: Sequence[Result]
    scores: str
    steps: Sequence[StepRate]
    mistakes: Sequence[Mistake]


def summarise(results: Sequence[Result]) -> list[LabSummary]:
    by_lab: defaultdict[str, list[Result]] = defaultdict(list)
    for result in results:
        if result.lab is not None:
            by_lab[result.lab].append(result)
    return [_summarise(lab, group) for lab, group in by_lab.items()]


def _summarise(lab: str, results: list[Result]) -> LabSummary:
    scored = [result for result in results if result.score is not None]
    scores = [result.score or 0 for result in scored]
    figures = f"{sum(result.passed for result in scored):,} of {len(results):,} pass every step"
    if scores:
        figures += f", mean {fmean(scores):.1f}, median {median(scores):g}"
    steps = [step for result in scored for step in result.steps]
    graded = Counter(step.step for step in steps)
    passed = Counter(step.step for step in steps if step.status == "passed")
    titles = {step.step: step.title for step in steps}
    rates = [StepRate(step, titles[step], passed[step], graded[step]) for step in sorted(titles)]
    return LabSummary(lab, results, figures, rates, _mistakes(scored))


def _mistakes(results: list[Result]) -> list[Mistake]:
    """Each submission's first failure only: later ones often just follow from it."""
    hints: defaultdict[tuple[int, str, str], list[str]] = defaultdict(list)
    for result in results:
        step = next((step for step in result.steps if step.failures), None)
        if step is not None:
            failure = step.failures[0]
            hints[step.step, failure.property, failure.hint].append(failure.hint or failure.message)
    ranked = sorted(hints, key=lambda key: (-len(hints[key]), key))
    return [
        Mistake(key[0], key[1], min(hints[key]), len(hints[key])) for key in ranked[:_COMMONEST]
    ]
