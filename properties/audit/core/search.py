"""One audit: run examples, put each run to the laws, and shrink what breaks one."""

import contextlib
import difflib
from collections import Counter
from dataclasses import replace

from hypothesis.errors import Unsatisfiable

from properties.audit import source
from properties.audit.core.findings import Entry, Ledger
from properties.audit.core.history import Example, Run
from properties.audit.core.results import AuditResult, Skip
from properties.audit.core.runner import Runner
from properties.audit.examples import Examples
from properties.audit.generate.calibration import calibrate, learn
from properties.audit.generate.input_space import Space
from properties.audit.laws import completion, echo, flow, model, outside, reducers, updates
from properties.audit.laws.algebra import Samples
from properties.audit.laws.declarations import reducer_active
from properties.audit.laws.persistence import fragile_values, persistence
from properties.audit.laws.places import of_wiring
from properties.audit.laws.wording import Check, Violation
from properties.audit.stand_ins.network import Attempt
from properties.errors import UsageError
from properties.isolation.guard import Hang

DEFAULT_EXAMPLES = 100

_EXTRA_ROUNDS = 3
_STORED_FRAGILE_RUNS = 60
_WITNESSES = 4
_CHECKS: tuple[Check, ...] = (
    completion.completes,
    updates.keys_declared,
    updates.state_changes,
    reducers.reducer_pure,
    reducers.neutral_start,
    reducers.no_lost_write,
    echo.no_echo,
    flow.once_per_run,
    flow.join_fires,
    flow.pause_resumable,
    outside.effects_once,
    outside.crash_window,
    outside.private,
    model.tool_calls,
)
_STORAGE_LAWS = ("storable", "resume-equivalent")


