"""How far a search has come with the changed lines of one version."""

from properties.audit.core.history import History
from properties.audit.core.observations import Probe
from properties.audit.diff.listing import Listing
from properties.audit.search import wishes

_PATIENCE = 15
_MOST_GOALS = 100
_OUTCOMES = {"<": (-1, 0, 1), "parses": (1,)}


class Aims:
    """Each of the `lines` is to run, and each condition on them to go every way."""

    def __init__(self, lines: set[int], listing: Listing) -> None:
        self._lines, self._listing = lines, listing
        self._unrun = set(lines)
        self._wanted: set[tuple[Probe, int]] = set()
        self._met: set[tuple[Probe, int]] = set()
        self._goals: set[wishes.Goal] = set()
        self._stale = 0

    def note(self, history: History) -> bool:
        """Returns whether the turn showed something new on one of the lines."""
        before = self._counts()
        self._unrun.difference_update(self._listing.indexes(history.statements))
        for condition in history.conditions:
            if self._lines.isdisjoint(self._listing.indexes([condition.probe])):
                continue
            outcomes = _OUTCOMES.get(condition.operator, (0, 1))
            self._wanted.update((condition.probe, outcome) for outcome in outcomes)
            self._met.add((condition.probe, condition.outcome))
            if len(self._goals) < _MOST_GOALS:  # each word or row with which it holds
                self._goals.update(wishes.goals_met(condition))
        is_new = self._counts() != before
        self._stale = 0 if is_new else self._stale + 1
        return is_new

    def are_met(self) -> bool:
        return not self._unrun and self._wanted <= self._met and self._stale > _PATIENCE

    def _counts(self) -> tuple[int, ...]:
        return len(self._unrun), len(self._met), len(self._goals)
