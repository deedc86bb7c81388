"""Choose the examples of an audit, and shrink one that shows a violation."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable

from properties.audit import stand_ins
from properties.audit.core.history import Example
from properties.audit.core.options import Options
from properties.audit.generate.input_space import Space, Start
from properties.audit.generate.json_form import from_json
from properties.audit.generate.steering import Leads
from properties.compat.langgraph.shape import Shape
from properties.drawing import derive_seed, draw, shrink
from properties.errors import UsageError
from properties.safe_values import safe_repr

_CHOICES = st.lists(st.integers(0, 9), max_size=4).map(tuple)
_SHRINK_BUDGET = 120
_KEY_TRIES = 6
_SCRIPT_TRIES = 24


@dataclass(frozen=True)
class _Source:
    """A strategy and what was drawn from it, so that Hypothesis can get back to each value."""

    strategy: st.SearchStrategy[Any]
    seed: int
    count: int
    values: list[Any]

    @classmethod
    def drawn(cls, strategy: st.SearchStrategy[Any], seed: int, count: int) -> "_Source":
        return cls(strategy, seed, count, draw(strategy, seed, count))

    def shrunk(self, value: Any, fails: Callable[[Any], bool]) -> Any:
        wanted, found = safe_repr(value), False

        def judge(candidate: Any) -> bool:
            nonlocal found
            if safe_repr(candidate) == wanted:
                found = True
                return True
            return found and fails(candidate)

        smallest = shrink(self.strategy, judge, self.seed, self.count, _SHRINK_BUDGET)
        return value if smallest is None else smallest


class Examples:
    """Real inputs first, then drawn ones in turn with those steered toward a branch."""

    def __init__(self, shape: Shape, space: Space, options: Options, count: int) -> None:
        self.leads = Leads(space)
        self.stand_ins_used = False
        self._space = space
        self._options = options
        self._count = count
        self._origins: dict[str, _Source] = {}
        self._sources: dict[str, _Source] = {}
        self._turns = itertools.count()
        self._serials = itertools.count(1)
        self.real = [
            Example(draw(space.around(st.just(from_json(shape, value, n))), 0, 1)[0], real=True)
            for n, value in enumerate(options.inputs, start=1)
        ]
        self._simplest: Start | None = None
        self._seen = list(self.real)
        self._pending: Iterator[Start] = iter(())

    def redraw(self) -> None:
        """Draw the inputs, at the start and whenever more is known about which to pass."""
        own, space = self._options.strategy, self._space
        try:
            source = self._source("input", space.strategy() if own is None else space.around(own))
        except Unsatisfiable:
            raise UsageError(
                "No generated input met the constraints of the input schema. Supply real ones "
                "with --inputs."
            ) from None
        self._simplest = source.values[0]
        self._origins |= dict.fromkeys(map(safe_repr, source.values), source)
        self._pending = iter({safe_repr(start): start for start in source.values}.values())

    def next_new(self) -> Example | None:
        turn = next(self._turns)
        ways = (
            [self._steered, self._drawn] if turn % 2 and turn > 2 else [self._drawn, self._steered]
        )
        example = ways[0](turn) or ways[1](turn)
        self._seen += [example] if example else []
        return example

    def next_again(self) -> Example:
        """An earlier input, with other replies and answers."""
        turn = next(self._turns)
        return self._scripted(self._seen[turn % len(self._seen)], turn)

    def shrunk(self, example: Example, fails: Callable[[Example], bool]) -> Example:
        """Each part of the example in turn. A real input stays as it is."""
        if example.script and self._simplest and not example.real:
            # Replies can depend on the prompt, so the simplest input may need another script.
            scripts = [example.script, *self._sources["script"].values[:_SCRIPT_TRIES]]
            plainer = (replace(example, start=self._simplest, script=each) for each in scripts)
            example = next(filter(fails, plainer), example)
        for part in ("choices", "script"):
            if getattr(example, part):
                example = self._shrink_part(example, part, fails)
        if example.real or example.start is self._simplest:
            return example
        if origin := self._origins.get(safe_repr(example.start)):
            start = origin.shrunk(example.start, lambda start: fails(replace(example, start=start)))
            return replace(example, start=start)
        return self._shrink_keys(example, fails)

    def _shrink_part(
        self, example: Example, part: str, fails: Callable[[Example], bool]
    ) -> Example:
        def changed(value: Any) -> Example:
            return replace(example, **{part: value})

        if fails(changed(())):
            return changed(())
        return changed(
            self._sources[part].shrunk(getattr(example, part), lambda v: fails(changed(v)))
        )

    def _shrink_keys(self, example: Example, fails: Callable[[Example], bool]) -> Example:
        """A steered input comes from no one strategy, so each key is tried apart."""
        for key in example.start.input if isinstance(example.start.input, dict) else ():
            if key in self._space.fields:

                def fails_from(start: Start, base: Example = example) -> bool:
                    smaller = len(safe_repr(start)) < len(safe_repr(base.start))
                    return smaller and fails(replace(base, start=start))

                with contextlib.suppress(Unsatisfiable):
                    strategy = self._space.redraw(example.start, key)
                    start = shrink(strategy, fails_from, 0, _KEY_TRIES, _SHRINK_BUDGET // 4)
                    example = replace(example, start=start or example.start)
        return example

    def _drawn(self, turn: int) -> Example | None:
        start = next(self._pending, None)
        return self._scripted(Example(start), turn) if start else None

    def _steered(self, turn: int) -> Example | None:
        while self.leads and self._options.strategy is None:
            lead = self.leads.pop()
            with contextlib.suppress(Unsatisfiable, UsageError):
                [start] = draw(self._space.variation(lead.base.start, lead.pins), 0, 1)
                if all(safe_repr(start) != safe_repr(each.start) for each in self._seen):
                    example = replace(lead.base, start=start, real=False)
                    # The replies that led to the branch are kept for the likeliest tries.
                    keep = lead.base.script and lead.rank == 0
                    return example if keep else self._scripted(example, turn)
        return None

    def _scripted(self, example: Example, turn: int) -> Example:
        if not self.stand_ins_used:
            return replace(example, luck=turn)
        for part, strategy in (("script", stand_ins.scripts()), ("choices", _CHOICES)):
            if part not in self._sources:
                self._sources[part] = self._source(part, strategy)
        script, choices = (self._sources[part].values for part in ("script", "choices"))
        serial = next(self._serials)
        return replace(
            example,
            script=script[serial % len(script)],
            choices=choices[serial % len(choices)],
            luck=turn,
        )

    def _source(self, name: str, strategy: st.SearchStrategy[Any]) -> _Source:
        count = self._count + self._count // 2 + 2  # some draws repeat
        return _Source.drawn(strategy, derive_seed(self._options.seed, name), count)
