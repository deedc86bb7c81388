"""Put turns that passed alone together into threads."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage

from properties.audit.core.case import INPUT, Case, input_of
from properties.audit.core.events import Answer, ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.core.sequels import followed_by
from properties.audit.generate.conversation import (
    messages_in,
)
from properties.audit.generate.input_space import Start
from properties.audit.generate.marking import marked_starts
from properties.audit.laws.acts import effects_of
from properties.audit.search.trimming import Size, padding
from properties.compat.langgraph.trace import FIRST_TURN
from properties.sameness import snapshot

MOST_TURNS = 40

_TURNS_PAST_A_CUT = 4
_KINDS_OF_ACTS = 4
_CALLS_IN_A_THREAD = 700


class Threads:
    """`pool` has first turns that finished, the smallest first."""

    def __init__(self, pool: Sequence[History], words: Collection[str]) -> None:
        self._pool, self._graph, self._words = pool, pool[0].graph, words
        self._chance = random.Random(pool[0].options.seed)
        self._most = pool[0].options.turns or MOST_TURNS

    def short(self, count: int) -> Iterator[Case]:
        """Turns on different paths, and one that comes three times, in which a count adds up."""
        paths = {frozenset(c.course for c in h.trace.calls): h for h in self._pool[::-1]}.values()
        longest = max(self._pool, key=lambda each: min(len(each.trace.calls), 12))
        pairs = [(first, second) for first in paths for second in paths]
        self._chance.shuffle(pairs)
        pairs.sort(key=lambda pair: pair[0] is pair[1])
        yield self._joined((longest,) * 3)
        for number, turns in enumerate(pairs[:count]):
            yield self._joined(turns) if number else self._marked(self._joined(turns))
        yield from self._after_acts()

    def _after_acts(self) -> Iterator[Case]:
        """A turn that acts or asks is followed by itself, by its like, and by one that does not."""
        kinds: dict[tuple[frozenset[object], bool], list[History]] = defaultdict(list)
        for turn in self._pool:
            acts = frozenset((act.name, act.location) for act in effects_of(turn))
            kinds[acts, bool(turn.of(Answer))].append(turn)
        idle = [turns[-1 if asks else 0] for (acts, asks), turns in kinds.items() if not acts]
        busy = [turns for kind, turns in kinds.items() if kind != (frozenset(), False)]
        for first, *alike in busy[:_KINDS_OF_ACTS]:
            for second in dict.fromkeys([first, *alike[-1:], *idle]):
                yield self._joined((first, second))

    def long(self, size: Size) -> Case:
        """A thread that goes on for a while past that size."""
        count = self._pool[0].options.turns or size.turns + _TURNS_PAST_A_CUT
        case = self._joined(self._drawn(count))
        turns = case.turns if size.letters else ()
        return case.with_values(
            {input_of(turn): self._padded(case.start_of(turn), size.letters) for turn in turns}
        )

    def _drawn(self, count: int) -> list[History]:
        """A cut can part a call from its result only where tools were called."""
        weights = [1 + 3 * bool(each.of(ToolCall) and each.of(ModelCall)) for each in self._pool]
        turns, calls = list[History](), 0
        while len(turns) < count and (calls < _CALLS_IN_A_THREAD or len(turns) < 3):
            turns += self._chance.choices(self._pool, weights)
            calls += len(turns[-1].trace.calls)
        return turns

    def _joined(self, turns: Sequence[History]) -> Case:
        case = replace(turns[0].case, real=False)
        for turn in turns[1 : self._most]:
            case = followed_by(case, turn, FIRST_TURN)
        return case

    def _marked(self, case: Case) -> Case:
        """What the first turn says can then be told from all else."""
        start = next(marked_starts(self._graph, case.start, self._words), None)
        return case.with_values({INPUT: start}) if start else case

    def _padded(self, start: Start, length: int) -> Start:
        start = replace(start, input=snapshot(start.input))
        for message in (messages_in(self._graph, start.input) or [])[-1:]:
            parts: Any = vars(message) if isinstance(message, BaseMessage) else message
            if isinstance(parts, dict) and isinstance(parts.get("content"), str):
                parts["content"] += padding(length)
        return start


def was_trimmed(history: History) -> bool:
    """Whether a model was ever sent fewer messages than the thread has had."""
    longest = [
        max((len(call.request.messages) for call in turn.of(ModelCall)), default=0)
        for turn in history.turns
    ]
    grew = max(longest) > 3
    return grew and any(0 < size < 2 * number for number, size in enumerate(longest))