class Auditor:
    def __init__(self, runner: Runner, blocked_at_import: list[Attempt]) -> None:
        self._runner = runner
        self._options = options = runner.options
        self._root = runner.tracer.root
        self._wanted = DEFAULT_EXAMPLES if options.examples is None else options.examples
        self._space = Space(self._root, with_context=options.context is None)
        self._examples = Examples(self._root, self._space, options, self._wanted)
        self._ledger = Ledger(options)
        self._ledger.add(completion.connections(blocked_at_import), None)
        self._samples = Samples()
        self._first: Run | None = None
        self._counts = Counter[str]()
        self._features: set[object] = set()
        self._reached: dict[str, None] = {}
        self._survivors: dict[str, list[Example]] = {}
        self._crashes: dict[str, list[Run]] = {}
        runner.words = self._space.words

    def work(self) -> None:
        self._ledger.add(reducer_active(self._runner.tracer.shapes), None)
        for example in self._examples.real:
            self._examine(self._runner.judge(example))
        try:
            self._explore()
        except UsageError as error:
            if not self._examples.real:
                raise
            self._ledger.add([Skip("completes", f"Only the real inputs were run. {error}")], None)
            self._vary(self._wanted)
        shapes = self._runner.tracer.shapes
        self._ledger.add(
            [*reducer_active(shapes), *self._samples.describe(shapes, self._space)], None
        )
        self._blame_model()
        for entry in self._ledger.causes():
            self._shrink(entry)

    def result(self, name: str, hang: Hang | None) -> AuditResult:
        if hang:
            self._record_hang(hang)
        self._ledger.add(self._unchecked(), None)
        for entry in self._ledger.entries.values():
            entry.run = entry.run or self._first
        return AuditResult(
            graph=name,
            seed=self._options.seed,
            examples=self._counts["examples"],
            completed=self._counts["completed"],
            findings=self._ledger.findings(of_wiring(self._root, ("compile", "add_node"), [])),
            skipped=self._ledger.skips(),
            ignored=tuple(self._options.ignore),
            nodes_reached=tuple(node for node in self._nodes() if node in self._reached),
            nodes_not_reached=tuple(self._unreached()),
        )

    def _explore(self) -> None:
        if self._wanted and self._options.strategy is None:
            with contextlib.suppress(Unsatisfiable):  # the full draw reports it
                calibrate(self._space, lambda start: self._runner.straight(Example(start)))
        if self._wanted:
            self._examples.redraw()
        self._generate(self._wanted * 3 // 4)
        self._examples.leads.open_up(everywhere=bool(self._unreached()))
        self._generate(self._wanted)
        self._vary(self._wanted)
        # Unless told how many examples to run, go on while there is more to reach.
        if self._options.examples is None:
            most = _EXTRA_ROUNDS * self._wanted
            while self._examples.leads and self._generated() < most and self._generate_one():
                pass
            if self._unreached():
                self._vary(most)

    def _generated(self) -> int:
        return self._counts["examples"] - len(self._examples.real)

    def _generate(self, total: int) -> None:
        while self._generated() < total and self._generate_one():
            pass

    def _generate_one(self) -> bool:
        if example := self._examples.next_new():
            run = self._runner.judge(example)
            if self._options.strategy is None and learn(self._space, run):
                self._examples.redraw()
            else:
                self._examine(run)
        return example is not None

    def _vary(self, total: int) -> None:
        """When inputs run out, replies, answers and chance can still lead elsewhere."""
        while self._generated() < total and (self._examples.stand_ins_used or self._unreached()):
            self._examine(self._runner.judge(self._examples.next_again()))

    def _examine(self, run: Run) -> None:
        self._first = self._first or run
        self._counts.update(examples=1, completed=int(run.error is None and not run.play.gave_up))
        self._counts.update(model=len(run.play.model_calls), effects=len(run.play.effects))
        self._counts.update(paused=run.paused)
        self._examples.stand_ins_used |= bool(run.play.model_calls or run.answers)
        self._reached |= dict.fromkeys(run.nodes)
        self._samples.collect(run)
        for title in model.got_past(run):
            self._survivors[title] = [*self._survivors.get(title, []), run.example][:_WITNESSES]
        if run.error and run.play.model_calls:
            self._crashes[run.location] = [*self._crashes.get(run.location, []), run][:_WITNESSES]
        self._ledger.add(completion.connections(run.blocked), run)
        for check in _CHECKS:
            self._ledger.add(check(run, self._runner), run, check)
        features = _features(run)
        if novel := not features <= self._features:
            self._features |= features
            for call in run.trace.calls:
                self._space.meet(call.path, call.shape, call.node)
            self._examples.leads.reached(run.nodes, run.example)
        if self._worth_storing(run, novel=novel):
            self._counts["stored"] += 1
            self._ledger.add(persistence(run, self._runner), run, persistence)

    def _worth_storing(self, run: Run, *, novel: bool) -> bool:
        """Where every value comes back from storage as it was, one run of each path will do."""
        if (
            run.error
            or run.stuck == "breakpoint"
            or set(_STORAGE_LAWS) <= set(self._options.ignore)
        ):
            return False
        if novel or self._counts["stored"] < _WITNESSES:
            return True
        fragile = fragile_values(run, self._runner)
        known = {each.violation.about for each in self._ledger.entries.values()}
        fresh = [(each.node, each.key) for each in fragile if (each.node, each.key) not in known]
        self._counts.update(map(str, set(fresh)))
        return any(self._counts[str(each)] <= _STORED_FRAGILE_RUNS for each in fresh)

    def _blame_model(self) -> None:
        for runs in self._crashes.values():
            for run in runs:
                survivors = self._survivors.get(run.crashed.title, []) if run.crashed else []
                found = list(model.crash(run, self._runner))
                if found and model.model_is_to_blame(run, self._runner, survivors):
                    for real in (replace(each, law="completes") for each in found):
                        self._ledger.entries.pop(real.identity, None)
                    self._ledger.add(found, run, model.crash)
                    break

    def _shrink(self, entry: Entry) -> None:
        check, identity = entry.check, entry.violation.identity
        if check is None or entry.run is None or check is outside.crash_window:
            return

        def find(example: Example) -> tuple[Violation, Run] | None:
            run = self._runner.judge(example)
            found = (each for each in check(run, self._runner) if isinstance(each, Violation))
            return next(((each, run) for each in found if each.identity == identity), None)

        self._runner.thorough = False
        smallest = self._examples.shrunk(entry.run.example, lambda each: find(each) is not None)
        self._runner.thorough = True
        self._runner.endless.clear()
        if smallest is not entry.run.example and (confirmed := find(smallest)):
            entry.violation, entry.run = confirmed

    def _record_hang(self, hang: Hang) -> None:
        run = self._runner.latest
        reason = f"The audit stopped early, because the graph {hang.what}."
        self._ledger.add([Skip("completes", reason)], None)
        if run is None or run.tampered:
            return
        self._counts["examples"] += 1
        self._reached |= dict.fromkeys(run.nodes)
        if run.blocked:
            self._ledger.add(completion.connections(run.blocked), run)
        else:
            self._ledger.add([completion.hung(run, hang.what, source.innermost(hang.stack))], run)

    def _unchecked(self) -> list[Skip]:
        counts, options = self._counts, self._options
        has_effects = options.effects or counts["effects"]
        reasons = {
            "private": self._misspelt_private()
            or (not options.private and "No key is declared with --private."),
            "survives-model": not counts["model"] and "No chat model was called.",
            "effects-once": (not has_effects and "No --effect is declared, and no tool was called.")
            or (not counts["paused"] and "No run paused."),
            "crash-window": not has_effects and "No --effect is declared, and no tool was called.",
            **dict.fromkeys(_STORAGE_LAWS, not counts["stored"] and "No run came to its end."),
        }
        return [Skip(law, reason) for law, reason in reasons.items() if reason]

    def _misspelt_private(self) -> str:
        """A key that no state has may still be nested in a value, so this is no error."""
        known = [key for _, shape in self._root.walk() for key in shape.keys]
        return " ".join(
            f"No state has the key {key!r}. Did you mean {close!r}?"
            for key in self._options.private
            for close in difflib.get_close_matches(key, known, n=1, cutoff=0.8)
            if close != key
        )

    def _nodes(self) -> list[str]:
        walk = self._root.walk()
        return [prefix + node for prefix, shape in walk for node in shape.nodes]

    def _unreached(self) -> list[str]:
        handlers = {prefix + node for prefix, shape in self._root.walk() for node in shape.handlers}
        return [
            node for node in self._nodes() if node not in self._reached and node not in handlers
        ]


def _features(run: Run) -> set[object]:
    """What sets a run's path apart: who wrote what and woke whom, and how often."""
    features: list[object] = []
    for visit, step in run.trace.steps():
        for task in step.tasks:
            writes = [write for write in step.writes if write.task is task]
            kinds = tuple((write.key, type(write.value)) for write in writes)
            features.append(
                (visit.path(task.node), task.wakes, () if task.node == "__start__" else kinds)
            )
    features += [(call.title, "raised") for call in run.trace.calls if call.error]
    return {(feature, min(count, 2)) for feature, count in Counter(features).items()}
