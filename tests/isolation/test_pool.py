import os

import psutil
import pytest

from properties import UsageError
from properties.isolation.jobs import Bug, Done, Job, Unjudged
from properties.isolation.pool import Pool
from tests.isolation.support import job, new_pool

pytestmark = pytest.mark.any_langgraph


def test_each_job_gets_its_outcome():
    jobs = [Job("math:sqrt", number, 1.0) for number in (-1, *range(30))]
    with new_pool(2) as pool:
        outcomes = {job.argument: outcome for job, outcome in pool.run(jobs)}
    assert outcomes[16] == Done(4.0) and len(outcomes) == 31
    assert isinstance(outcomes[-1], Bug) and "ValueError" in outcomes[-1].traceback


def test_outcomes_of_an_abandoned_run_do_not_reach_the_next():
    with new_pool(1) as pool:
        next(pool.run(Job("math:sqrt", 4, 1.0) for _ in range(5)))
        assert [outcome for _, outcome in pool.run([Job("math:sqrt", 9, 1.0)])] == [Done(3.0)]


def test_host_that_cannot_start_is_a_set_up_error():
    with Pool(1, ["no_such_module"]) as pool:
        for _ in range(2):
            with pytest.raises(UsageError, match="ended unexpectedly"):
                list(pool.run([Job("math:sqrt", 4, 1.0)]))
            pool._host.wait()  # its pipe closes a moment before it has ended


def test_unused_pool_leaves_no_process():
    before = psutil.Process(os.getpid()).children()
    Pool(1).close()
    assert psutil.Process(os.getpid()).children() == before


def test_a_job_whose_files_are_removed_while_it_waits_is_unjudged():
    remove_the_next = "import shutil\ntime.sleep(0.2)\nshutil.rmtree('../../1')"
    with new_pool(1) as pool:
        outcomes = [outcome for _, outcome in pool.run([job(remove_the_next), job(""), job("")])]
    assert outcomes == [Done(None), Unjudged("Its temporary files were removed."), Done(None)]
