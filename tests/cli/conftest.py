import io
import signal
import sys
from contextlib import nullcontext
from typing import NamedTuple

import pytest

from properties.cli import main
from properties.grading import grader
from properties.grading.options import start_pool


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def graphlaws(monkeypatch, capsys, tmp_path, light_processes):
    """The command, called in this process with tmp_path as the current folder."""

    def call(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["graphlaws", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as stop:
            main()
        return Ran(stop.value.code, *capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LANGUAGE", "en")
    handler = signal.getsignal(signal.SIGTERM)
    yield call
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def running_pool(grading_pool, monkeypatch):
    """Commands borrow the session's pool, since a new one has to import LangGraph."""

    def borrow(jobs=None, *, for_a_reference=False):
        if jobs or for_a_reference:
            return start_pool(jobs, for_a_reference=for_a_reference)
        return nullcontext(grading_pool)

    for command in ("grade", "prove"):
        monkeypatch.setattr(sys.modules[f"properties.cli.{command}"], "start_pool", borrow)


@pytest.fixture
def grading(monkeypatch):
    """Have the grader give these results at once, and `then` call a function."""

    def script(*results, then=None):
        def grade(*_):
            yield from results
            if then:
                then()

        monkeypatch.setattr(grader, "grade", grade)

    return script
