"""A long audit says how far it is."""

import io
import sys
import time

import pytest

from properties.audit.targets.status import Status
from properties.cli import progress

pytestmark = pytest.mark.any_langgraph


@pytest.mark.parametrize("terminal", [True, False])
def test_what_a_worker_tells_is_shown(terminal, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    monkeypatch.setattr(stream, "isatty", lambda: terminal, raising=False)
    monkeypatch.setattr(progress, "_LOG_EVERY", 0.01)
    monkeypatch.setenv("TERM", "xterm")
    begun, waiting = Status(tmp_path, 0), Status(tmp_path, 1)
    begun.tell("7 runs")
    with progress.shown(lambda: {"[red]a\x1b": begun.latest(), "b": waiting.latest()}):
        for _ in range(500):
            if "7 runs" not in stream.getvalue():
                time.sleep(0.01)
    assert "[red]a\\x1b: 7 runs" in stream.getvalue() and "b:" not in stream.getvalue().replace(
        "x1b:", ""
    )
