"""What the gradebooks' formats share: each learner's results, and the id that a platform knows."""

from collections import defaultdict
from collections.abc import Iterable

from properties.errors import UsageError
from properties.grading.results import Report, Result


def by_learner(results: Iterable[Result]) -> list[list[Result]]:
    groups: defaultdict[str, list[Result]] = defaultdict(list)
    for result in results:
        groups[result.home or result.submission].append(result)
    return list(groups.values())


def rows(report: Report, platform: str) -> list[tuple[str | None, list[Result]]]:
    """Each learner's id, and their results. An id from anywhere else could be somebody else's."""

    def known_id(result: Result) -> str | None:
        learner = result.learner
        return learner.id if learner and learner.platform == platform and learner.name else None

    groups: defaultdict[tuple[str | None, str], list[Result]] = defaultdict(list)
    for result in report.results:
        id = known_id(result)
        groups[id, id or result.home or result.submission].append(result)
    for (id, _), own in groups.items():
        if id and len({each.lab for each in own}) < len(own):
            twice = " and ".join(each.submission for each in own)
            raise UsageError(f"Nothing is written for {platform}: {twice} are one learner's.")
    return [(id, own) for (id, _), own in groups.items()]


def name_of(result: Result) -> str:
    return (result.learner and result.learner.name) or result.home or result.submission
