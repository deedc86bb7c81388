"""Where the kernel cannot confine, a native library does not run until it is trusted."""

import ctypes
import mmap
import multiprocessing
import sqlite3
import textwrap

import pytest

from properties import UsageError
from properties.isolation import kernel, native
from tests.audit.forked import graphlaws
from tests.audit.support import acting, broken, confined, flawless

pytestmark = pytest.mark.any_langgraph


@pytest.fixture(autouse=True)
def like_macos(monkeypatch):
    monkeypatch.setenv(kernel.SWITCH, "1")
    monkeypatch.setenv("GRAPHLAWS_NO_FORK", "1")


@pytest.fixture
def notes(tmp_path):
    (path := tmp_path / "notes.txt").write_text("mine")
    yield path
    assert path.read_text() == "mine"


def refused(library, action, **options):
    with pytest.raises(UsageError, match=f"test_trust.py.*--trust {library} "):
        confined(acting(action), **options)


def test_a_native_class_is_refused_however_it_is_reached(notes):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table, openers = arrow.table({"id": [1]}), {"file": arrow.OSFile}

    def import_it_late():
        import pyarrow

        pyarrow.OSFile(str(notes), "w")

    refused("pyarrow", lambda: parquet.write_table(table, notes))
    refused("pyarrow", lambda: openers["file"](str(notes), "w"))
    refused("pyarrow", import_it_late)


def test_no_handler_gets_the_call_through_until_it_is_trusted():
    duckdb = pytest.importorskip("duckdb")
    database = duckdb.connect().execute("CREATE TABLE orders AS FROM range(20)")
    hidden = iter(lambda: database, None)

    def insist():
        try:
            next(hidden).execute("DELETE FROM orders")
        finally:
            next(hidden).execute("DELETE FROM orders")

    refused("duckdb", insist)
    assert database.execute("SELECT count(*) FROM orders").fetchone() == (20,)
    assert confined(acting(insist), trust=["duckdb"]).passed()
    assert database.execute("SELECT count(*) FROM orders").fetchone() == (0,)


def test_a_library_that_is_loaded_and_never_reached_needs_no_trust():
    pytest.importorskip("duckdb")
    assert flawless(confined(acting(lambda: sorted("graph"))))


def test_pythons_own_ways_out_need_trust_too(notes):
    refused("ctypes", lambda: ctypes.CDLL(None).unlink(bytes(notes)))
    refused("multiprocessing", lambda: multiprocessing.Process(target=notes.unlink).start())
    with notes.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        refused("mmap", lambda: mapped.write(b"w"))


def test_an_attached_database_is_refused(tmp_path):
    def attach():
        sqlite3.connect(":memory:").execute(f"ATTACH '{tmp_path}/made.db' AS other")

    result = confined(acting(attach))
    assert not broken(result) and not result.passed() and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("module", "trusted", "needs_trust"),
    [
        ("psycopg_binary.pq", [], True),
        ("psycopg_binary.pq", ["psycopg"], False),
        ("psycopg2._psycopg", ["psycopg"], True),
        ("_duckdb", ["DuckDB"], False),
        ("_gdbm", [], True),
        ("_json", [], False),
        ("pydantic_core._pydantic_core", [], False),
    ],
)
def test_what_a_name_covers(module, trusted, needs_trust):
    assert native.needs_trust(module, trusted) == needs_trust


@pytest.mark.usefixtures("light_processes")
def test_the_command_stops_at_a_library_that_a_node_loads(tmp_path):
    pytest.importorskip("pyarrow")
    code = """
        from typing import TypedDict
        from langgraph.graph import START, StateGraph

        def save(state):
            import pyarrow
            pyarrow.OSFile("made", "w").close()

        graph = StateGraph(TypedDict("State", {"n": bool})).add_node(save).add_edge(START, "save")
    """
    (tmp_path / "shop.py").write_text(textwrap.dedent(code))
    done = graphlaws("audit", "shop.py:graph", cwd=tmp_path)
    assert done.returncode == 2 and "--trust pyarrow" in " ".join(done.stderr.split())
    assert not (tmp_path / "made").exists()
    done = graphlaws(
        "audit", "shop.py:graph", "--trust", "pyarrow", "--examples", "2", cwd=tmp_path
    )
    assert done.returncode == 0 and (tmp_path / "made").exists()
