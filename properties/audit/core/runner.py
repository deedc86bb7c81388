"""Run one example through the graph, answering its pauses."""

import asyncio
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from langgraph.errors import GraphRecursionError

from properties.audit import stand_ins
from properties.audit.core.history import Example, Run
from properties.audit.core.options import Options
from properties.audit.generate.annotations import is_record
from properties.audit.generate.json_form import to_json
from properties.audit.stand_ins.functions import Recorder
from properties.audit.stand_ins.network import Firewall
from properties.compat.langgraph import driving, storage
from properties.compat.langgraph.supersteps import Exploding
from properties.compat.langgraph.trace import Call
from properties.compat.langgraph.tracer import Take, Tracer
from properties.drawing import derive_seed
from properties.isolation import heartbeat
from properties.isolation.guard import Guard, Stop
from properties.sameness import snapshot

LONG_LIMIT = 2_500
"""A loop that is still going after this many supersteps is taken to have no end."""

_MAX_DETAILED_STEPS = 400
_MAX_QUESTIONS = 12
_LARGE_NUMBER = 200


@dataclass(kw_only=True)
class Runner:
    tracer: Tracer
    options: Options
    guard: Guard
    firewall: Firewall
    recorder: Recorder
    loop: asyncio.Runner
    words: Sequence[str] = ()
    latest: Run | None = None
    thorough: bool = True
    endless: set[frozenset[str]] = field(default_factory=set)
    _pauses: bool = False
    _async: bool = False

    def judge(self, example: Example) -> Run:
        """The run that the laws read. Later runs go on with its `random`, so that chance shows."""
        seed = derive_seed(self.options.seed, f"random {example.luck}")

        def attempt(**how: Any) -> Run:
            random.seed(seed)
            return self.straight(example, **how)

        run = attempt()
        if not isinstance(run.error, GraphRecursionError | Exploding):
            return run
        own_limit = run.limit == self.tracer.root.recursion_limit
        if run.play.kept_looping or (own_limit and run.play.model_calls):
            run.undecided = "no generated reply of the model ended a loop"
        elif isinstance(run.error, Exploding):
            run.undecided = "the state multiplied at each turn of a loop"
        elif not own_limit and (loop := frozenset(looping_nodes(run))) not in self.endless:
            long = attempt(limit=LONG_LIMIT, detailed=False)
            if not isinstance(long.error, GraphRecursionError | Exploding):
                brief = len(long.trace.calls) <= _MAX_DETAILED_STEPS
                return attempt(limit=LONG_LIMIT) if brief else long
            if _holds_large_number(example.start.input):
                run.undecided = f"a large number kept a loop going for {LONG_LIMIT} supersteps"
            else:
                self.endless.add(loop)
        return run

    def straight(self, example: Example, **how: Any) -> Run:
        """A run with nothing stored. If the graph pauses, its state is kept as it is."""
        run = self.run(example, saver=storage.lossless_saver() if self._pauses else None, **how)
        if run.paused and not self._pauses:
            self._pauses = True
            return self.straight(example, **how)
        return run

    def run(
        self,
        example: Example,
        *,
        saver: Any,
        pause_depth: int = 0,
        detailed: bool = True,
        prepare: Callable[[Call, Any], Any] | None = None,
        limit: int | None = None,
        streaming: bool = False,
    ) -> Run:
        how: dict[str, Any] = {"pause_depth": pause_depth, "detailed": detailed, "prepare": prepare}
        shown = {"input": to_json(example.start.input)}

        def pulse() -> None:
            self.guard.pulse()
            # The worker's own limit is for what no exception can stop, so it comes later.
            heartbeat.announce(shown, seconds=3 * self.options.timeout + 10)

        with stand_ins.playing(example.script, words=self.words) as play:
            take = Take(saver=saver, clock=lambda: len(play.events), on_progress=pulse, **how)
            run = Run(example=example, trace=take.trace, play=play, limit=limit or self._limit())
            run.tampered = prepare is not None
            self.tracer.take, self.latest = take, run
            self.recorder.effects, self.firewall.attempts = run.effects, run.blocked
            pulse()
            try:
                self._drive(run, take, streaming=streaming)
            except (Stop, KeyboardInterrupt):
                raise
            except BaseException as error:
                run.error = error
        self.guard.rest()
        if not self._async and driving.wants_async(run.error):
            self._async = True
            fresh = saver and storage.emptied(saver)
            return self.run(example, saver=fresh, limit=limit, streaming=streaming, **how)
        if run.error and run.blocked:
            run.undecided = "a connection was blocked"
            self.firewall.hopeless |= {each.call.path for each in run.blocked[-1:] if each.call}
        run.undecided = play.gave_up or run.undecided
        return run

    def _limit(self) -> int:
        root = self.tracer.root
        if root.recursion_limit and root.recursion_limit <= _MAX_DETAILED_STEPS:
            return root.recursion_limit
        return 60 + 2 * max(len(shape.nodes) for _, shape in root.walk())

    def _drive(self, run: Run, take: Take, *, streaming: bool) -> None:
        root, start = self.tracer.root, run.example.start
        context = snapshot(start.context) if self.options.context is None else self.options.context
        configurable = context if isinstance(context, dict) else {}
        if context is None and is_record(root.context_schema):
            context = {}
        options = driving.call_options(root.graph, context, configurable, run.limit)
        loop = self.loop if self._async else None
        value, asked = snapshot(start.input), Counter[str]()
        most_legs = (
            run.limit * (len(self.tracer.shapes) + 1) if take.pause_depth else run.limit // 2
        )
        while True:
            if streaming:
                driving.stream(root.graph, value, options, loop, run.events)
            else:
                run.result = driving.invoke(root.graph, value, options, loop)
            calls = [call for call in run.trace.calls if call.resumes == run.trace.resumes]
            waiting = [call for call in calls if call.pauses is not None and call.parent is None]
            if not waiting and not run.trace.visits[0].status.startswith("interrupt"):
                return
            run.paused = True
            questions = _questions(calls) if waiting else []
            if questions and asked.total() >= _MAX_QUESTIONS:
                run.stuck = "question"
            elif run.trace.resumes >= most_legs:
                run.stuck = "breakpoint"
            if run.stuck or take.saver is None:
                return
            answers = [
                (call, pause, self._answer(run, call, pause, asked)) for call, pause in questions
            ]
            value = driving.resume_with(answers)
            run.trace.resumes += 1

    def _answer(self, run: Run, call: Call, pause: Any, asked: Counter[str]) -> Any:
        """Given answers are used in turn. A question that comes back gets the next answer."""
        choices, turn = run.example.choices, asked.total()
        if given := self.options.answers:
            answer = snapshot(given[(sum(choices[:1]) + turn) % len(given)])
        else:
            choice = choices[turn] if turn < len(choices) else asked[call.path]
            schema = getattr(pause, "response_schema", None)
            options = (
                stand_ins.answer_for(pause.value, choice + skip, schema, self.words)
                for skip in range(9)
            )
            answer = next(filter(driving.can_send, options), "yes")
        asked[call.path] += 1
        run.answers.append(snapshot(answer))
        return answer


def looping_nodes(run: Run) -> list[str]:
    """The nodes that were still taking turns when the run was stopped."""
    calls = [call.path for call in run.trace.calls if not call.router]
    turns = Counter(calls[len(calls) // 2 :])
    return [path for path in run.nodes if turns[path] > 1] or calls[-1:]


def _questions(calls: list[Call]) -> list[tuple[Call, Any]]:
    """Each open `interrupt()` with the innermost call that raised it, in a fixed order."""
    found = {id(pause): (call, pause) for call in calls for pause in call.pauses or ()}
    return sorted(found.values(), key=lambda question: question[0].place)


def _holds_large_number(value: Any) -> bool:
    def search(item: Any) -> bool:
        if isinstance(item, dict | list):
            return any(map(search, item.values() if isinstance(item, dict) else item))
        return isinstance(item, int | float) and abs(item) > _LARGE_NUMBER

    return search(to_json(value))
