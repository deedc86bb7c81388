"""The grader's defaults. Light to import, so that a command can start its workers first."""

from properties.isolation.cores import available_cores
from properties.isolation.pool import Pool

DEFAULT_SEED = 7
DEFAULT_TIMEOUT = 2.0


def start_pool(jobs: int | None = None, *, for_a_reference: bool = False) -> Pool:
    if for_a_reference:
        return Pool(jobs or available_cores(), ["properties.reference.judging"])
    preload = (
        "properties.grading.retrial",
        "properties.grading.behaviour",
        "properties.compat.langgraph.warm_up:warm_up",
    )
    return Pool(jobs or available_cores(), preload)
