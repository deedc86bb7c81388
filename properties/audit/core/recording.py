"""A turn in progress, as the stand-ins see it: they choose from it, and record to it."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hypothesis.strategies import SearchStrategy

from properties.audit import source
from properties.audit.core.case import BEFORE, OTHER, Case, Site
from properties.audit.core.events import Effect, Event, InjectedFault
from properties.audit.core.faults import SUFFIX, Chance
from properties.audit.core.observations import Observed
from properties.audit.core.trouble import own_work
from properties.audit.generate import offering
from properties.audit.generate.input_space import Start
from properties.audit.generate.watching import Watch
from properties.compat.hypothesis import Sample, sample
from properties.compat.langgraph.trace import Call, Trace, current_call
from properties.drawing import derive_seed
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
                    if filled != given.value and holds(fits, filled):
                        given = Sample(filled)
            elif not self.repeat and not holds(fits, given.value):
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

    def record_effect(self, name: str, arguments: list[Any], **traits: Any) -> None:
        call, location = current_call.get(), source.called_from()
        self.record(Effect(call, name, snapshot(arguments), location, **traits))

    def so_far(self, kind: type[E]) -> list[E]:
        return [*self._of_kind[kind]]


def holds(fits: Callable[[Any], bool], value: Any) -> bool:
    """A stored value may be of any form, such as text where JSON is now wanted."""
    try:
        return fits(value)
    except Exception:
        return False
