"""Hold a reducer to the algebra that its author claims for it."""

import itertools
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from hypothesis import strategies as st

from properties.audit import syntax
from properties.audit.core.options import DEFAULT_TIMEOUT
from properties.drawing import derive_seed, draw, shrink
from properties.errors import UsageError
from properties.isolation.guard import Guard
from properties.reducers import algebra
from properties.reports import views
from properties.safe_values import safe_repr
from properties.sameness import same

_NOT_CLAIMED: Any = object()
_SHRINK_BUDGET = 1_000
_MAX_COMBINATIONS = 2_000


@dataclass(frozen=True)
class _Claim:
    """`test` takes `arity` values."""

    name: str
    arity: int
    test: Callable[..., algebra.Breach | None]


def assert_reducer(
    reducer: algebra.Reducer,
    values: st.SearchStrategy[Any] | Iterable[Any],
    *,
    identity: Any = _NOT_CLAIMED,
    associative: bool = False,
    commutative: bool = False,
    idempotent: bool = False,
    bounded: int | None = None,
    pure: bool = True,
    seed: int | None = None,
    examples: int = 200,
    timeout: float = DEFAULT_TIMEOUT,
) -> None:
    """Raise an AssertionError, with the smallest values that show it, if a claim does not hold.

    `values` is a Hypothesis strategy or a list. `bounded` is the most items that the result holds.
    """
    __tracebackhide__ = True
    listed = None if isinstance(values, st.SearchStrategy) else list(values)
    if listed == [] or examples < 1:
        raise UsageError("assert_reducer needs at least one value and one example.")
    strategy = values if isinstance(values, st.SearchStrategy) else st.sampled_from(listed or ())
    seed = secrets.randbelow(1_000_000) if seed is None else seed

    def law(function: Callable[..., Any], *first: Any) -> Callable[..., algebra.Breach | None]:
        return lambda *drawn: function(reducer, *first, *drawn, same=same)

    def within_bound(start: Any, *writes: Any) -> algebra.Breach | None:
        return algebra.bounded(reducer, bounded or 0, start, writes * ((bounded or 0) // 50 + 1))

    wanted = [
        (pure, _Claim("pure", 2, law(algebra.pure))),
        (identity is not _NOT_CLAIMED, _Claim("identity", 1, law(algebra.identity, identity))),
        (associative, _Claim("associative", 3, law(algebra.associative))),
        (commutative, _Claim("commutative", 2, law(algebra.commutative))),
        (idempotent, _Claim("idempotent", 2, law(algebra.idempotent))),
        (bounded is not None, _Claim("bounded", min(bounded or 0, 50) + 2, within_bound)),
    ]
    judge = _Judge(reducer, Guard(timeout), seed, examples)
    hang = judge.guard.run(lambda: judge.test([c for on, c in wanted if on], strategy, listed))
    if hang:
        judge.record(*judge.current, f"The reducer {hang.what}.")
    if judge.lines:
        raise AssertionError(views.plain(judge.lines[1:]))


class _Judge:
    def __init__(self, reducer: algebra.Reducer, guard: Guard, seed: int, examples: int) -> None:
        self.guard = guard
        self.lines: list[views.Line] = []
        self.current: tuple[str, Sequence[Any]] = ("pure", ())
        self._reducer = reducer
        self._seed = seed
        self._examples = examples

    def test(
        self, claims: list[_Claim], values: st.SearchStrategy[Any], listed: list[Any] | None
    ) -> None:
        for claim in claims:
            tuples, seed = st.tuples(*[values] * claim.arity), derive_seed(self._seed, claim.name)

            def fails(drawn: Sequence[Any], claim: _Claim = claim) -> bool:
                return bool(self._problem(claim, drawn))

            failing: Sequence[Any] | None = None
            if listed and len(listed) ** claim.arity <= _MAX_COMBINATIONS:
                failing = next(filter(fails, itertools.product(listed, repeat=claim.arity)), None)
            elif any(map(fails, draw(tuples, seed, self._examples))):
                failing = shrink(tuples, fails, seed, self._examples, _SHRINK_BUDGET)
            if failing:
                self.record(claim.name, failing, self._problem(claim, failing))

    def record(self, claim: str, values: Sequence[Any], problem: str) -> None:
        law = "reducer-pure" if claim == "pure" else f"algebra ({claim})"
        named = ", ".join(f"{n} = {safe_repr(v)}" for n, v in zip("abc", values, strict=False))
        self.lines += [
            views.line(),
            views.line(f"fault {law}  {syntax.defined_at(self._reducer)}"),
            *views.block("what", problem),
            *views.block("input", named if len(values) <= 3 else safe_repr(list(values))),
            *views.block("reproduce", f"the same call, with seed={self._seed}"),
        ]

    def _problem(self, claim: _Claim, values: Sequence[Any]) -> str:
        self.current = (claim.name, values)
        self.guard.pulse()
        try:
            breach = claim.test(*values)
        except Exception as error:
            return f"The reducer raised {safe_repr(error)}."
        finally:
            self.guard.rest()
        if breach is None:
            return ""
        expected, actual = safe_repr(breach.expected), safe_repr(breach.actual)
        return f"It does not hold that {breach.equation}: expected {expected}, not {actual}."
