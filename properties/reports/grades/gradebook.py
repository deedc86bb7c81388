"""What the gradebooks' formats share: each learner's results, and the id that a platform knows."""

from collections import defaultdict
from collections.abc import Iterable

from properties.errors import UsageError
from properties.grading.results import Report, Result


def by_learner(results: Iterable[Result], platform: str | None = None) -> list[list[Result]]:
    """A learner is their own folder, or their id on `platform`, which may span several exports."""
    groups: defaultdict[tuple[str | None, str], list[Result]] = defaultdict(list)
    for result in results:
        id = _id_on(platform, result)
        groups[id, id or result.home].append(result)
    return list(groups.values())


def rows(report: Report, platform: str) -> list[tuple[str | None, list[Result]]]:
    """Each learner's id, and their results."""
    found = [(_id_on(platform, own[0]), own) for own in by_learner(report.results, platform)]
    for id, own in found:
        if id and len({each.lab for each in own}) < len(own):
            twice = " and ".join(each.submission for each in own)
            raise UsageError(f"Nothing is written for {platform}: {twice} are one learner's.")
    return found


def is_whole(own: list[Result], report: Report) -> bool:
    """Whether a learner has all their marks. A run that was cut short may lack one."""
    partial = report.interrupted and len({result.lab for result in report.results}) > 1
    return not partial and all(result.score is not None for result in own)


def name_of(result: Result) -> str:
    return (result.learner and result.learner.name) or result.home


def _id_on(platform: str | None, result: Result) -> str | None:
    """An id from anywhere else could be somebody else's."""
    learner = result.learner
    return learner.id if learner and learner.platform == platform and learner.name else None
