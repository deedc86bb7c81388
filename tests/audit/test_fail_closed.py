"""What cannot be confined does not run, and what was not seen does not pass."""

import runpy
import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver

from properties import UsageError
from properties.isolation import kernel
from tests.audit.support import acting, chain, confined, keys, quick
from tests.graphs.desk import run

pytestmark = pytest.mark.any_langgraph

OUTBOX = []
pending = None


@pytest.fixture
def like_macos(monkeypatch):
    monkeypatch.setenv(kernel.SWITCH, "1")
    monkeypatch.setenv("GRAPHLAWS_NO_FORK", "1")


@contextmanager
def polled(look):
    """Gives the list of all that a thread has found with `look`."""
    begun, stopped, found = threading.Event(), threading.Event(), []

    def poll():
        begun.set()
        while not stopped.wait(0.001):
            found.extend(filter(None, look()))

    (thread := threading.Thread(target=poll, name="mailer")).start()
    begun.wait()
    try:
        yield found
    finally:
        stopped.set()
        thread.join()


def leave_pending():
    global pending
    pending = "a letter"


@pytest.mark.usefixtures("like_macos")
@pytest.mark.parametrize(
    ("post", "look"),
    [(lambda: OUTBOX.append("a letter"), lambda: OUTBOX), (leave_pending, lambda: [pending])],
)
def test_a_thread_that_polls_finds_no_work(post, look):
    with polled(look) as found, pytest.raises(UsageError, match=r"'mailer'.*as a target"):
        confined(acting(post))
    assert not found


@pytest.mark.usefixtures("like_macos")
def test_a_thread_that_shares_nothing_is_no_obstacle(tmp_path):
    (file := tmp_path / "ticker.py").write_text(
        "TICKS = []\ndef tick(end): TICKS.append(end.wait())"
    )
    stopped = threading.Event()
    threading.Thread(target=runpy.run_path(str(file))["tick"], args=[stopped]).start()
    try:
        assert confined(acting(leave_pending), examples=2).passed()
    finally:
        stopped.set()
    assert pending is None


@pytest.mark.usefixtures("like_macos")
def test_a_native_function_with_a_computed_name_needs_trust(tmp_path):
    arrow = pytest.importorskip("pyarrow")
    kind = "output"

    def write():
        getattr(arrow, f"{kind}_stream")(str(tmp_path / "made"))

    with pytest.raises(UsageError, match="--trust pyarrow"):
        confined(acting(write))
    assert not list(tmp_path.iterdir())


def test_stored_threads_of_which_none_could_be_replayed_are_no_pass(tmp_path):
    graph, file = chain(keys(n=int), lambda state: {"n": 1}), tmp_path / "threads.db"
    with SqliteSaver.from_conn_string(str(file)) as saver:
        run(graph, saver, "pruned", {"n": 0})
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("DELETE FROM checkpoints WHERE parent_checkpoint_id IS NULL")
    result = quick(graph, checkpoints=file, examples=2)
    assert result.finished and result.verdict == "inconclusive"
    assert result.obstacles == ("The audit did not get to stored threads.",)
