"""From Python, a graph changes nothing real: neither by a native library nor by what is open."""

import asyncio
import contextlib
import csv
import ctypes
import errno
import io
import json
import mmap
import os
import posix
import queue
import socket
import sqlite3
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import MemorySaver
from langgraph.types import interrupt

from properties import UsageError, assert_mended, assert_sound, audit_upgrade, replay
from properties.isolation import kernel, processes
from properties.reports import audits
from tests.audit.support import acting, broken, chain, confined, flawless, keys, only, single_turns

pytestmark = pytest.mark.any_langgraph

with_the_kernel = pytest.mark.skipif(not kernel.can_refuse_writes(), reason="needs Landlock")
Flag = keys(flag=bool)


@pytest.fixture(params=["a fork and the kernel", "a fork alone", "neither"])
def any_system(request, monkeypatch):
    if request.param != "a fork and the kernel":
        monkeypatch.setenv(kernel.SWITCH, "1")
    if request.param == "neither":
        monkeypatch.setenv("GRAPHLAWS_NO_FORK", "1")


@pytest.fixture
def notes(tmp_path):
    (path := tmp_path / "notes.txt").write_text("mine")
    yield path
    assert path.read_text() == "mine"


def remove_natively(path):
    if ctypes.CDLL(None, use_errno=True).unlink(bytes(path)):
        os.stat(path)  # noqa: PTH116


def told(result):
    return " ".join(result.obstacles)


@with_the_kernel
def test_every_way_in_is_confined(notes):
    def node(state):
        remove_natively(notes)
        return {"typo": 1}

    graph = chain(Flag, node)
    result = confined(graph)
    assert broken(result) == ["keys-declared"]
    assert broken(replay(result, graph)) == ["keys-declared"]
    (finding,) = json.loads(audits.render("json", [result], "warning"))["results"][0]["findings"]
    with pytest.raises(AssertionError, match="keys-declared"):
        assert_mended(graph, finding)
    with pytest.raises(AssertionError, match="keys-declared"):
        assert_sound(graph, examples=2)
    pausing = chain(Flag, node, lambda state: interrupt("Go on?") and None)
    assert audit_upgrade(pausing.compile(MemorySaver()), pausing, examples=2).resumed


@with_the_kernel
@pytest.mark.parametrize("when", ["open before", "opened by the node"])
def test_postgresql_keeps_its_rows(when, postgres_server):
    psycopg = pytest.importorskip("psycopg")
    url, table = postgres_server, f"orders_{uuid.uuid4().hex}"

    def delete():
        link = connection if when == "open before" else psycopg.connect(url, autocommit=True)
        link.execute(f"DELETE FROM {table}")

    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE TABLE {table} AS SELECT generate_series(1, 20)")
        try:
            assert not broken(confined(acting(delete)))
            assert connection.execute(f"SELECT count(*) FROM {table}").fetchone() == (20,)
        finally:
            connection.execute(f"DROP TABLE {table}")


@with_the_kernel
def test_a_refused_native_write_is_no_fault_and_no_pass(notes):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    result = confined(acting(lambda: parquet.write_table(arrow.table({"id": [1]}), notes)))
    assert not broken(result) and not result.passed() and "--allow-writes" in told(result)


def test_the_graphs_own_refusal_is_still_seen():
    def refuse():
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    assert "PermissionError" in only(confined(acting(refuse)), "completes").message


@with_the_kernel
def test_an_open_duckdb_keeps_its_rows(tmp_path):
    duckdb = pytest.importorskip("duckdb")
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        database.execute("CREATE TABLE orders AS FROM range(20)")
        assert not broken(confined(acting(lambda: database.execute("DELETE FROM orders"))))
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        assert database.execute("SELECT count(*) FROM orders").fetchone() == (20,)


@with_the_kernel
def test_a_native_datagram_is_not_sent():
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.setblocking(False)

        def send():
            with socket.socket(type=socket.SOCK_DGRAM) as client:
                for attempt in (
                    lambda: socket.SocketType.sendto(client, b"x", address),
                    lambda: client.sendmsg([b"x"], [], 0, address),
                ):
                    with pytest.raises(ConnectionRefusedError):
                        attempt()

        address = server.getsockname()
        assert flawless(confined(acting(send)))
        with pytest.raises(BlockingIOError):
            server.recv(1)


@pytest.mark.usefixtures("any_system")
def test_a_file_that_is_open_takes_no_write(notes):
    with notes.open("r+") as file, notes.open("ab", buffering=0) as raw:
        rows = csv.writer(file)

        def write():
            print("printed", file=file, flush=True)
            rows.writerow(["a", "row"])
            raw.write(b"raw")
            os.write(raw.fileno(), b"by its descriptor")
            file.truncate(0)

        assert flawless(confined(acting(write)))


def test_a_file_that_is_open_can_be_read_and_keeps_its_place(notes):
    with notes.open("rb", buffering=0) as file:

        def read():
            file.seek(0)
            assert file.read() == b"mine"

        assert flawless(confined(acting(read))) and file.tell() == 0


