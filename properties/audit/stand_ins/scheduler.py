"""Stand in for the scheduler: parallel nodes and tools run one at a time, in the case's order."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hypothesis import strategies as st

from properties.audit.core.run import Run
from properties.compat.langgraph.scheduling import Scheduler
from properties.compat.langgraph.trace import current_call, thread_starter

_MOST_DECISIONS = 300
"""In a run that has come this far, such as a long loop, the order is left as it is."""


@contextmanager
def installed(run: Run) -> Iterator[None]:
    def ordered(site: str, names: list[str]) -> list[int]:
        recording = run.recording
        if len(recording.decisions) > _MOST_DECISIONS:
            return list(range(len(names)))
        order = recording.choose(site, _permutations(*names), lambda order: type(order) is list)
        # The graph may have gained or lost a branch since the case was stored.
        places = {name: place for place, name in enumerate(order)}
        return sorted(range(len(names)), key=lambda n: places.get(names[n], len(order)))

    def order_nodes(tasks: Sequence[tuple[str, str]]) -> list[int]:
        sites = [run.recording.trace.site(current_call.get(), *task) for task in tasks]
        return ordered(f"{sites[0]}/order", [site.rpartition("/")[2] for site in sites])

    def order_tools(count: int) -> list[int]:
        calls = [f"call {number + 1}" for number in range(count)]
        return ordered(run.recording.next_site("order of tools"), calls)

    with Scheduler(order_nodes, order_tools, run.learnt.interdependent.update) as scheduler:
        # Nodes may wait for each other, and slow ones would add up to a hang.
        run.process.guard.on_waiting = scheduler.let_go
        yield


def may_be_awaited(run: Run, node: str) -> bool:
    """Such a node, like a thread that a node has started, can neither die nor stand still alone."""
    return node in run.learnt.interdependent or bool(thread_starter.get())


@functools.lru_cache(maxsize=256)
def _permutations(*names: str) -> st.SearchStrategy[list[str]]:
    """An empty one stands for LangGraph's own order, so that a finding shows only what matters."""
    return st.permutations(names).map(lambda order: [] if tuple(order) == names else order)
