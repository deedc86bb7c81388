"""A turn in progress, as the stand-ins see it: they choose from it, and record to it."""

import itertools
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from hypothesis.strategies import SearchStrategy

from properties.audit import source
from properties.audit.core.case import BEFORE, OTHER, Case, Site
from properties.audit.core.events import Effect, Event, InjectedFault
from properties.audit.core.faults import SUFFIX, Chance
from properties.audit.core.observations import Observed
from properties.audit.core.options import Options
from properties.audit.core.trouble import own_work
from properties.audit.generate import offering
from properties.audit.generate.input_space import Start
from properties.audit.generate.uses import Use
from properties.audit.generate.vocabulary import Vocabulary
from properties.audit.generate.watching import Watch
from properties.audit.instrument.instrumenter import Instrumenter
from properties.audit.stand_ins.memory import Memory
from properties.compat.hypothesis import Sample, sample
from properties.compat.langgraph.trace import Call, Trace, current_call
from properties.drawing import derive_seed
from properties.isolation.guard import Guard
from properties.safe_values import safe_repr
from properties.sameness import snapshot

T = TypeVar("T")
E = TypeVar("E", bound=Event)


@dataclass(eq=False)
class Recording:
    """`repeat` counts the earlier runs of this same case, and is 0 for the one that is judged.

    `unfit` has the sites whose value in the case could not be used. `gave_up` is why a stand-in
    had no valid value, and `kept_looping` says that a model was asked round after round.
    `guesses` names each use of a made-up value, and `watch` is on in a trial run that learns them.
    `parse_errors` has those of `strptime`, which code often catches. `moments` has, for each event,
    how many calls came before it. With `plain` replies, the content of each is a string. `loop`
    is the event loop that runs the graph. `offered` has the team's own values.
    """

    case: Case = field(default_factory=lambda: Case({}))
    repeat: int = 0
    on_decision: Callable[[Site, Any], None] = lambda *_: None
    trace: Trace = field(default_factory=Trace)
    decisions: dict[Site, Sample] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    unfit: list[Site] = field(default_factory=list)
    gave_up: str | None = None
    kept_looping: bool = False
    guesses: list[object] = field(default_factory=list)
    parse_errors: list[BaseException] = field(default_factory=list)
    watch: Watch = field(default_factory=Watch)
    moments: list[int] = field(default_factory=list)
    chances: list[Chance] = field(default_factory=list)
    plain: bool = False
    observed: Observed = field(default_factory=Observed)
    loop: object = None
    offered: offering.Offered = field(default_factory=dict)
    run_other_thread: Callable[[], None] = lambda: None
    _of_kind: dict[type, list[Any]] = field(default_factory=lambda: defaultdict(list))
    _uses: dict[tuple[Call | None, str], Iterator[int]] = field(
        default_factory=lambda: defaultdict(lambda: itertools.count(1))
    )

    @property
    def start(self) -> Start:
        return self.case.start_of(self.trace.turn)

    @own_work
    def choose(
        self,
        site: Site,
        options: SearchStrategy[T],
        fits: Callable[[Any], bool] = lambda _: True,
        is_made_up: bool = True,
    ) -> T:
        """The one source of chance: the case's value if it `fits`, or else one of `options`.

        A site keeps its value, so a node that is resumed or retried gets the same again.
        """
        if site not in self.decisions:
            given, seed = self.case.decisions.get(site), self.case.seed
            if given is None:
                seed = None if seed is None else derive_seed(seed, site)
                given = sample(options, seed)
                if self.offered and is_made_up:
                    filled = offering.within(given.value, self.offered, seed)
                    if filled != given.value and _holds(fits, filled):
                        given = Sample(filled)
            elif not self.repeat and not _holds(fits, given.value):
                self.unfit.append(site)
                given = sample(options, choices=given.choices)
            self.decisions[site] = given
            self.on_decision(site, given.value)
        value: T = self.decisions[site].value
        return value

    def refine(self, site: Site, value: T) -> T:
        """The site's value has gained what the code reads of it. The case now holds that."""
        if value != self.decisions[site].value:
            self.decisions[site] = Sample(value)
        return value

    def fault(
        self, site: Site, ordinary: Sequence[str] = (), unlikely: Sequence[str] = ()
    ) -> InjectedFault | None:
        """Which of these goes wrong here, if any. Nothing does twice, so a retry gets through."""
        site, names = site + SUFFIX, [*ordinary, *unlikely]
        if site in self.decisions or self.trace.turn.startswith((OTHER, BEFORE)):
            return None
        if (given := self.case.decisions.get(site)) is None or given.value not in names:
            self.chances += [Chance(site, name) for name in names]
            return None
        self.decisions[site] = given
        self.on_decision(site, given.value)
        self.record(
            fault := InjectedFault(
                current_call.get(), given.value, site, given.value not in ordinary
            )
        )
        return fault

    def lasting(self, name: str) -> InjectedFault | None:
        """The fault of that name, if it has happened in this turn."""
        found = (each for each in self.so_far(InjectedFault) if each.name == name)
        return next(found, None) if self.case.faults else None

    def next_site(self, name: str) -> Site:
        """The site for the running node's next use of `name`."""
        call = current_call.get()
        use = next(self._uses[call, name])
        return f"{call.site if call else self.trace.turn}/{name}{f' {use}' if use > 1 else ''}"

    def record(self, event: Event) -> None:
        self.events.append(event)
        self._of_kind[type(event)].append(event)
        self.moments.append(len(self.trace.calls))

    def record_effect(self, name: str, arguments: list[Any]) -> None:
        self.record(Effect(current_call.get(), name, snapshot(arguments), source.called_from()))

    def so_far(self, kind: type[E]) -> list[E]:
        return [*self._of_kind[kind]]