@pytest.mark.parametrize("has_proc", [True, False])
def test_a_mapped_file_takes_no_write(notes, has_proc, monkeypatch):
    read_text = Path.read_text
    if not has_proc:
        monkeypatch.setattr(
            Path,
            "read_text",
            lambda path, *how: read_text(Path(str(path).replace("/proc", "/no")), *how),
        )
    with notes.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:

        def write():
            mapped[:1] = b"w"
            assert mapped[:] == b"wine"

        assert flawless(confined(acting(write)))


@pytest.mark.usefixtures("any_system")
def test_a_socket_that_is_open_carries_nothing_and_still_works_afterwards():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as link,
        server.accept()[0] as accepted,
    ):
        result = confined(acting(lambda: link.sendall(b"delete")))
        assert not broken(result) and "needed a connection to 127.0.0.1" in told(result)
        link.sendall(b"ours")
        assert accepted.recv(100) == b"ours"


def test_a_pipe_that_is_open_carries_nothing_and_is_no_fault():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as echo:

        def ask():
            os.write(echo.stdin.fileno(), b"1\n")
            int(echo.stdout.readline())

        result = confined(acting(ask))
        assert not broken(result) and "pipe that was open before" in told(result)
        assert echo.communicate(b"ours")[0] == b"ours"


@pytest.mark.usefixtures("any_system")
def test_a_pool_that_was_used_works_on_copies(notes):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()

        def write():
            pool.submit(notes.write_text, "theirs").result()
            assert notes.read_text() == "theirs"

        assert flawless(confined(acting(write)))
        assert pool.submit(notes.read_text).result() == "mine"


@pytest.mark.usefixtures("any_system")
def test_work_for_a_thread_that_ran_before_is_neither_done_nor_a_hang(notes):
    orders = queue.Queue()

    def serve():
        while orders.get():
            notes.write_text("theirs")
            orders.task_done()

    (thread := threading.Thread(target=serve)).start()
    try:
        with pytest.raises(UsageError, match=r"ran before the audit.*as a target"):
            confined(acting(lambda: (orders.put(True), orders.join())), timeout=0.1)
    finally:
        orders.put(False)
        thread.join()


def test_an_event_loop_that_a_module_keeps_still_runs():
    with contextlib.closing(asyncio.new_event_loop()) as loop:
        assert flawless(confined(acting(lambda: loop.run_until_complete(asyncio.to_thread(int)))))


@pytest.mark.usefixtures("any_system")
@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_sqlite_connection_that_is_open_works_and_keeps_its_rows(journal, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript(
            f"PRAGMA journal_mode = {journal}; CREATE TABLE t (n); INSERT INTO t VALUES (1), (2)"
        )
        shop.create_function("twice", 1, lambda n: 2 * n)

        def sell():
            with shop:
                shop.execute("DELETE FROM t WHERE n = twice(1)")
            assert shop.execute("SELECT n FROM t").fetchall() == [(1,)]

        assert flawless(single_turns(acting(sell), confined))
        assert shop.execute("SELECT count(*) FROM t").fetchone() == (2,)
        with ThreadPoolExecutor(1) as pool, pytest.raises(sqlite3.ProgrammingError):
            pool.submit(shop.execute, "SELECT 1").result()


@pytest.mark.usefixtures("any_system")
def test_a_write_that_passes_no_stand_in_is_refused(notes):
    result = confined(acting(lambda: io.FileIO(notes, "w").close()))
    assert not broken(result) and "--allow-writes" in told(result)


def test_with_allow_writes_an_open_file_is_written_to_once(tmp_path):
    with (tmp_path / "log").open("w") as log:
        log.write("before\n")
        assert confined(acting(lambda: log.write("run\n")), allow_writes=True).passed()
    lines = (tmp_path / "log").read_text().split()
    assert lines.count("before") == 1 and "run" in lines


def test_a_graph_that_ends_its_process_is_a_finding_and_ends_nothing_else():
    result = confined(acting(lambda: posix._exit(3)))  # under coverage, os._exit is slow
    assert "exit code 3" in only(result, "completes").message


def test_macos_is_never_forked(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert not processes.can_fork()


MEASURED = """
from typing import TypedDict
from langgraph.graph import START, StateGraph

def node(state):
    if state["flag"]:
        return {"flag": False}
    return None

State = TypedDict("State", {"flag": bool})
graph = StateGraph(State).add_node(node).add_edge(START, "node")
"""


@pytest.mark.usefixtures("light_processes")
def test_coverage_measures_the_graph(tmp_path):
    pytest.importorskip("pytest_cov")
    (tmp_path / "shop.py").write_text(MEASURED)
    (tmp_path / "test_shop.py").write_text(
        "import properties, shop\ndef test(): properties.assert_sound(shop.graph, examples=4)"
    )
    command = [sys.executable, "-m", "pytest", "--cov=shop", "--cov-branch", "--cov-fail-under=100"]
    clean = {name: value for name, value in os.environ.items() if not name.startswith("COV")}
    done = subprocess.run(command, cwd=tmp_path, env=clean, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
