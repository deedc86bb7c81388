"""In a worker, once for a class: search one step of the solution, and keep what it did."""

import json
import pickle
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from properties.audit import source
from properties.audit.core import coverage, faults
from properties.audit.core.budget import Budget
from properties.audit.core.case import Case
from properties.audit.core.events import ModelCall, StoreUse
from properties.audit.core.history import History
from properties.audit.core.law import Law, Seen
from properties.audit.diff.behaviour import Behaviour
from properties.audit.diff.differences import Runs
from properties.audit.diff.patterns import Noise
from properties.audit.diff.script import Script
from properties.audit.diff.version import COMPARABLE, GivenCases
from properties.audit.generate.conversation import conversation_key
from properties.audit.generate.json_form import scalars_in, to_json
from properties.audit.laws.wording import describe
from properties.audit.search.loop import Search
from properties.errors import UsageError
from properties.reference.jobs import Solution
from properties.reference.outline import opened
from properties.reference.selection import chosen
from properties.reference.side import Makeup, Side, Wording
from properties.reference.subject import Subject
from properties.reference.variation import Variation

_INJECTED = COMPARABLE - {faults.NEW_MESSAGE}

_EXAMPLES = 60
_FEWEST_EXAMPLES = 30
_VARIED_FOR_AN_EXAMPLE = 1.5
_CALLS_TO_VARY = 35
_CALLS_TO_KEEP = 10
"""For each example, so many calls of nodes and routers are spent."""


class Example(NamedTuple):
    script: Script
    behaviour: Behaviour


@dataclass(frozen=True)
class Variant:
    """What the solution did, with one set of arguments if it is a builder. Small cases are first.

    A learner's graph may do without the `inner_keys`, which are for the solution's own nodes.
    If it `has_tool_node`, a library has set the status of its tool results.
    """

    examples: list[Example]
    makeup: Makeup
    nodes: frozenset[str]
    outputs: frozenset[str]
    inner_keys: frozenset[str]
    has_own_outputs: bool
    has_tool_node: bool
    wording: Wording
    noise: Noise


@dataclass(frozen=True)
class Recorded:
    """All that a learner's process gets of the solution. It holds no code and no traceback.

    `earlier` has the subjects of the steps before this one.
    """

    solution: Solution
    subject: Subject
    earlier: list[Subject]
    variants: dict[int, Variant]

    def beginning_with(self, number: int, example: Example) -> "Recorded":
        """With one more example, which is the first of that variant."""
        variant = replace(
            self.variants[number], examples=[example, *self.variants[number].examples]
        )
        return replace(self, variants={**self.variants, number: variant})