@dataclass(eq=False)
class Environment:
    """What the stand-ins share through one audit.

    `supplied` has the variables that were given a placeholder, and `offline` the paths
    of the nodes that have failed for want of a connection. A stand-in that has `adapted` wants the
    run, or the import, to start again. A node `may_be_awaited` by another that runs beside it. The
    search is `stuck` once its usual replies and answers have left a node unreached.

    `before_invoke` may replace the input of a start or a resume, and change its options.
    `known_answer` has what a person has said to that question in another run, and `known_reply`
    what a model has said at that site, if that passes the given test.
    """

    options: Options
    guard: Guard
    scratch: Path
    owns_process: bool = False
    own_folders: Sequence[Path] = ()
    # Not a context variable: threads that a node starts itself would not inherit one.
    recording: Recording = field(default_factory=Recording)
    supplied: dict[str, str] = field(default_factory=dict)
    offline: set[str] = field(default_factory=set)
    uses: dict[object, Use] = field(default_factory=dict)
    adapted: bool = False
    stuck: bool = False
    loaded: bool = False
    closed: bool = False
    after_load: list[Callable[[], None]] = field(default_factory=list)
    before_run: list[Callable[[], None]] = field(default_factory=list)
    after_error: list[Callable[[BaseException], None]] = field(default_factory=list)
    on_connection: Callable[[str | None], None] = lambda method: None
    may_be_awaited: Callable[[str], bool] = lambda node: False
    on_wait: list[Callable[[str, bool], None]] = field(default_factory=list)
    before_invoke: Callable[[Any, dict[str, Any]], Any] = lambda value, _: value
    known_answer: Callable[[Call, Any], Sample | None] = lambda *_: None
    known_reply: Callable[[Site, Any, Callable[[Any], bool]], Sample | None] = lambda *_: None
    _thread: int = field(default_factory=threading.get_ident)

    def __post_init__(self) -> None:
        self.memory = Memory()
        self.instrumenter = Instrumenter(self._on_instrumenting)
        self.vocabulary = Vocabulary(self.instrumenter.is_written)

    @property
    def words(self) -> Sequence[str]:
        return self.vocabulary.words

    def _on_instrumenting(self) -> None:
        self.memory.follow(self.instrumenter.functions)
        self.adapted = True

    def is_ours(self) -> bool:
        """Whether this thread works for the audit, and not for the program that has called it."""
        return not self.closed and (
            self.owns_process
            or threading.get_ident() == self._thread
            or self.guard.has_started_this_thread()
            # Last, since Hypothesis reads the clock during a garbage collection, and to read a
            # context variable while it is being reset leaves Python's cache of it stale.
            or current_call.get() is not None
        )

    @property
    def last_resort_seconds(self) -> float:
        """The limit from outside is for what no exception can stop, so it comes later."""
        return 3 * self.options.timeout + 10

    def wait(self, what: str, *, awaited: bool = False) -> None:
        """Here a real run would wait for something slow."""
        for listen in self.on_wait if current_call.get() else ():
            listen(what, awaited)

    def watching(self) -> Watch:
        return self.recording.watch

    def begin(self, recording: Recording) -> None:
        self.recording = Recording()
        self.instrumenter.observer.switch_to(Observed())
        self.memory.reset()
        for prepare in self.before_run:
            prepare()
        self.recording, self.adapted = recording, False

    @own_work
    def learn_from(self, error: BaseException) -> None:
        try:
            for learn in self.after_error:
                learn(error)
        except Exception as ours:
            ours.add_note(f"It was looking into {safe_repr(error)}, at {source.raised_at(error)}.")
            raise


def _holds(fits: Callable[[Any], bool], value: Any) -> bool:
    """A stored value may be of any form, such as text where JSON is now wanted."""
    try:
        return fits(value)
    except Exception:
        return False
