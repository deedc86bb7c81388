"""One audit: run cases, put each history to the laws, and shrink what breaks one."""

import contextlib
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from hypothesis.errors import Unsatisfiable
from langgraph.graph import START

from properties.audit.core.budget import Budget
from properties.audit.core.case import INPUT, Case
from properties.audit.core.case_supply import CaseSupply
from properties.audit.core.events import Answer, Connection, Edit
from properties.audit.core.findings import Evidence, Findings
from properties.audit.core.history import History
from properties.audit.core.law import Seen, Unchecked
from properties.audit.core.lives import Lives
from properties.audit.core.obstacles import Obstacles
from properties.audit.core.results import AuditResult
from properties.audit.core.runner import Rerun, Runner
from properties.audit.core.shrink_all import shrink_all
from properties.audit.generate.calibration import calibrate, is_telling, learn
from properties.audit.generate.input_space import Start
from properties.audit.generate.json_form import to_json
from properties.audit.laws.completion import completes
from properties.compat.hypothesis import Sample
from properties.errors import UsageError
from properties.isolation.guard import Hang
from properties.safe_values import safe_repr

DEFAULT_EXAMPLES = 100

_EXAMPLES, _COMPLETED = "examples", "completed"
_EXTRA_ROUNDS = 3
_FIRST_HISTORIES = 30
_REPEATS = 10
_FURTHEST = 4
_LAST_RESORTS = 5
_NODE_CALLS = 2_000
_FEWEST_EXAMPLES = 30
_BLOCKED_IN_A_ROW = 8


