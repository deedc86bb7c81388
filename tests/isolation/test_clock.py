"""The clock's sums, on a made-up /proc and made-up time."""

import os
from types import SimpleNamespace

import psutil
import pytest

from properties.isolation import clock, threads

pytestmark = pytest.mark.any_langgraph

PID = os.getpid()
CHILD = 2**22 + 1  # above every real one


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Let `seconds` pass. `queued` is the share of them that each thread waits for a core."""
    now = SimpleNamespace(time=0.0)
    monkeypatch.setattr(threads, "PROC", tmp_path)
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: now.time))
    monkeypatch.setattr(clock.Clock, "_read_cpu", lambda _: 0.0)
    monkeypatch.setattr(clock.Clock, "_read_childrens_cpu", lambda *_: 0.0)

    def write(pid, states, queued, children):
        for number, state in enumerate(states):
            task = tmp_path / str(pid) / "task" / str(pid + number)
            task.mkdir(parents=True, exist_ok=True)
            (task / "stat").write_text(f"{pid} (a) R (b) {state} 1 1")
            (task / "schedstat").write_text(f"0 {int(queued * now.time * 1e9)} 1")
            (task / "children").write_text("" if number else children)

    def run(states, *, child="", queued=0.0, seconds=20, tick=1.0, **options):
        timer = clock.Clock(PID, **options)
        while now.time < seconds:
            now.time += tick
            write(PID, states, queued, str(CHILD) if child else "")
            write(CHILD, child, queued, "")
            timer.tick()
        return timer

    return run


@pytest.mark.parametrize(("states", "child"), [("S", ""), ("SSS", "S"), ("S", "Z")])
def test_sleep_is_charged(states, child, run):
    timer = run(states, child=child)
    assert (timer.charged, timer.overrun(2), timer.waiting) == (20, "wait", True)


@pytest.mark.parametrize(
    ("states", "child"), [("R", ""), ("SRS", ""), ("D", ""), ("T", ""), ("S", "SR")]
)
def test_being_held_up_is_not(states, child, run):
    timer = run(states, child=child)
    assert (timer.charged, timer.overrun(2), timer.obstacle(2)) == (0, None, None)
    assert not timer.waiting


def test_a_wait_for_a_core_between_two_looks_is_not_charged(run):
    assert run("S", queued=0.75).charged == pytest.approx(5)


def test_the_watching_thread_does_not_hide_a_sleep(run):
    assert run("SR", watcher=PID + 1).overrun(2) == "wait"


def test_a_suspended_machine_is_not_charged(run):
    assert run("S", tick=3600).overrun(2) is None


def test_patience_with_a_starved_process_ends(run):
    assert "only 0.0 s in 20 s" in run("R", patience=19).obstacle(2)


@pytest.mark.parametrize(("load", "overrun"), [(0, "wait"), (10_000, None)])
def test_a_system_that_does_not_tell_is_believed_only_when_idle(load, overrun, run, monkeypatch):
    monkeypatch.setattr(psutil, "getloadavg", lambda: (load, 0, 0))
    timer = run("")
    assert (timer.overrun(2), timer.waiting) == (overrun, not load)
    assert ("busy machine" in (timer.obstacle(2) or "")) == bool(load)
