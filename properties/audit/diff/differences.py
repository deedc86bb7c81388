"""Compare two behaviours, leaving out what a version does not repeat."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from properties.audit.diff.behaviour import (
    COST,
    ENDING,
    ENDLESS,
    MODEL_CALLS,
    OUTCOME,
    Behaviour,
    Fact,
    Topic,
)
from properties.audit.diff.listing import words_in
from properties.audit.diff.patterns import ANYTHING, Noise, common, fits, in_no_order, shown

_DIGEST = re.compile(r"[0-9a-f]{32,}")


@dataclass(frozen=True)
class Difference:
    """A fact that only the `old` version has, one that only the `new` has, or one of each."""

    topic: Topic
    old: list[Fact]
    new: list[Fact]


class Runs:
    """One version's runs of a case. Its `patterns` are the first run's values, less what varied.

    It `is_erratic` if more has varied than ids and times.
    """

    def __init__(self, first: Behaviour, noise: Noise) -> None:
        self.first = first
        self.varying: set[Topic] = set()
        self.is_erratic = False
        self._noise = noise
        self.patterns: dict[Topic, Any] = {
            topic: noise.without(topic._replace(turn=0), values)
            for topic, values in _values(first).items()
        }

    def add(self, repeat: Behaviour) -> None:
        values = _values(repeat)
        for topic in self.patterns.keys() | values.keys():
            known, again = self.patterns.get(topic, []), values.get(topic, [])
            if (pattern := common(known, again)) != known:
                self.varying.add(topic)
                self.patterns[topic] = pattern
                self.is_erratic |= not self._noise.learn(topic._replace(turn=0), pattern, again)

    def facts(self, topic: Topic, places: Sequence[int]) -> list[Fact]:
        """Those at these places, as a reader is shown them."""
        steps = [fact.step for fact in self.first.facts.get(topic, ())]
        return [Fact(shown(self.patterns[topic][place]), steps[place]) for place in places]


def between(old: Runs, new: Runs, *, in_any_order: bool) -> list[Difference]:
    """LangGraph merges parallel work by the names of nodes, so after a renaming order is moot."""
    found = []
    for topic in _comparable(old.first, new.first):
        before, after = old.patterns.get(topic, []), new.patterns.get(topic, [])
        if before == after or before is ANYTHING or after is ANYTHING:
            continue
        if in_any_order:
            before, after = list(map(in_no_order, before)), list(map(in_no_order, after))
        only_old = old.facts(topic, _unmatched(before, after, is_set=topic.is_set))
        only_new = new.facts(topic, _unmatched(after, before, is_set=topic.is_set))
        # Each pair may have a cause of its own.
        for place in range(max(len(only_old), len(only_new))):
            pair = slice(place, place + 1)
            found.append(Difference(topic, only_old[pair], only_new[pair]))
    return found


def is_rewording(old: Any, new: Any, old_words: set[str], new_words: set[str]) -> bool:
    """Whether two prompts differ only in words that stand in the changed literals of each side."""
    if isinstance(old, dict) and isinstance(new, dict):
        is_alike = old.keys() == new.keys() and old.get("role") == new.get("role")
        is_alike = is_alike and old.get("settings") == new.get("settings")
        return is_alike and all(is_rewording(old[k], new[k], old_words, new_words) for k in old)
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return all(is_rewording(*pair, old_words, new_words) for pair in zip(old, new, strict=True))
    if isinstance(old, str) and isinstance(new, str):
        fixed = old_words | new_words
        rests = [[word for word in words_in(text) if word not in fixed] for text in (old, new)]
        return old == new or (bool(fixed) and rests[0] == rests[1])
    return bool(old == new)


def is_only_in_digests(difference: Difference) -> bool:
    old, new = ([repr(fact.value) for fact in side] for side in (difference.old, difference.new))
    return [_DIGEST.sub("", text) for text in old] == [_DIGEST.sub("", text) for text in new]


def _values(behaviour: Behaviour) -> dict[Topic, Any]:
    return {topic: [fact.value for fact in facts] for topic, facts in behaviour.facts.items()}


def _comparable(old: Behaviour, new: Behaviour) -> Iterator[Topic]:
    """The topics up to the first turn that the versions do not both see through alike."""
    topics = list({**new.facts, **old.facts})
    for turn in range(min(old.turns, new.turns)):
        ending = Topic(turn, OUTCOME, ENDING)
        endings = [side.facts[ending][0].value for side in (old, new)]
        if turn in old.open_turns or turn in new.open_turns:
            if _goes_on_alone(old, new, turn) or _goes_on_alone(new, old, turn):
                yield ending
            return
        # All else would only follow from that, or from where a loop was cut off.
        if ENDLESS in endings or endings[0].partition(":")[0] != endings[1].partition(":")[0]:
            yield ending
            return
        yield from (topic for topic in topics if topic.turn == turn)


def _goes_on_alone(looping: Behaviour, other: Behaviour, turn: int) -> bool:
    """Whether one version kept asking a model, after the replies on which the other had ended."""
    calls, ending = Topic(turn, COST, MODEL_CALLS), Topic(turn, OUTCOME, ENDING)
    asks_more = looping.facts[calls][0].value > other.facts[calls][0].value
    return asks_more and looping.facts[ending][0].value == ENDLESS and turn not in other.open_turns


def _unmatched(these: Sequence[Any], others: Sequence[Any], *, is_set: bool) -> list[int]:
    left, places = list(others), []
    for place, pattern in enumerate(these):
        match = next((n for n, other in enumerate(left) if fits(pattern, other)), None)
        if match is None:
            if not (is_set and pattern in these[:place]):
                places.append(place)
        elif not is_set:
            del left[match]
    return places
