"""Which cases a search runs: real inputs, then drawn ones in turn with steered ones."""

import contextlib
import itertools
from collections import deque
from collections.abc import Iterator

from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable

from properties.audit.core.case import INPUT, Case
from properties.audit.core.options import Options
from properties.audit.generate.input_space import InputSpace, Start
from properties.audit.generate.json_form import fingerprint, input_from_json
from properties.audit.generate.steering import SteeredCase, Steering
from properties.compat.hypothesis import Sample, Sampled, sample
from properties.compat.langgraph.shape import Shape
from properties.drawing import derive_seed, draw
from properties.errors import UsageError
from properties.isolation import heartbeat


class CaseSupply:
    def __init__(self, graph: Shape, space: InputSpace, options: Options, count: int) -> None:
        self.steering, self.draws = Steering(space), 0
        self._graph, self._space, self._options, self._count = graph, space, options, count
        self._turns = itertools.count()
        self._earlier: list[Case] = []
        self._tried: set[str] = set()
        self._pending: Iterator[Sample] = iter(())
        self._latest: SteeredCase | None = None
        self._ahead = deque[tuple[Case, SteeredCase | None]]()

    def real(self) -> list[Case]:
        """All are read before any runs, so that a bad one is refused at once."""
        if not self._options.inputs:
            return []
        context = sample(self._space.around(st.none())).value.context
        for number, value in enumerate(self._options.inputs, start=1):
            heartbeat.restart_clock()
            start = Start(input_from_json(self._graph, value, f"Input {number}"), context)
            self._earlier.append(Case({INPUT: Sample(start)}, real=True))
            self._tried.add(fingerprint(vars(start)))
        return list(self._earlier)

    def redraw(self) -> None:
        """Draw the inputs, at the start and whenever more is known about which to pass."""
        if self._latest:  # it may be the only way to its branch, and has not had a fair try
            self.steering.put_back(self._latest)
        for case, steered in self._ahead:
            self._tried.discard(fingerprint(vars(case.start)))
            if steered:
                self.steering.put_back(steered)
        self._ahead.clear()
        self.draws += 1
        own, seed = self._options.strategy, derive_seed(self._options.seed, "input")
        strategy = self._space.strategy() if own is None else self._space.around(own)
        count = max(self._count + len(self._options.inputs) - len(self._earlier), self._count // 4)
        try:
            # Half as many again, since some draws repeat.
            drawn = draw(Sampled(strategy), seed, count + count // 2 + 2)
        except Unsatisfiable:
            raise UsageError(
                "No generated input met the constraints of the input schema. Supply real ones "
                "with --inputs."
            ) from None
        self._pending = iter({fingerprint(vars(each.value)): each for each in drawn}.values())

    def next_new(self) -> Case | None:
        if not (self._ahead or self.look_ahead(1)):
            self._latest = None
            return None
        case, self._latest = self._ahead.popleft()
        self._earlier.append(case)
        return case

    def look_ahead(self, count: int) -> list[Case]:
        """Settle which new cases come next, unless the inputs are redrawn before."""
        while len(self._ahead) < count:
            turn = next(self._turns)
            if turn % 2 and turn > 2:
                made = self._steered(turn) or self._drawn(turn)
            else:
                made = self._drawn(turn) or self._steered(turn)
            if not made:
                break
            self._ahead.append(made)
            self._tried.add(fingerprint(vars(made[0].start)))
        return [case for case, _ in self._ahead]

    @property
    def has_looked_ahead(self) -> bool:
        return bool(self._ahead)

    def next_again(self, earlier: Case | None = None) -> Case:
        """An earlier input, with all else drawn afresh."""
        turn = next(self._turns)
        earlier = earlier or self._earlier[turn % len(self._earlier)]
        return Case({INPUT: earlier.decisions[INPUT]}, self._seed(turn), earlier.real)

    def _drawn(self, turn: int) -> tuple[Case, None] | None:
        start = next(self._pending, None)
        return (Case({INPUT: start}, self._seed(turn)), None) if start else None

    def _steered(self, turn: int) -> tuple[Case, SteeredCase] | None:
        while self.steering and self._options.strategy is None:
            steered = self.steering.pop()
            base = steered.base.decisions[INPUT]
            with contextlib.suppress(Unsatisfiable, UsageError):
                start = sample(self._space.variation(base, steered.forced), choices=base.choices)
                if fingerprint(vars(start.value)) not in self._tried:
                    # The replies that led to the branch are kept for the likeliest tries.
                    kept = steered.base.decisions if steered.rank == 0 else {}
                    return Case({**kept, INPUT: start}, self._seed(turn)), steered
        return None

    def _seed(self, turn: int) -> int | None:
        """The first case is the simplest of all."""
        return derive_seed(self._options.seed, f"case {turn}") if turn else None
