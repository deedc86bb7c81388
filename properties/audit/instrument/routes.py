"""A router's map is a lookup too, which LangGraph makes in place of the user's code."""

import functools
from collections.abc import Iterable, Iterator

from properties.audit.core.observations import Condition, Operand, Probe
from properties.audit.instrument.operands import Table, is_scalar, plain
from properties.compat.langgraph.shape import Shape
from properties.compat.langgraph.trace import Call


def route_lookups(calls: Iterable[Call]) -> Iterator[Condition]:
    for call in calls:
        router = call.router
        if (
            router
            and router.ends
            and call.finished
            and is_scalar(answer := plain(call.returned, 0))
        ):
            probe, routes = _lookup(call.shape, call.shape.routers.index(router))
            known = Operand(routes, is_literal=True)
            yield Condition(probe, call, "in", Operand(answer), known, answer in routes)


@functools.lru_cache(maxsize=1024)
def _lookup(graph: Shape, router: int) -> tuple[Probe, Table]:
    ends = graph.routers[router].ends or {}
    return Probe("", 0, "route"), Table({plain(answer, 0): node for answer, node in ends.items()})