def record(task: tuple[Solution, list[bytes]]) -> bytes | UsageError:
    """A pickled Recorded, which the command hands on without reading it."""
    solution, home = task[0], Path.cwd()
    *earlier, subject = map(pickle.loads, task[1])
    count = len(subject.variants)
    examples = solution.examples or max(_EXAMPLES // count, _FEWEST_EXAMPLES)
    searched = replace(solution, examples=examples)
    variants, obstacles = {}, []
    for number in range(count):
        try:
            with opened(searched, home, lambda _: subject, number) as side:
                variants[number] = _Recorder(side).variant()
        except UsageError as error:
            obstacles.append(UsageError(str(error)))
    recorded = Recorded(solution, subject, earlier, variants)
    return pickle.dumps(recorded) if variants else obstacles[0]


def is_judged(history: History) -> bool:
    """Whether the solution's run is a right answer: it got through without raising."""
    is_whole = len(history.turns) == len(history.case.turns) and not history.unfit
    return is_whole and all(run.finished for run in (*history.turns, *history.others))


class _Recorder:
    def __init__(self, side: Side) -> None:
        self._side = side
        self._examples: dict[History, Example] = {}
        self._known: dict[str, History] = {}
        self._essential = set[History]()
        self._raised: History | None = None
        self._noise, self._paths = Noise(), set[object]()
        self._amount = side.runner.options.examples or _EXAMPLES

    def variant(self) -> Variant:
        side, found = self._side, []
        hang = side.guard.run(lambda: found.append(side.version.parts()))
        if hang := hang or side.guard.run(self._search):
            place = source.innermost(hang.stack) or side.runner.home
            raise UsageError(
                f"{side.subject.name} {hang.what}, at {place}. Have it raise on inputs that are "
                "not meant, or narrow its annotations."
            )
        histories = chosen(list(self._examples), self._essential, _CALLS_TO_KEEP * self._amount)
        if not (kept := [self._examples[history] for history in histories]):
            raise UsageError(self._why_none())
        [parts] = found
        read = parts.read.union(*(example.behaviour.read for example in kept))
        inner = (
            frozenset() if parts.has_own_outputs else read - {conversation_key(side.runner.graph)}
        )
        return Variant(
            kept,
            side.makeup,
            parts.nodes,
            parts.outputs,
            inner,
            parts.has_own_outputs,
            bool(coverage.tool_names(side.runner.graph)),
            side.wording,
            self._noise,
        )

    def _search(self) -> None:
        side, runner = self._side, self._side.runner

        def note(history: History, _: Seen) -> bool:
            if side.version.is_whole(history):
                self._note(history)
            return False

        collector = Law("examples", "note", "", worth_checking=note, faults=_INJECTED)
        seen = replace(side.seen, laws=[collector])
        Search(runner, seen, Budget(None), lambda _: None, GivenCases(iter(()))).work()
        histories = list(self._examples)
        remembers = any(history.changed_memory or history.of(StoreUse) for history in histories)
        variation = Variation(side, histories, lambda case: self._note(runner.run(case)))
        most = runner.node_calls + _CALLS_TO_VARY * self._amount
        for _ in variation.vary(round(_VARIED_FOR_AN_EXAMPLE * self._amount), remembers=remembers):
            if runner.node_calls > most:
                break
        self._essential |= variation.essential
        self._try_blocks()

    def _note(self, history: History) -> History | None:
        """Keep the latest run, if it can be judged."""
        side = self._side
        # An order names the solution's nodes, so a learner's graph could not follow it.
        orders = [site for site in history.case.decisions if "/order" in site]
        if any(history.case.decisions[site].value for site in orders):
            history = side.runner.run(history.case.without(*orders))
        script = side.version.script(history)
        if not script.case["exact"]:  # a learner's code gets the values as JSON has them
            history = side.version.run(script)
            script = side.version.script(history)
        if not (is_judged(history) and is_callers(side, history.case)):
            self._raised = self._raised or history
            return None
        key = json.dumps(script.case["decisions"], sort_keys=True)
        if key not in self._known:
            self._known[key] = history
            self._examples[history] = Example(script, behaviour := side.behaviour(history))
            if (path := (history.statements, frozenset(history.nodes))) not in self._paths:
                self._paths.add(path)
                Runs(behaviour, self._noise).add(side.again(1))  # to learn where ids and times are
        return self._known[key]

    def _try_blocks(self) -> None:
        """Replies that come as lists of blocks are judged if the solution takes their text out."""
        singles = (history for history in self._examples if history.is_plain)
        quoting = {history.statements: history for history in singles if _quotes_a_reply(history)}
        for plain in quoting.values():
            for site in (chance.site for chance in plain.chances if chance.name == faults.BLOCKS):
                case = plain.case.with_values({site: faults.BLOCKS})
                history = self._note(self._side.runner.run(case))
                if history and to_json(history.result) == to_json(plain.result):
                    self._essential.add(history)

    def _why_none(self) -> str:
        name, history = self._side.subject.name, self._raised
        if history is None or history.error is None:
            return f"{name} got to its end on no generated input, so nothing could be judged."
        return (
            f"{name} raises on every generated input, so nothing could be judged. The first was "
            f"{describe(history.error)}, at {history.location}. Check its annotations."
        )


def _quotes_a_reply(history: History) -> bool:
    said = filter(None, (str(call.reply.content).strip() for call in history.of(ModelCall)))
    return any(text in str(part) for text in said for part in scalars_in(to_json(history.result)))


def is_callers(side: Side, case: Case) -> bool:
    """Whether a caller could pass the inputs: none has a key that the graph works out itself."""
    space = side.seen.space
    starts = map(case.start_of, (*case.earlier_runs, *case.turns))
    inputs = (start.input for start in starts if isinstance(start.input, dict))
    return all(space.withheld.isdisjoint(given) for given in inputs)
