"""Runs that share a process: `isolated` and `non-blocking`."""

from collections.abc import Iterator

from properties.audit.core import faults
from properties.audit.core.case import Site, series_of
from properties.audit.core.events import Blocking, Effect, InjectedFault
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Law, Seen, Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.generate.marking import is_marked
from properties.audit.laws import leaks, places
from properties.audit.laws.comparison import keys_among, outcome, steady_differences, symptom
from properties.audit.laws.leaks import Leak
from properties.audit.laws.wording import capital, listed
from properties.compat.langgraph.trace import Call
from properties.sameness import changed_keys

_ORDERS_TRIED = 3


def _is_worth_comparing(history: History, seen: Seen) -> bool:
    if history.faults:
        return True
    groups = {("order", series_of(site)) for site in _reversed_orders(history)}
    return seen.is_due(groups, _ORDERS_TRIED)


@law(
    "isolated",
    "warning",
    "Keep what belongs to one thread in its state or its context, and not in an object or a cache "
    "that all threads share.",
    worth_checking=_is_worth_comparing,
    faults=faults.OTHER_THREAD,
)
def isolated(history: History, rerun: Rerun) -> Iterator[Violation]:
    for other in history.of(InjectedFault):
        found = (
            [] if is_marked(history.start) else [*leaks.outlets(history), *leaks.writes(history)]
        )
        if found:
            how = "had just run" if other.name == faults.OTHER_FIRST else "ran at the same time"
            yield Violation(
                about=("leak", found[0].call.path),
                message=f"{capital(str(found[0]))}, which comes from the input of another thread "
                f"that {how}.",
                # The nodes that only pass it on share this line, and so are one finding.
                location=places.around(_first_to_have_it(found)),
                node=found[0].call.path,
                # A file or a database may be meant for all.
                hardening=any(map(_is_change, other.others)) or None,
            )
    if orders := _reversed_orders(history):
        yield from _depends_on_order(history, rerun, orders)


def _blocked_loop(history: History, _: Rerun) -> Iterator[Violation]:
    for each in history.of(Blocking):
        yield Violation(
            about=(each.node, each.what),
            message=f"{capital(each.call.title if each.call else 'a node')} waits for {each.what} "
            "without `await`, so every other run on the event loop stands still.",
            location=each.location,
            node=each.node,
            hardening=False,
        )


non_blocking = Law(
    "non-blocking",
    "warning",
    "Await the async form of the call, use asyncio.to_thread, or make the node a plain `def`.",
    _blocked_loop,
)


def _reversed_orders(history: History) -> dict[Site, list[str]]:
    """Each superstep of several nodes, with those in the opposite order."""
    orders: dict[Site, list[str]] = {}
    if not (history.finished and history.is_plain):
        return orders
    for site in (site for site in history.case.decisions if site.endswith("/order")):
        calls = history.trace.node_calls()
        for first in (call for call in calls if call.site == site.removesuffix("/order")):
            beside = [c for c in calls if c.parent is first.parent and c.step == first.step]
            orders[site] = list(dict.fromkeys(c.site.rpartition("/")[2] for c in beside))[::-1]
    return orders


def _depends_on_order(
    history: History, rerun: Rerun, orders: dict[Site, list[str]]
) -> Iterator[Violation]:
    def as_it_was() -> History:
        return rerun(calm=True, detailed=False)

    def turned(which: dict[Site, list[str]] = orders) -> History:
        return rerun(case=history.case.with_values(which), calm=True, detailed=False)

    nodes = _nodes_in(orders)
    if any(call.pauses for call in history.trace.calls if call.node in nodes):
        return  # their questions would come in another order too
    usual, other = as_it_was(), turned()
    if not usual.finished or other.undecided:
        return
    parts, _ = steady_differences(usual, other, as_it_was, turned, thorough=rerun.thorough)
    if not parts:
        return
    alone = [{site: order} for site, order in orders.items() if len(orders) > 1]
    telling = (
        one for one in alone if parts[0] in changed_keys(outcome(usual), outcome(turned(one)))
    )
    culprits = _nodes_in(next(telling, orders))
    first = next(call for call in history.trace.calls if call.node in culprits)
    yield Violation(
        about=("order", nodes),
        message=f"When {listed(culprits)} run in another order, {symptom(usual, other, parts)}",
        location=places.around(first),
        node=first.path,
        key=next(iter(keys_among(parts)), None),
        hint="Let parallel nodes share nothing but the state, through their updates.",
        # Runs that differ in their other parallel nodes show one cause.
        is_habit=True,
        hardening=any(map(_is_change, history.events)),
        follows=(Cause("replay"), Cause("state-untouched"), Cause("reducer-pure")),
    )


def _nodes_in(orders: dict[Site, list[str]]) -> list[str]:
    return sorted({name.partition("#")[0] for order in orders.values() for name in order})


def _first_to_have_it(found: list[Leak]) -> Call:
    """The innermost call whose state did not hold the mark yet."""
    unaware = (leak.call for leak in found if not is_marked(leak.call.given))
    return max(unaware, key=lambda call: len(call.lineage), default=found[0].call)


def _is_change(event: object) -> bool:
    """A request whose answer is read may be just a search."""
    return isinstance(event, Effect) and not event.is_read
