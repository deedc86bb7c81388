"""A run's updates, folded outside the graph, give each of its values events."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from properties.reducers.algebra import Copy, Reducer, Same, merge

State = Mapping[str, Any]


@dataclass(frozen=True)
class StreamedStep:
    """The updates of one superstep, in the order they are applied, and the state after it."""

    updates: Sequence[State]
    values: State


@dataclass(frozen=True)
class Divergence:
    """The first place where the fold and the graph disagree. `superstep` counts from 1."""

    superstep: int
    key: str
    folded: Any
    streamed: Any


def apply_updates(
    state: State, updates: Iterable[State], reducers: Mapping[str, Reducer], copy: Copy = deepcopy
) -> State:
    """A key with a reducer and a value is merged; any other is overwritten."""
    state = dict(state)
    for update in updates:
        for key, value in update.items():
            merges = key in reducers and key in state
            state[key] = merge(reducers[key], state[key], value, copy=copy) if merges else value
    return state


def find_divergence(
    start: State,
    supersteps: Iterable[StreamedStep],
    reducers: Mapping[str, Reducer],
    *,
    same: Same = operator.eq,
    copy: Copy = deepcopy,
) -> Divergence | None:
    """Fold each superstep's updates, from `start` on, and compare with its values event."""
    state = start
    for number, superstep in enumerate(supersteps, start=1):
        state = apply_updates(state, superstep.updates, reducers, copy)
        for key in {**state, **superstep.values}:
            folded, streamed = state.get(key), superstep.values.get(key)
            if not same(folded, streamed):
                return Divergence(number, key, folded, streamed)
    return None
