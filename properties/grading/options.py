"""The grader's defaults and its pool. Light to import, so that a command can start that first."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from properties.isolation.cores import available_cores
from properties.isolation.pool import Pool

DEFAULT_SEED = 7
DEFAULT_TIMEOUT = 2.0

_FOR_A_LAB = (
    "properties.compat.deferring:defer_clients",
    "properties.grading.retrial",
    "properties.grading.behaviour",
    "properties.compat.langgraph.warm_up:warm_up",
)
_FOR_A_REFERENCE = ("properties.reference.retrial", "properties.reference.side:warm_up")
_OBJECTS_TO_COLLECT = 100_000

_started_ahead: dict[bool, Pool] = {}


def start_pool(jobs: int | None = None, *, for_a_reference: bool = False) -> Pool:
    preload = _FOR_A_REFERENCE if for_a_reference else _FOR_A_LAB
    pool = _started_ahead.pop(for_a_reference, None) or Pool(1, preload)
    pool.jobs = jobs or available_cores()
    return pool


@contextmanager
def head_start(for_a_reference: bool) -> Iterator[None]:
    """Have the next pool's host import LangGraph while the command still reads its arguments.

    The command's own imports leave little garbage, so it is collected less often meanwhile.
    """
    _started_ahead[for_a_reference] = start_pool(for_a_reference=for_a_reference)
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_TO_COLLECT)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        if unused := _started_ahead.pop(for_a_reference, None):
            unused.close()
