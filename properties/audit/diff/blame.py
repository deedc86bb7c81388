"""Trace each difference back to the changed line at which the two runs part."""

from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from itertools import groupby

from properties.audit.diff.behaviour import Step
from properties.audit.diff.changes import Change, Changes, Side
from properties.audit.diff.differences import Difference
from properties.sequences import shared_start


class Blame:
    """Follows the new run step by step, beside the old one.

    A step that does something else is the cause itself, unless it read a value that already
    differed, or was reached by a route that differed.
    """

    def __init__(
        self,
        changes: Changes,
        old: Sequence[Step],
        new: Sequence[Step],
        differences: Sequence[Difference],
        kept_nodes: Set[str],
    ) -> None:
        self._changes, self._old, self._new = changes, old, new
        self._names = _renamed(old, new, kept_nodes)
        self._twins = _twins(old, new, self._names)
        self._causes: dict[int, Change] = {}
        self._of_key: dict[str, Change] = {}
        self._of_route: Change | None = None
        self._on_the_way = defaultdict[Change | None, list[Change]](list)
        # A result is the work of all who wrote to it, so its last writer may have done no wrong.
        acts = [difference for difference in differences if difference.topic.key is None]
        new_steps = {fact.step for difference in acts for fact in difference.new}
        old_steps = {fact.step for difference in acts for fact in difference.old}
        for number, step in enumerate(new):
            twin = self._twins.get(number)
            has_acted = number in new_steps or (twin is not None and twin in old_steps)
            self._follow(number, step, None if twin is None else old[twin], has_acted=has_acted)

    def cause(self, difference: Difference) -> Change | None:
        """None if no line of the source has changed that could explain it."""
        if (key := difference.topic.key) in self._of_key:
            return self._of_key[key]
        if (number := self._step_number(difference)) in self._causes:
            return self._causes[number]
        return self._of_route or next(iter(self._causes.values()), None) or self._any_change()

    def is_unexplained(self, difference: Difference) -> bool:
        """Whether its step ran no changed line, and read nothing that a change had touched.

        A change in how the graph is built may have handed the step anything, so there is none.
        """
        if self._changes.old.is_built_otherwise() or self._changes.new.is_built_otherwise():
            return False
        number = self._step_number(difference)
        return number is not None and number not in self._causes

    def beside(
        self, cause: Change | None, differences: Sequence[Difference], ran: Set[int]
    ) -> list[Change]:
        """The other changes that may have a part in the differences that are laid to a cause.

        `ran` has the lines of the new run. Those of a reducer are in none of its steps.
        """
        keys = {difference.topic.key for difference in differences}
        unlike = self._nodes_that_ran_unlike()
        suspects = self._changes.new.suspects
        between_steps = (ran & suspects.keys()) - {n for step in self._new for n in step.lines}
        in_reducers = [suspects[line] for line in sorted(between_steps)]
        in_wiring = [
            change
            for change in self._changes.all
            for line in change.lines
            if not line.is_graph_code
            and (line.kind == "data" or keys & line.binds or unlike & line.names)
        ]
        found = dict.fromkeys([*self._on_the_way[cause], *in_reducers, *in_wiring])
        return [change for change in found if change is not cause]

    def step(self, difference: Difference) -> Step | None:
        """The step of the new run in which a difference shows."""
        number = self._step_number(difference)
        return None if number is None else self._new[number]

    def _step_number(self, difference: Difference) -> int | None:
        new_of = {old: new for new, old in self._twins.items()}
        numbers = [fact.step for fact in difference.new[:1]]
        numbers += [new_of.get(fact.step) for fact in difference.old[:1] if fact.step is not None]
        return next((number for number in numbers if number is not None), None)

    def _follow(self, number: int, step: Step, twin: Step | None, *, has_acted: bool) -> None:
        was_read, was_written = (twin.read, twin.written) if twin else ({}, {})
        keys = [
            k for k in {**step.written, **was_written} if step.written.get(k) != was_written.get(k)
        ]
        went = twin and tuple(self._names.get(name, name) for name in twin.destinations)
        if not (keys or has_acted or went != step.destinations):
            return
        unlike = [
            key for key in {**step.read, **was_read} if step.read.get(key) != was_read.get(key)
        ]
        inherited = next((self._of_key[key] for key in unlike if key in self._of_key), None)
        if twin is None:
            inherited = self._of_route or inherited
        if cause := inherited or self._parting(step, twin, keys):
            self._causes[number] = cause
            self._on_the_way[cause] += self._suspects(step, twin)
            self._of_key.update(dict.fromkeys(keys, cause))
            if twin and went != step.destinations:
                self._of_route = self._of_route or cause

    def _suspects(self, step: Step, twin: Step | None) -> list[Change]:
        """The changes that either step ran."""
        sides = (self._changes.new, step.lines), (self._changes.old, twin.lines if twin else ())
        return [side.suspects[n] for side, lines in sides for n in lines if n in side.suspects]

    def _parting(self, step: Step, twin: Step | None, keys: Sequence[str]) -> Change | None:
        """The last change before the two steps take different ways, or else one that both ran."""
        new_side, suspects = self._changes.new, self._suspects(step, twin)
        new_way = _way(new_side, step.lines)
        old_way = _way(self._changes.old, twin.lines if twin else ())
        if twin and new_way != old_way:
            fork = shared_start(new_way, old_way)
            for mark in (*new_way[fork : fork + 1], *old_way[fork : fork + 1]):
                if isinstance(mark, Change) and len(mark.old) != len(mark.new):
                    return mark
            for mark in reversed(new_way[:fork]):
                if cause := mark if isinstance(mark, Change) else new_side.suspects.get(mark):
                    return cause
        naming = [c for c in suspects if any(key in line.names for key in keys for line in c.lines)]
        return next(iter(naming + suspects), None)

    def _nodes_that_ran_unlike(self) -> set[str]:
        old_nodes = [self._names.get(step.node, step.node) for step in self._old]
        counts = Counter(step.node for step in self._new)
        counts.subtract(old_nodes)
        return {node for node, count in counts.items() if count}

    def _any_change(self) -> Change | None:
        """One in the code that builds the graph, best one that names a node that ran unlike."""
        unlike = self._nodes_that_ran_unlike()

        def likelihood(change: Change) -> tuple[bool, ...]:
            return (
                any(not line.is_graph_code for line in change.lines),
                any(unlike & line.names for line in change.lines),
                any(line.kind != "definition" for line in change.lines),
            )

        ran = {self._changes.new.suspects.get(n) for step in self._new for n in step.lines}
        possible = [c for c in self._changes.all if c in ran or not c.lines[0].is_graph_code]
        return max(possible, key=likelihood, default=None)


def _way(side: Side, lines: Sequence[int]) -> list[Change | int]:
    return [mark for mark, _ in groupby(side.marks[line] for line in lines)]


def _renamed(old: Sequence[Step], new: Sequence[Step], kept: Set[str]) -> dict[str, str]:
    """The new name of each node that is not `kept`, going by the order in which they ran."""
    old_nodes, new_nodes = (dict.fromkeys(step.node for step in steps) for steps in (old, new))
    gone = [node for node in old_nodes if node not in kept]
    return dict(zip(gone, [node for node in new_nodes if node not in kept], strict=False))


def _twins(old: Sequence[Step], new: Sequence[Step], names: dict[str, str]) -> dict[int, int]:
    """For each step of the new run, the step of the old run that does its work."""
    waiting: dict[object, list[int]] = {}
    for number, step in enumerate(old):
        name = names.get(step.node, step.node)
        waiting.setdefault((step.turn, name, step.is_router), []).append(number)
    twins = {}
    for number, step in enumerate(new):
        if candidates := waiting.get((step.turn, step.node, step.is_router)):
            twins[number] = candidates.pop(0)
    return twins
