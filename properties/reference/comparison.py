"""Compare a learner's behaviour with the solution's as a diff does, less what they may choose."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from properties.audit.diff.behaviour import (
    COST,
    EFFECTS,
    ENDING,
    OUTCOME,
    PAUSES,
    PROMPTS,
    RESULT,
    STREAMED,
    TRIES,
    Behaviour,
    Fact,
    Topic,
)
from properties.audit.diff.differences import Difference, Runs, between
from properties.audit.diff.patterns import Noise
from properties.reference import tool_results
from properties.reference.recording import Variant
from properties.reference.side import STORE, Side, words

_REPEATS = 4
_DIGITS = 10
_ORDER = (OUTCOME, PAUSES, EFFECTS, PROMPTS)

Again = Callable[[int], Behaviour | None]
"""Runs the same case once more, with other luck."""


class Comparison:
    """`compared` counts the cases that both sides ran to their end."""

    def __init__(self, variant: Variant, learner: Side) -> None:
        self.compared = 0
        self._variant, self._learner = variant, learner
        self._own_words = {w for literal in variant.wording ^ learner.wording for w in literal}
        self._is_renamed = variant.nodes != frozenset(learner.runner.graph.paths())
        self._outputs = set(learner.runner.graph.outputs)
        self._noise, self._learners_noise = variant.noise, Noise()

    def first_difference(
        self, expected: Behaviour, actual: Behaviour, again: Again | None
    ) -> Difference | None:
        """The earliest and plainest. With `again`, it is not one that the solution's luck makes."""
        self.compared += not actual.open_turns
        old = Runs(self._reduced(expected), self._noise)
        new = Runs(self._reduced(actual), self._learners_noise)
        found = self._differences(old, new)
        for repeat in range(1, 1 + _REPEATS) if again else ():
            if not (found and again and (repeated := again(repeat))):
                break
            old.add(self._reduced(repeated))
            if found[0].topic.law == EFFECTS:
                self._allow_for_ids(new, repeat)
            found = self._differences(old, new)
        return found[0] if found else None

    def _allow_for_ids(self, new: Runs, repeat: int) -> None:
        """A learner may store things under ids of their own. Nothing else of theirs may vary."""
        again, facts = self._reduced(self._learner.again(repeat)), dict(new.first.facts)
        facts |= {topic: found for topic, found in again.facts.items() if topic.law == EFFECTS}
        before = dict(new.patterns)
        new.add(replace(again, facts=facts))
        if new.is_erratic:
            new.patterns = before

    def _differences(self, old: Runs, new: Runs) -> list[Difference]:
        is_parallel = old.first.is_parallel or new.first.is_parallel
        found = between(old, new, in_any_order=self._is_renamed and is_parallel)
        found = [difference for difference in found if self._counts(difference)]
        return sorted(found, key=lambda d: (d.topic.turn, _ORDER.index(d.topic.law)))

    def _counts(self, difference: Difference) -> bool:
        """Keys that a graph keeps for its own nodes are free, unless the solution hides its own."""
        topic = difference.topic
        if topic.name == tool_results.FAILED:
            return bool(difference.old) and not self._variant.has_tool_node
        if topic.name == RESULT and topic.key is None and not (difference.old and difference.new):
            # LangGraph gives None if no key was written. The keys tell of that.
            return [*difference.old, *difference.new][0].value is not None
        if topic.key is None:
            return topic.law != COST and topic.name not in (STREAMED, TRIES)
        if not difference.old:
            return self._variant.has_own_outputs or topic.key in self._variant.outputs
        return topic.key in self._outputs or topic.key not in self._variant.inner_keys

    def _reduced(self, behaviour: Behaviour) -> Behaviour:
        """What a store holds in the end counts, and not the operations that led there."""
        facts = {
            topic: [Fact(self._value(topic, fact.value), fact.step) for fact in found]
            for topic, found in behaviour.facts.items()
            if not (topic.law == EFFECTS and topic.name.endswith(f"the {STORE}"))
        }
        return replace(behaviour, facts=facts)

    def _value(self, topic: Topic, value: Any) -> Any:
        if topic.name == "prompt":
            return self._prompt(value)
        return value if topic.name == ENDING else _rounded(value)

    def _prompt(self, prompt: dict[str, Any]) -> dict[str, Any]:
        """Without the wording of either side's code, the descriptions, and a form's name."""
        messages = [
            {**message, "content": self._without_wording(message["content"])}
            if message["role"] in ("system", "user")
            else message
            for message in prompt.get("messages", ())
        ]
        tools = {name: _undescribed(schema) for name, schema in prompt.get("tools", {}).items()}
        if prompt.get("must call") and len(tools) == 1:
            tools = {"": next(iter(tools.values()))}
        parts = {"messages": messages, "tools": tools, "output": _undescribed(prompt.get("output"))}
        return {name: part for name, part in {**prompt, **parts}.items() if part}

    def _without_wording(self, content: Any) -> Any:
        if not isinstance(content, str):
            return content
        return " ".join(word for word in words(content) if word not in self._own_words)


def _undescribed(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_undescribed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: sorted(part) if key == "required" and isinstance(part, list) else _undescribed(part)
        for key, part in schema.items()
        if not (key in ("description", "title") and isinstance(part, str))
    }


def _rounded(value: Any) -> Any:
    """The last digits of a sum depend on its order."""
    if isinstance(value, dict):
        return {key: _rounded(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_rounded(part) for part in value]
    return float(f"{round(value, _DIGITS):.{_DIGITS}g}") if isinstance(value, float) else value
