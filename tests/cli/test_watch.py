"""`grade --watch`, with a script in place of the person who saves."""

import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

from properties.cli import watching
from tests.grading.uploads.shelf import write
from tests.support import ROOT

pytestmark = [pytest.mark.any_langgraph, pytest.mark.usefixtures("running_pool")]
RIGHT = (ROOT / "labs/resume/resume.py").read_text("utf-8")


@pytest.fixture
def between_looks(monkeypatch):
    """Each wait of the watcher does the next of these. After the last, Ctrl-C is pressed."""

    def script(*actions):
        remaining = iter([*actions, lambda: signal.raise_signal(signal.SIGTERM)])
        monkeypatch.setattr(watching, "time", SimpleNamespace(sleep=lambda _: next(remaining)()))

    return script


def saving(text):
    return lambda: Path("work/resume.py").write_text(text, "utf-8")


def idle():
    pass


def scores(ran):
    return [line for line in ran.out.splitlines() if line.startswith("Score")]


def test_a_save_in_several_writes_is_graded_once(graphlaws, between_looks):
    write("work", {"resume.py": "1 / 0"})
    between_looks(idle, saving(RIGHT[:50]), saving(RIGHT), idle, idle, idle)
    ran = graphlaws("grade", "work", "--watch", "--steps=1", "--output=work/marks.json")
    assert (ran.code, scores(ran)) == (130, ["Score: 0/1", "Score: 1/1"])


def test_a_module_that_is_gone_for_a_while_does_not_end_the_watch(graphlaws, between_looks):
    write("work", {"resume.py": RIGHT})
    between_looks(Path("work/resume.py").unlink, idle, saving(RIGHT), idle)
    ran = graphlaws("grade", "work/resume.py", "--watch", "--steps=1")
    assert scores(ran) == ["Score: 1/1"] * 2 and "does not exist" in ran.err


def test_a_wrong_call_ends_the_watch_at_once(graphlaws, between_looks):
    write("work", {"resume.py": RIGHT})
    between_looks()
    ran = graphlaws("grade", "work", "--watch", "--steps=9")
    assert ran.code == 2 and "None of the chosen steps exists" in ran.err
