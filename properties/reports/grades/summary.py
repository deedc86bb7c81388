"""What a class did, in figures: the text and the HTML report both show these."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

from properties.grading.results import Failure, Result
from properties.reports.grades import fold

_COMMONEST = 10
_MOST_NAMED = 5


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
    """Submissions whose code does the same wrong thing. `example` is the failure of the first."""

    step: int
    example: Failure
    submissions: Sequence[str]

    @property
    def count(self) -> int:
        return len(self.submissions)

    @property
    def problem(self) -> str:
        return fold.text(self.example.message)

    @property
    def who(self) -> str:
        return some_of(self.submissions)

    @property
    def input(self) -> str:
        return "" if self.example.input in (None, {}) else fold.value(self.example.input)


@dataclass(frozen=True)
class LabSummary:
    """One lab. The figures leave out results that have no score."""

    lab: str
    results: Sequence[Result]
    scores: str
    steps: Sequence[StepRate]
    mistakes: Sequence[Mistake]
    alike: Sequence[Sequence[str]]
    """Groups of submissions whose code is the same but for names and comments."""


def some_of(submissions: Sequence[str]) -> str:
    named, left = ", ".join(submissions[:_MOST_NAMED]), len(submissions) - _MOST_NAMED
    return f"{named} and {left:,} more" if left > 0 else named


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
    return LabSummary(lab, results, figures, rates, _mistakes(scored), _alike(results))


def _alike(results: list[Result]) -> list[list[str]]:
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for result in results:
        if result.fingerprint:
            groups[result.fingerprint].append(result.submission)
    return sorted((group for group in groups.values() if len(group) > 1), key=len, reverse=True)


def _mistakes(results: list[Result]) -> list[Mistake]:
    """Each submission's first failure only: later ones often just follow from it."""
    groups: defaultdict[tuple[int, str, str], list[tuple[str, Failure]]] = defaultdict(list)
    for result in results:
        step = next((step for step in result.steps if step.failures), None)
        if step is not None:
            failure = step.failures[0]
            key = step.step, failure.property, failure.behaviour or failure.message
            groups[key].append((result.submission, failure))
    ranked = sorted(groups, key=lambda key: (-len(groups[key]), key))
    return [
        Mistake(key[0], groups[key][0][1], [submission for submission, _ in groups[key]])
        for key in ranked[:_COMMONEST]
    ]
