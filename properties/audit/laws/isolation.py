"""Runs that share a process: `isolated` and `non-blocking`."""

from collections.abc import Iterator

from properties.audit.core import faults
from properties.audit.core.case import Site, series_of
from properties.audit.core.events import Blocking, Effect, InjectedFault
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Law, Seen, Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.generate.marking import is_marked
from properties.audit.laws import places
from properties.audit.laws.comparison import keys_among, steady_differences, symptom
from properties.audit.laws.leaks import leaks
from properties.audit.laws.wording import capital, listed, show

_ORDERS_TRIED = 3


def _is_worth_comparing(history: History, seen: Seen) -> bool:
    if history.faults:
        return True
    groups = {("order", series_of(site)) for site in _reversed_orders(history)}
    seen.tally.update(groups)
    return any(seen.tally[each] <= _ORDERS_TRIED for each in groups)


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
        if not is_marked(history.start) and (leak := next(leaks(history), None)):
            call, where, value = leak
            how = "had just run" if other.name == faults.OTHER_FIRST else "ran at the same time"
            yield Violation(
                about=("leak", call.path),
                message=f"{capital(call.title)} {where} {show(value)}, which comes from the input "
                f"of another thread that {how}.",
                location=places.around(call),
                node=call.path,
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
        calls = [call for call in history.trace.calls if not call.router]
        for first in (call for call in calls if call.site == site.removesuffix("/order")):
            beside = [c for c in calls if c.parent is first.parent and c.step == first.step]
            orders[site] = list(dict.fromkeys(c.site.rpartition("/")[2] for c in beside))[::-1]
    return orders


def _depends_on_order(
    history: History, rerun: Rerun, orders: dict[Site, list[str]]
) -> Iterator[Violation]:
    def as_it_was() -> History:
        return rerun(calm=True, detailed=False)

    def turned() -> History:
        return rerun(case=history.case.with_values(orders), calm=True, detailed=False)

    nodes = sorted({name.partition("#")[0] for order in orders.values() for name in order})
    if any(call.pauses for call in history.trace.calls if call.node in nodes):
        return  # their questions would come in another order too
    usual, other = as_it_was(), turned()
    if usual.finished and not other.undecided:
        parts, _ = steady_differences(usual, other, as_it_was, turned, thorough=rerun.thorough)
        for _ in parts[:1]:
            yield Violation(
                about=("order", nodes),
                message=f"When {listed(nodes)} run in another order, "
                f"{symptom(usual, other, parts)}",
                location=places.around(next(c for c in history.trace.calls if c.node in nodes)),
                key=next(iter(keys_among(parts)), None),
                hint="Let parallel nodes share nothing but the state, through their updates.",
                hardening=any(map(_is_change, history.events)),
                follows=(Cause("replay"), Cause("state-untouched"), Cause("reducer-pure")),
            )


def _is_change(event: object) -> bool:
    """A request whose answer is read may be just a search."""
    return isinstance(event, Effect) and not event.is_read
