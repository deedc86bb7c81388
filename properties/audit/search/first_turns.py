"""The search's first phase: real inputs, drawn inputs, and changes to the cases of the corpus."""

import itertools
import math
import random
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable

from properties.audit.core.case import INPUT, USER, Case, is_input
from properties.audit.core.events import Answer, Connection
from properties.audit.core.history import History
from properties.audit.core.runner import Runner
from properties.audit.generate import loose_lists
from properties.audit.generate.input_space import InputSpace, Start
from properties.audit.generate.json_form import fingerprint, input_from_json
from properties.audit.search.corpus import Corpus
from properties.audit.search.leads import Leads, Rank
from properties.audit.search.splicing import Splicer
from properties.audit.search.untried_tools import UntriedTools
from properties.compat.hypothesis import Sample, Sampled, sample
from properties.drawing import derive_seed, draw
from properties.errors import UsageError
from properties.isolation import heartbeat
from properties.safe_values import safe_repr

DEFAULT_EXAMPLES = 100

_MOST_EXAMPLES = 600
_FEWEST_EXAMPLES = 30
_NODE_CALLS = 4_000
_NODE_CALLS_WHILE_UNREACHED = 6_000
_PATIENCE = 60
"""After so many runs that showed nothing new, only the surest leads are still followed."""
_BLOCKED_IN_A_ROW = 8
_REPEATS = 10
_LAST_RESORTS = 20
_CALLS_OF_A_TOOL = 6
_SPLICES = 5
_REAL_TRIALS = 4