class Search:
    """`on_progress` gets a few words after each run."""

    def __init__(
        self, runner: Runner, seen: Seen, budget: Budget, on_progress: Callable[[str], None]
    ) -> None:
        self._budget, self._on_progress = budget, on_progress
        self._runner, self._seen, self._space = runner, seen, seen.space
        self._options = options = runner.options
        self._wanted = DEFAULT_EXAMPLES if options.examples is None else options.examples
        self._cases = CaseSupply(runner.graph, seen.space, options, self._wanted)
        self._found = Findings([law for law in seen.laws if law.id not in options.ignore], runner)
        self._blocked = 0
        self._obstacles, self._gates = Obstacles(), seen.space.code.gates
        self._features: set[object] = set()
        self._reached: set[str] = set()
        self._has_dialogue = self._has_parallel = False
        self._lives = Lives(runner, budget, seen.tally, self._judge, self._wanted)

    @property
    def _examples(self) -> int:
        return self._seen.tally[_EXAMPLES]

    @property
    def _completed(self) -> int:
        return self._seen.tally[_COMPLETED]

    def work(self) -> None:
        self._check_graph(describing=False)  # now too, since a hang would end the audit
        for case in self._cases.real():
            if self._budget.may_search():
                self._examine(self._runner.run(case))
        try:
            self._explore()
        except UsageError as error:
            if not self._options.inputs:
                raise
            self._found.add(completes, [Unchecked(f"Only the real inputs were run. {error}")])
            self._vary(self._wanted)
            self._live()
        self._check_graph(describing=True)
        self._found.confirm(self._confirmed)
        shrink_all(self._found.causes(), self._runner, self._on_progress)

    def result(self, name: str, hang: Hang | None) -> AuditResult:
        found, seen = self._found, self._seen
        if hang:
            reason = f"The audit stopped early, because the graph {hang.what}."
            found.add(completes, [Unchecked(reason)])
            # Where the audit holds a run up, a wait may be its own doing.
            if (history := self._runner.cut_short(hang)) and completes.applies_to(history):
                self._note(history)
                found.add(
                    completes, completes.check(history, Rerun(self._runner, history)), history
                )
        for law in found.laws:
            if why := law.skip_reason(seen):
                found.add(law, [Unchecked(why, routine=True) if isinstance(why, str) else why])
        first = next(iter(seen.histories), None)
        result = AuditResult(
            graph=name,
            seed=self._options.seed,
            examples=self._examples,
            completed=self._completed,
            findings=tuple(found.finding(evidence, first) for evidence in found.causes()),
            skipped=found.skips(),
            ignored=tuple(self._options.ignore),
            nodes_reached=tuple(n for n in self._runner.graph.paths() if n in self._reached),
            nodes_not_reached=tuple(self._unreached()),
            laws={law.id: law.severity for law in seen.laws},
            options=to_json(self._options.recorded(), whole=True),
            min_reach=self._options.min_reach,
            interrupted=self._budget.ran_out,
            threads=self._lives.threads,
            bad_days=self._lives.bad_days,
        )
        if result.saw_enough:
            return result
        told = self._obstacles.told(self._unreached(), interrupted=result.interrupted)
        return replace(result, obstacles=told)

    def _explore(self) -> None:
        if not self._wanted:
            return
        if self._options.strategy is None:
            with contextlib.suppress(Unsatisfiable):  # the full draw reports it
                calibrate(self._space, self._trial, self._watch)
        self._cases.redraw()
        self._generate(self._wanted * 3 // 4)
        self._cases.steering.open_up(everywhere=bool(self._unreached()))
        self._generate(self._wanted)
        self._vary(self._wanted)
        self._live()
        # Unless told how many examples to run, go on while there is more to reach.
        if self._options.examples is None:
            most = _EXTRA_ROUNDS * self._wanted
            self._try_last_resorts(most)
            while self._has_leads() and self._may_go_on(most) and self._generate_one():
                pass
            if self._unreached():
                self._vary(most)
            self._live()

    def _try_last_resorts(self, total: int) -> None:
        """The inputs that got furthest, with replies and answers that would mostly be noise."""
        furthest = sorted(self._seen.histories, key=lambda each: -len(each.nodes))[:_FURTHEST]
        for history in furthest * _LAST_RESORTS if self._has_dialogue else ():
            if not (self._unreached() and self._may_go_on(total)):
                break
            self._runner.environment.stuck = True
            try:
                again = self._runner.run(self._cases.next_again(history.case))
            finally:
                self._runner.environment.stuck = False
            self._examine(again)

    def _live(self) -> None:
        self._lives.go_on([h for h in self._seen.histories if h.finished and h.is_plain])

    def _judge(self, history: History) -> None:
        """A later turn or a bad day counts for the nodes that it reaches, but is no example."""
        self._note_path(history)
        if self._seen.novel and not history.mishaps:
            self._seen.histories.append(history)
        self._found.check(history, self._seen)

    def _trial(self, start: Start) -> History:
        history = self._runner.informed(Case({INPUT: Sample(start)}))
        if is_telling(self._space, history):
            self._found.check(history, self._seen)
        return history

    def _watch(self, start: Start) -> None:
        self._runner.attempt(Case({INPUT: Sample(start)}), detailed=False)

    def _has_leads(self) -> bool:
        """Once every node has run, the branches within them get a budget of work."""
        affordable = self._runner.node_calls < _NODE_CALLS or self._unreached()
        return bool(self._cases.steering and affordable)

    def _calls_left(self) -> float:
        """A large graph gets fewer runs. Work is counted, so that the machine has no say."""
        if self._options.examples is not None or self._examples < _FEWEST_EXAMPLES:
            return math.inf
        return _NODE_CALLS * (3 if self._unreached() else 2) - self._runner.node_calls

    def _may_go_on(self, total: int) -> bool:
        walled_in = not self._completed and self._blocked >= _BLOCKED_IN_A_ROW
        wanted = self._examples - len(self._options.inputs) < total and not walled_in
        return wanted and self._calls_left() >= 0 and self._budget.may_search()

    def _generate(self, total: int) -> None:
        while self._may_go_on(total) and self._generate_one():
            pass

    def _generate_one(self) -> bool:
        if case := self._cases.next_new():
            self._run_example(case)
        return case is not None

    def _run_example(self, case: Case) -> None:
        history = self._runner.run(case)
        if self._options.strategy is None and learn(self._space, history):
            self._cases.redraw()
            if is_telling(self._space, history):
                self._found.check(history, self._seen)
        else:
            self._examine(history)
            self._answer_otherwise(history)

    def _answer_otherwise(self, history: History) -> None:
        """A rule is often about a rare input and one answer at once, which chance seldom joins."""
        has_rules = self._options.rules or self._options.rule_functions
        for answer in history.of(Answer)[:1] if has_rules else ():
            for value in answer.others()[:1]:
                self._judge(self._runner.run(history.case.with_values({answer.site: value})))

    def _vary(self, total: int) -> None:
        """When inputs run out, replies, answers, orders and chance can still lead elsewhere."""
        tried, repeats = set(), 0
        while (self._has_dialogue or self._unreached() or self._has_parallel) and self._may_go_on(
            total
        ):
            self._examine(history := self._runner.run(self._cases.next_again()))
            # Parallel nodes alone give few orders, and those are soon all tried.
            order = (history.case.start, [call.site for call in history.trace.calls])
            repeats = repeats + 1 if safe_repr(order) in tried else 0
            tried.add(safe_repr(order))
            self._has_parallel &= repeats < _REPEATS

    def _examine(self, history: History) -> None:
        self._note(history)
        self._found.check(history, self._seen)
        # Variables are set only to reach a node, since one may turn another provider on.
        self._runner.environment.gates = self._gates if self._unreached() else {}
        if self._seen.novel:
            for call in history.trace.calls:
                self._space.code.meet(call.path, call.shape, call.node)
            self._cases.steering.reached(history.nodes, history.case)

    def _note(self, history: History) -> None:
        self._seen.tally.update({_EXAMPLES: 1, _COMPLETED: int(history.finished)})
        self._blocked = (self._blocked + 1) * bool(history.error and history.of(Connection))
        self._obstacles.note(history)
        self._has_dialogue |= bool(history.guesses or history.conversation or history.of(Answer))
        self._has_dialogue |= bool(history.of(Edit))
        self._has_parallel |= any(len(step.tasks) > 1 for _, step in history.trace.steps())
        self._note_path(history)
        if self._seen.novel or len(self._seen.histories) < _FIRST_HISTORIES:
            self._seen.histories.append(history)

    def _note_path(self, history: History) -> None:
        features = _features(history)
        self._seen.novel = not features <= self._features
        self._features |= features
        self._reached.update(history.nodes)
        nodes = len(self._runner.graph.paths(handlers=False))
        self._on_progress(
            f"{self._examples} runs, {nodes - len(self._unreached())} of {nodes} nodes"
        )

    def _check_graph(self, *, describing: bool) -> None:
        self._seen.shapes = self._runner.tracer.shapes
        for law in self._found.laws:
            if describing or law.severity != "note":
                self._found.add(law, law.check_graph(self._seen))

    def _confirmed(self, evidence: Evidence) -> bool:
        history = evidence.history
        return not history or evidence.law.confirm(
            history, Rerun(self._runner, history), self._seen
        )

    def _unreached(self) -> list[str]:
        graph = self._runner.graph
        return [path for path in graph.paths(handlers=False) if path not in self._reached]


def _features(history: History) -> set[object]:
    """What sets a run's path apart: who wrote what and woke whom, what else happened, how often."""
    features: list[object] = []
    for visit, step in history.trace.steps():
        for task in step.tasks:
            writes = [write for write in step.writes if write.task is task and task.node != START]
            kinds = tuple((write.key, type(write.value).__name__) for write in writes)
            features.append((visit.path(task.node), task.wakes, kinds))
    features += [(call.title, "raised") for call in history.trace.calls if call.error]
    features += {
        (history.paused, history.completed, bool(history.earlier)),
        *map(type, history.events),
    }
    return {(feature, min(count, 2)) for feature, count in Counter(features).items()}
