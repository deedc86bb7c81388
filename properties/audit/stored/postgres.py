"""Copy the threads of a PostgreSQL database, which is only read.

This runs outside the confinement, so no stored value is deserialized here.
"""

import heapq
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row

from properties.audit.stored import urls
from properties.audit.stored.copies import MOST_SEEDS, ThreadCopy
from properties.compat.langgraph.stored_threads import StoredThread, Undecoding
from properties.errors import UsageError

with warnings.catch_warnings(action="ignore"):  # of an old LangGraph, which only a writer needs
    from langgraph.checkpoint.postgres import PostgresSaver

_PAGE = 200
_SECONDS_TO_CONNECT = 10
_IDS = (
    "SELECT thread_id, max(checkpoint_id::text) AS latest FROM checkpoints {after} "
    f"GROUP BY thread_id ORDER BY thread_id LIMIT {_PAGE}"
)
_SCHEMAS = "SELECT schemaname FROM pg_tables WHERE tablename = 'checkpoint_writes' ORDER BY 1"


def copy(url: str, folder: Path, *, is_sample: bool) -> ThreadCopy:
    """Raises UsageError, with no password in it, if the threads cannot be read."""
    shown, file = urls.without_password(url), folder / "threads.sqlite"
    try:
        with _connected(url) as server:
            if not (problem := _missing_tables(server, shown)):
                total = _copy_threads(server, file, is_sample=is_sample)
                return ThreadCopy(file, total, is_sample, is_sqlite=False)
    except _Malformed:
        problem = urls.MALFORMED
    except (psycopg.errors.UndefinedColumn, psycopg.errors.UndefinedTable) as error:
        problem = (
            f"The tables of {shown} are not as this version of PostgresSaver writes them: "
            f"{_first_line(error)}. Install the langgraph-checkpoint-postgres that wrote them."
        )
    except (psycopg.Error, sqlite3.Error) as error:
        problem = f"Cannot copy the threads of {shown}: {_first_line(error)}."
    del url  # pytest shows the arguments of the function that raises
    raise UsageError(problem)


class _Malformed(Exception):
    """Stands for an error of libpq's whose words may quote the password."""


def _connected(url: str) -> psycopg.Connection[Any]:
    """The server refuses any write within this connection's transactions."""
    try:
        settings: dict[str, Any] = conninfo_to_dict(urls.for_libpq(url))
    except (psycopg.Error, ValueError):
        raise _Malformed from None
    settings.setdefault("connect_timeout", _SECONDS_TO_CONNECT)
    # A pool such as PgBouncer may not keep prepared statements.
    server = psycopg.connect(**settings, row_factory=dict_row, prepare_threshold=None)
    server.read_only = True
    return server


def _missing_tables(server: psycopg.Connection[Any], shown: str) -> str:
    [found] = server.execute("SELECT to_regclass('checkpoints') AS name")
    if found["name"]:
        return ""
    problem = f"{shown} has no table 'checkpoints' as PostgresSaver writes it"
    for row in server.execute(_SCHEMAS):
        schema = row["schemaname"]
        name = schema if schema.isidentifier() and schema.islower() else f'"{schema}"'
        return (
            f"{problem}, on this user's search path. The schema {schema!r} has one: give the URL "
            f"the parameter options={quote(f'-csearch_path={name}')}, and its user access to it."
        )
    return f"{problem}. Check the name of the database."


def _copy_threads(server: psycopg.Connection[Any], file: Path, *, is_sample: bool) -> int:
    """Returns how many threads the database has."""
    total = 0

    def counted() -> Iterator[tuple[str, str]]:
        nonlocal total
        for thread in _paged(server):
            total += 1
            yield thread

    with closing(sqlite3.connect(file)) as local, local:
        local.execute("CREATE TABLE threads (id TEXT, data BLOB)")
        for _, id in heapq.nlargest(MOST_SEEDS, counted()) if is_sample else counted():
            saver = PostgresSaver(server, serde=Undecoding())
            thread = StoredThread.listed(id, saver.list({"configurable": {"thread_id": id}}))
            server.rollback()  # a long transaction would hold up the server's own work
            local.execute("INSERT INTO threads VALUES (?, ?)", [id, thread.data])
    return total


def _paged(server: psycopg.Connection[Any]) -> Iterator[tuple[str, str]]:
    """Each thread's latest checkpoint id, which sorts by time, and its own id."""
    page = server.execute(_IDS.format(after="")).fetchall()
    while page:
        server.rollback()
        yield from ((row["latest"], str(row["thread_id"])) for row in page)
        query = _IDS.format(after="WHERE thread_id > %s")
        page = server.execute(query, [page[-1]["thread_id"]]).fetchall()


def _first_line(error: Exception) -> str:
    return " ".join(str(error).partition("\n")[0].split()).rstrip(".")
