"""What the machine does to a worker is never the job's accident."""

import errno
import os
import sys

import pytest

from properties import UsageError
from properties.isolation import heartbeat
from properties.isolation import pool as pools
from properties.isolation.jobs import MEGABYTE, Done, Job, Unjudged
from properties.isolation.pool import Pool
from tests.isolation.support import BURN, crowded_core, job, new_pool, outcome

pytestmark = [
    pytest.mark.any_langgraph,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells why a process waits"),
]

IN_THREADS = """
for _ in range(12):
    thread = threading.Thread(target=burn, args=[0.01])
    thread.start()
    thread.join()
"""
IN_A_CHILD = "os.wait() if os.fork() else os._exit(burn(0.12) or 0)"


@pytest.fixture
def broken_host(monkeypatch, tmp_path):
    """A pool whose host has first run some code, which stands in for a fault of the machine."""

    def start(code, jobs=1):
        (tmp_path / "fault.py").write_text(code)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        return new_pool(jobs, "fault")

    return start


def test_waiting_for_a_core_is_not_charged(pool):
    outcome(pool, "")
    with crowded_core() as core:
        start = f"{BURN}\nos.sched_setaffinity(0, [{core}])\n"
        jobs = [job(start + code, 0.2) for code in ("burn(0.12)", IN_THREADS, IN_A_CHILD)]
        assert [each for _, each in pool.run(jobs)] == [Done(None)] * 3


def test_a_sleeper_lets_another_worker_in_and_one_that_is_held_up_does_not():
    with new_pool(1) as pool:
        for code, first in [("time.sleep(60)", 1), ("os.kill(os.getpid(), signal.SIGSTOP)", 0)]:
            jobs = [job(code, 0.5, patience=1), job("")]
            assert next(each for each, _ in list(pool.run(jobs))) is jobs[first]


def test_a_stopped_worker_is_given_up(pool):
    found = outcome(pool, "os.kill(os.getpid(), signal.SIGSTOP)", 0.05, patience=0.3)
    assert isinstance(found, Unjudged) and "was stopped" in found.traceback


@pytest.mark.parametrize(
    "code",
    [
        "while True: time.sleep(0.01)",
        "subprocess.run(['sleep', '60'])",
        "os.fork() and os.wait()\nwhile True: pass",
        "signal.signal(signal.SIGUSR1, signal.SIG_IGN)\ntime.sleep(60)",
    ],
)
def test_a_real_wait_is_still_an_accident(code, pool):
    assert outcome(pool, code, 0.1).kind == "wait"


@pytest.mark.parametrize("sign", ["SIGKILL", "SIGTERM"])
def test_a_kill_from_outside_is_not_judged(sign, pool):
    found = outcome(pool, f"os.kill(os.getpid(), signal.{sign})")
    assert isinstance(found, Unjudged) and sign in found.traceback


def test_a_kill_above_the_memory_limit_is_an_accident(broken_host):
    code = "hoard = b'x' * 150 * 2**20\nos.kill(os.getpid(), signal.SIGKILL)"
    with broken_host("from properties.isolation import host\nhost._INSPECT_EVERY = 60") as pool:
        assert outcome(pool, code, memory=120 * MEGABYTE).kind == "memory"


def test_death_before_the_first_announcement_is_not_judged(pool):
    ((_, found),) = pool.run([Job("os:_exit", 3, 1.0)])
    assert isinstance(found, Unjudged) and "never got started" in found.traceback


def test_what_is_not_judged_does_not_doom_its_group():
    code = "heartbeat.announce(None, shared=True)\nos.kill(os.getpid(), signal.SIGKILL)"
    with new_pool(1) as pool:
        assert isinstance(outcome(pool, code, group="a"), Unjudged)
        assert outcome(pool, "", group="a") == Done(None)


REFUSED_FORK = """
import itertools, os
fork, calls = os.fork, itertools.count()
def refuse():
    if next(calls) in (0, 2):
        raise BlockingIOError(11, "No room")
    return fork()
os.fork = refuse
"""


def test_a_fork_that_fails_is_tried_again_while_others_run(broken_host):
    with broken_host(REFUSED_FORK, jobs=2) as pool:
        assert outcome(pool, "") == Unjudged("No worker could be started: No room.")
        jobs = [job("time.sleep(0.5)"), job("")]
        assert [each for _, each in pool.run(jobs)] == [Done(None)] * 2


def test_a_refused_thread_is_not_judged(pool):
    found = outcome(pool, "threading.stack_size(1 << 46)\nthreading.Thread().start()")
    assert found == Unjudged("The machine refused to start a thread.")


def test_a_leak_of_threads_is_the_codes_own(pool):
    leak = "while True: threading.Thread(target=time.sleep, args=[60]).start()"
    found = outcome(pool, f"threading.stack_size(8 << 20)\n{leak}")
    assert not isinstance(found, Unjudged) and "Error" in found.traceback


def test_giving_up_outside_a_worker_is_a_set_up_error():
    with pytest.raises(UsageError, match="No room"):
        heartbeat.give_up("No room.")


def test_a_full_disk_casts_doubt(broken_host):
    with broken_host(
        "from properties.isolation import disk\n"
        "disk._FEWEST_FILES = 1e30\ndisk._FEWEST_BYTES = 1e30"
    ) as pool:
        assert "is full" in outcome(pool, "").doubt
        assert isinstance(outcome(pool, "os._exit(1)"), Unjudged)


NO_ROOM = """
import os
from properties.isolation.mailbox import Mailbox
host, put = os.getpid(), Mailbox.put
def refuse(*arguments):
    if {refused}:
        raise OSError(28, "No room")
    put(*arguments)
Mailbox.put = refuse
"""


@pytest.mark.parametrize("refused", ["True", "os.getpid() != host"])
def test_a_result_that_finds_no_room_is_not_judged(refused, broken_host):
    with broken_host(NO_ROOM.format(refused=refused)) as pool:
        found = outcome(pool, "")
    assert isinstance(found, Unjudged) and "No room" in found.traceback


def test_a_job_that_finds_no_room_waits_for_the_others(pool, monkeypatch):
    store, refusals = pools._store, iter([True, False, True, False])

    def refuse(*arguments):
        if next(refusals):
            raise OSError(errno.ENOSPC, "No room")
        store(*arguments)

    monkeypatch.setattr(pools, "_store", refuse)
    assert [each for _, each in pool.run([job("")] * 3)] == [
        Unjudged("The job could not be stored: No room."),
        *[Done(None)] * 2,
    ]


def test_no_temporary_folder_is_a_set_up_error(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    with pytest.raises(UsageError, match="temporary folder"):
        Pool(1)
