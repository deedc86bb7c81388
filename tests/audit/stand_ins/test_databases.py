"""SQLite: each run sees its own changes, and none lasts."""

import functools
import itertools
import queue
import shutil
import sqlite3
import statistics
import sys
from collections import UserList
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from langgraph.checkpoint.memory import MemorySaver
from langgraph.types import interrupt

from properties.audit.core.recording import Recording
from properties.audit.stand_ins import statements
from tests.audit.support import acting, brief, broken, confined, flawless, quick, single_turns

pytestmark = pytest.mark.any_langgraph


@pytest.fixture
def shop(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as connection:
        connection.executescript("CREATE TABLE t (n UNIQUE); INSERT INTO t VALUES (1), (2), (3)")
    before = path.read_bytes()
    yield path
    assert path.read_bytes() == before and [*tmp_path.iterdir()] == [path]


def unseen():
    """A store that the audit does not take for the graph's memory, which it would reset."""
    return queue.SimpleQueue()


def sell_one(connection):
    connection.execute("DELETE FROM t WHERE n = (SELECT max(n) FROM t)")
    connection.commit()
    assert connection.execute("SELECT count(*) FROM t").fetchone() == (2,)


@pytest.mark.parametrize(
    ("statement", "is_an_effect"),
    [
        ("-- update nothing\nSELECT 1", False),
        ("WITH a AS (SELECT 'b' AS n) SELECT replace(n, 'b', 'c') FROM a", False),
        ("WITH a AS (SELECT 1) SELECT * FROM t WHERE kind = 'delete'", False),
        ("/* again */ REPLACE INTO t VALUES (1)", False),
        ("WITH a AS (SELECT 1) INSERT INTO t SELECT * FROM a", True),
        ("INSERT INTO t VALUES ('repair or replace it; it''s on conflict -- 1')", True),
    ],
)
def test_the_comments_and_texts_of_a_statement_have_no_say(statement, is_an_effect):
    statements.record(recording := Recording(), "SQLite", statement)
    assert len(recording.events) == is_an_effect


def test_a_connection_for_each_call(shop):
    assert flawless(single_turns(acting(lambda: sell_one(sqlite3.connect(shop)))))
    address = f"{shop.as_uri()}?mode=rw"
    assert flawless(single_turns(acting(lambda: sell_one(sqlite3.connect(address, uri=True)))))


def test_a_connection_that_a_factory_opens(shop):
    assert flawless(
        single_turns(lambda: acting(functools.partial(sell_one, sqlite3.connect(shop))))
    )


def test_a_connection_that_the_first_call_opens_keeps_its_tables(shop):
    @functools.cache
    def connection():
        return sqlite3.connect(shop).execute("CREATE TABLE visits (n)").connection

    assert flawless(quick(acting(lambda: connection().execute("INSERT INTO visits VALUES (1)"))))
    assert connection.cache_info().currsize == 0  # so the program's next call connects anew


def test_a_connection_to_a_copy_is_closed_after_the_audit(shop):
    opened = UserList()

    assert flawless(single_turns(acting(lambda: opened.append(sqlite3.connect(shop)))))
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        opened[-1].execute("INSERT INTO t VALUES (99)")


@pytest.mark.parametrize("audit", [quick, confined])
def test_a_connection_that_was_open_before_keeps_its_own_transaction(shop, audit):
    with closing(sqlite3.connect(shop, check_same_thread=False)) as connection:
        connection.execute("UPDATE t SET n = 0 WHERE n = 1")
        assert flawless(single_turns(acting(lambda: sell_one(connection)), audit))
        assert connection.execute("SELECT n FROM t ORDER BY n").fetchall() == [(0,), (2,), (3,)]
        assert connection.in_transaction


@pytest.mark.parametrize(
    ("statement", "laws"),
    [
        ("-- Raise each\n/* by nine */ UPDATE t SET n = n + 9", ["effects-once"]),
        ("INSERT OR IGNORE INTO t VALUES (4)", []),
    ],
)
def test_a_statement_before_a_pause(shop, statement, laws):
    def act():
        with closing(sqlite3.connect(shop)) as connection, connection:
            connection.execute(statement)
        interrupt("Go on?")

    assert broken(brief(acting(act).compile(MemorySaver()))) == laws


@pytest.mark.parametrize("keeps_it_open", [False, True])
def test_a_copy_that_is_open_cannot_be_removed_on_windows(shop, keeps_it_open, monkeypatch):
    unlink, kept = Path.unlink, unseen()

    def like_windows(path):
        if str(path) in (file.path for file in psutil.Process().open_files()):
            raise PermissionError(f"{path} is being used by another process")
        unlink(path)

    def sell():
        connection = sqlite3.connect(shop)
        sell_one(connection)
        if keeps_it_open and next(calls):  # from the second call on, so it is not taken to last
            kept.put(connection)
        elif keeps_it_open:
            connection.close()

    calls = itertools.count()
    monkeypatch.setattr(Path, "unlink", like_windows)
    assert flawless(single_turns(acting(sell)))


@pytest.fixture(params=["delete", "wal"])
def large_shop(request, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "large.db")) as connection:
        connection.executescript(
            f"PRAGMA journal_mode = {request.param};"
            "CREATE TABLE t (n UNIQUE); INSERT INTO t VALUES (1), (2), (3);"
            "CREATE TABLE photos AS SELECT zeroblob(4000000)"
        )
    before = path.read_bytes()
    yield path
    assert path.read_bytes() == before and [*tmp_path.iterdir()] == [path]


def bytes_moved():
    counters = psutil.Process().io_counters()
    return counters.read_chars + counters.write_chars


@pytest.mark.skipif(sys.platform != "linux", reason="needs the count of bytes moved")
@pytest.mark.parametrize("lasts", [False, True])
def test_a_run_costs_what_it_changes(large_shop, lasts):
    marks, unfinished = unseen(), unseen()

    def build():
        lasting = sqlite3.connect(large_shop) if lasts else None

        def sell():
            connection = lasting or sqlite3.connect(large_shop)
            connection.execute("PRAGMA journal_mode = DELETE")
            sell_one(connection)
            if lasts:
                unfinished.put(connection.execute("SELECT n FROM t"))
            marks.put(bytes_moved())

        return acting(sell)

    assert flawless(single_turns(build))
    totals = [marks.get() for _ in range(marks.qsize())]
    costs = [later - earlier for earlier, later in itertools.pairwise(totals)]
    assert statistics.median(costs) < large_shop.stat().st_size / 10


@pytest.mark.parametrize("lasts", [False, True])
def test_a_large_database_can_be_copied_as_a_file(large_shop, lasts):
    def build():
        lasting = sqlite3.connect(large_shop) if lasts else None

        def back_up():
            sell_one(lasting or sqlite3.connect(large_shop))
            with closing(sqlite3.connect(shutil.copy(large_shop, f"{large_shop}.bak"))) as backup:
                assert backup.execute("SELECT count(*) FROM t").fetchone() == (2,)

        return acting(back_up)

    assert flawless(single_turns(build))


def test_a_large_database_can_be_made_anew(large_shop):
    def start_over():
        with closing(sqlite3.connect(large_shop)) as connection:
            sell_one(connection)
        large_shop.unlink()
        with closing(sqlite3.connect(large_shop)) as connection:
            connection.execute("CREATE TABLE t (n)")

    assert flawless(single_turns(acting(start_over), confined))
