"""A run in progress, as the stand-ins see it: they choose from it, and record to it."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hypothesis.strategies import SearchStrategy

from properties.audit.core.case import Case, Site
from properties.audit.core.events import Event
from properties.audit.core.options import Options
from properties.compat.hypothesis import Sample, sample
from properties.compat.langgraph.trace import TURN, Call, Trace, current_call
from properties.drawing import derive_seed
from properties.isolation.guard import Guard

T = TypeVar("T")
E = TypeVar("E", bound=Event)


@dataclass(eq=False)
class Recording:
    """`repeat` counts the earlier runs of this same case, and is 0 for the one that is judged.

    `unfit` has the sites whose value in the case could not be used. `gave_up` is why a stand-in
    had no valid value, and `kept_looping` says that a model was asked round after round.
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
    _uses: dict[tuple[Call | None, str], Iterator[int]] = field(
        default_factory=lambda: defaultdict(lambda: itertools.count(1))
    )

    def choose(
        self, site: Site, options: SearchStrategy[T], fits: Callable[[Any], bool] = lambda _: True
    ) -> T:
        """The one source of chance: the case's value if it `fits`, or else one of `options`.

        A site keeps its value, so a node that is resumed or retried gets the same again.
        """
        if site not in self.decisions:
            given, seed = self.case.decisions.get(site), self.case.seed
            if given is None:
                given = sample(options, None if seed is None else derive_seed(seed, site))
            elif not self.repeat and not _holds(fits, given.value):
                self.unfit.append(site)
                given = sample(options, choices=given.choices)
            self.decisions[site] = given
            self.on_decision(site, given.value)
        value: T = self.decisions[site].value
        return value

    def next_site(self, name: str) -> Site:
        """The site for the running node's next use of `name`."""
        call = current_call.get()
        use = next(self._uses[call, name])
        return f"{call.site if call else TURN}/{name}{f' {use}' if use > 1 else ''}"

    def record(self, event: Event) -> None:
        self.events.append(event)

    def so_far(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]


@dataclass(eq=False)
class Environment:
    """What the stand-ins share through one audit.

    `words` are the texts that the graph's code looks for. `offline` has the paths of the nodes
    that have failed for want of a connection.
    """

    options: Options
    guard: Guard
    # Not a context variable: threads that a node starts itself would not inherit one.
    recording: Recording = field(default_factory=Recording)
    words: Sequence[str] = ()
    offline: set[str] = field(default_factory=set)


def _holds(fits: Callable[[Any], bool], value: Any) -> bool:
    """A stored value may be of any form, such as text where JSON is now wanted."""
    try:
        return fits(value)
    except Exception:
        return False
