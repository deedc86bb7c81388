import subprocess
import sys
import threading

import pytest

from properties.isolation.guard import Guard

pytestmark = [pytest.mark.any_langgraph, pytest.mark.usefixtures("light_processes")]

STOPPED_WHILE_TRACED = """
import sys, threading, time
from properties.isolation.guard import Guard

began = threading.Event()

def work():
    began.set()
    # Both sleeps are within one call of C code, so the thread wakes and never sees its Stop.
    list(map(time.sleep, [{first_sleep}, 1000]))

sys.settrace(lambda *_: None)
Guard(1).run(work, is_late=began.is_set)
time.sleep({first_sleep})
(lambda: print("went on"))()
"""


@pytest.mark.parametrize("first_sleep", [0.15, 1], ids=["while it is stopped", "later"])
def test_a_stopped_thread_that_wakes_in_c_code_holds_up_no_traced_one(first_sleep):
    command = [sys.executable, "-c", STOPPED_WHILE_TRACED.format(first_sleep=first_sleep)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
    assert (done.stdout, done.stderr) == ("went on\n", "")


def test_work_that_only_waits_is_stopped_at_the_limit_on_the_clock():
    guard, never = Guard(0.15), threading.Event()

    def work():
        guard.pulse()
        while True:
            never.wait(0.1)

    hang = guard.run(work)
    assert (hang.what, hang.is_own) == ("was still waiting after 0.75 s", False)
    assert __file__ in dict(hang.stack) and guard.has_stopped
