"""Stand in for the seed of `random`."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

from properties.audit.core.run import Run
from properties.audit.generate.parts import one_of
from properties.compat.langgraph.scheduling import before_each_task
from properties.compat.langgraph.trace import current_call

_SEEDS = one_of(range(10_000))


@contextmanager
def installed(run: Run) -> Iterator[None]:
    """Each run of a node gets a seed of its own, so that what the others draw has no say in it."""

    def reseed(node: str, task: str) -> None:
        recording = run.recording
        site = recording.trace.site(current_call.get(), node, task)
        seed = recording.choose(f"{recording.trace.turn}/random", _SEEDS)
        random.seed(f"{seed} {site} {recording.trace.resumes} {recording.repeat}")

    state = random.getstate()
    try:
        with before_each_task(reseed):
            yield
    finally:
        random.setstate(state)