class FirstTurns:
    """`examples` counts its runs, and `finished` those that reached their end.

    `obstacle` is why no input could be drawn, if none could.
    """

    name = "single turns"
    share = 0.5

    def __init__(self, runner: Runner, space: InputSpace, corpus: Corpus, leads: Leads) -> None:
        self.examples = self.finished = 0
        self.obstacle: UsageError | None = None
        self._runner, self._space, self._corpus, self._leads = runner, space, corpus, leads
        self._options = options = runner.options
        self.wanted = DEFAULT_EXAMPLES if options.examples is None else options.examples
        self._chance, self._turns = random.Random(options.seed), itertools.count()
        self._splicer = Splicer(space, self._chance, with_inputs=options.strategy is None)
        self._urgent = deque[Case]()
        self._drawn: Iterator[Sample] | None = None
        self._tried, self._orders = set[str](), set[str]()
        self._tools = UntriedTools(corpus, runner)
        self._work = self._blocked = self._stale = self._repeats = self._last_resorts = 0
        self._can_vary = self._is_parallel = False

    def read_real_inputs(self) -> None:
        """All are read before any runs, so that a bad one is refused at once."""
        if not self._options.inputs:
            return
        self._urgent.clear()
        context = sample(self._space.around(st.none())).value.context
        for number, value in enumerate(self._options.inputs, start=1):
            heartbeat.restart_clock()
            given = input_from_json(self._runner.graph, value, f"Input {number}")
            self._urgent.append(Case({INPUT: Sample(Start(given, context, number))}, real=True))

    def learn_from_real_inputs(self, has_time: Callable[[], bool]) -> None:
        """They may show what a list holds, and are then read again as lists of that kind."""
        run, graph = self._runner.informed, self._runner.graph
        if graph.list_kinds:
            self.read_real_inputs()
        for number in range(min(len(self._options.inputs), _REAL_TRIALS)):
            while has_time() and loose_lists.keys_in(self._space):
                if not loose_lists.learn_kind(self._space, run(self._urgent[number]), run):
                    break
                self.read_real_inputs()

    def try_again(self, case: Case | None) -> None:
        """More is now known about what to pass, so the inputs are drawn anew.

        The `case` that showed it is run again, since it may be the only way to its branch.
        """
        self._drawn = None
        if case:
            self._urgent.append(self._up_to_date(case))

    def renew_patience(self) -> None:
        """A later turn has shown something new, so its leads are worth following."""
        self._stale = 0

    def next_case(self) -> Case | None:
        if self._urgent:
            return self._urgent.popleft()
        generated = self.examples - len(self._options.inputs)
        if not self.wanted or (not self.finished and self._blocked >= _BLOCKED_IN_A_ROW):
            return None
        turn = next(self._turns)
        if self._options.examples is not None:
            return self._usual(turn, generated) if generated < self.wanted else None
        most = _NODE_CALLS_WHILE_UNREACHED if self._corpus.unreached() else _NODE_CALLS
        if generated >= _FEWEST_EXAMPLES and self._work > most:
            return None
        if generated < self.wanted and (case := self._usual(turn, generated)):
            return case
        return self._further(turn) if generated < _MOST_EXAMPLES else None

    def take(self, history: History, work: int, *, is_new: bool) -> None:
        self._runner.learnt.needs_unusual = False
        self.examples += 1
        if history.is_plain and (is_new or self.examples <= _FEWEST_EXAMPLES):
            self._splicer.add(history, is_new=is_new)
        if is_new and USER in history.case.decisions and not history.case.real:
            users = range(len(self._options.contexts))
            as_others = (history.case.with_values({USER: number}) for number in users)
            self._is_new(history.case)
            self._urgent += (
                replace(case, seed=self._seed(self.examples))
                for case in as_others
                if self._is_new(case)
            )
        self.finished += history.finished
        self._work += work
        self._stale = 0 if is_new else self._stale + 1
        self._blocked = (self._blocked + 1) * bool(history.error and history.of(Connection))
        self._can_vary |= bool(history.guesses or history.conversation)
        self._can_vary |= bool(history.of(Answer) or history.edits)
        self._is_parallel |= any(len(step.tasks) > 1 for _, step in history.trace.steps())
        order = safe_repr((history.case.start, [call.site for call in history.trace.calls]))
        self._repeats = self._repeats + 1 if order in self._orders else 0
        self._orders.add(order)

    def _usual(self, turn: int, generated: int) -> Case | None:
        """Two runs in three follow a lead, while there are good ones. Half the rest are spliced."""
        if case := self._tools.next_case(most_tries=1):
            return self._ready(case, turn)
        is_late = 4 * generated >= 3 * self.wanted
        worst = self._worst_rank() if is_late else min(self._worst_rank(), Rank.GUESS)
        led = self._led(worst, turn) if turn % 3 else None
        return (
            led
            or (self._spliced(turn) if turn % 2 else None)
            or self._fresh(turn)
            or self._led(self._worst_rank(), turn)
            or self._spliced(turn)
            or self._varied(turn)
        )

    def _further(self, turn: int) -> Case | None:
        """Past the usual number of examples, go on while there is more to reach."""
        is_patient = self._stale < _PATIENCE * (2 if self._corpus.unreached() else 1)
        is_open = self._corpus.unreached() or self._corpus.has_gaps()
        worst = self._worst_rank() if is_open else Rank.EXPERIMENT
        if led := self._led(worst if is_patient else Rank.NEW_OUTCOME, turn):
            return led
        if not self._corpus.unreached():
            return None
        if self._can_vary and self._last_resorts < _LAST_RESORTS:
            self._last_resorts += 1
            furthest = sorted(self._corpus.first_turns(), key=lambda turn: -len(turn.nodes))[:4]
            self._runner.learnt.needs_unusual = True
            start = self._chance.choice(furthest).case.decisions[INPUT]
            return Case({INPUT: start}, self._seed(turn))
        if not is_patient:
            return None
        return (self._spliced(turn) if turn % 2 else None) or self._varied(turn)

    def _worst_rank(self) -> Rank:
        if self._corpus.unreached():
            return Rank.UNUSUAL_INPUT
        return Rank.GUESS if self._corpus.has_gaps() else Rank.OTHER_ROW

    def _led(self, worst: Rank, turn: int) -> Case | None:
        case = self._leads.pop(worst, self._is_new)
        if case is None and self.examples >= min(_FEWEST_EXAMPLES, self.wanted // 2):
            case = self._tools.next_case(most_tries=_CALLS_OF_A_TOOL)
        return case and self._ready(case, turn)

    def _spliced(self, turn: int) -> Case | None:
        cases = filter(None, (self._splicer.spliced() for _ in range(_SPLICES)))
        case = next(filter(self._is_new, cases), None)
        return case and self._ready(case, turn)

    def _ready(self, changed: Case, turn: int) -> Case:
        return replace(self._up_to_date(changed), seed=self._seed(turn), real=False)

    def _fresh(self, turn: int) -> Case | None:
        if self._drawn is None:
            self._drawn = iter(self._draw())
        start = next(self._drawn, None)
        return Case({INPUT: start}, self._seed(turn)) if start else None

    def _draw(self) -> list[Sample]:
        own, seed = self._options.strategy, derive_seed(self._options.seed, "input")
        count = max(self.wanted + len(self._options.inputs) - self.examples, self.wanted // 4)
        try:
            strategy = self._space.strategy() if own is None else self._space.around(own)
            # Half as many again, since some draws repeat.
            drawn = draw(Sampled(strategy), seed, count + count // 2 + 2)
        except (Unsatisfiable, UsageError) as error:
            self.obstacle = (
                error
                if isinstance(error, UsageError)
                else UsageError(
                    "No generated input met the constraints of the input schema. Supply real ones "
                    "with --inputs."
                )
            )
            if not self._options.has_real_cases:
                raise self.obstacle from None
            return []
        return list({fingerprint(vars(start.value)): start for start in drawn}.values())

    def _varied(self, turn: int) -> Case | None:
        """A case of the corpus, with its replies, answers, orders and chance drawn again."""
        # Parallel nodes alone give few orders, and those are soon all tried.
        has_orders = self._is_parallel and self._repeats < _REPEATS
        histories = self._corpus.first_turns()
        if not (histories and (self._can_vary or has_orders or self._corpus.unreached())):
            return None
        case = histories[turn % len(histories)].case
        later = [site for site in case.decisions if not is_input(site)]
        kept = math.floor(len(later) * self._chance.random()) if turn % 2 else 0
        return replace(case.without(*later[kept:]), seed=self._seed(turn))

    def _is_new(self, case: Case) -> bool:
        values = {site: decision.value for site, decision in case.decisions.items()}
        parts = [vars(value) if is_input(site) else value for site, value in values.items()]
        count = len(self._tried)
        self._tried.add("".join(map(fingerprint, parts)))
        return len(self._tried) > count

    def _up_to_date(self, case: Case) -> Case:
        if self._options.strategy is not None:
            return case
        starts = {site: case.decisions[site].value for site in case.decisions if is_input(site)}
        current = {site: self._space.brought_up_to_date(start) for site, start in starts.items()}
        return case.with_values({s: new for s, new in current.items() if new is not starts[s]})

    def _seed(self, turn: int) -> int | None:
        """The first case is the simplest of all."""
        return derive_seed(self._options.seed, f"case {turn}") if turn else None
