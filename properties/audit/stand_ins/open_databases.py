"""Protect the SQLite connections that a calling program already has open.

They cannot be led to a copy. One that the graph writes to is put in a transaction that no commit
ends, and rolled back after each run.
"""

import contextlib
import functools
import sqlite3
from collections.abc import Iterator

from properties.audit.core.run import Hooks, Run
from properties.audit.stand_ins import statements
from properties.compat.sqlite import in_any_thread
from properties.isolation import inherited
from properties.isolation.instances import instances_of

_HARMLESS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION}


@contextlib.contextmanager
def installed(run: Run) -> Iterator[Hooks]:
    wanted: set[sqlite3.Connection] = set()
    held: set[sqlite3.Connection] = set()

    def authorize(connection: sqlite3.Connection, action: int, *_: object) -> int:
        if connection in held:
            return sqlite3.SQLITE_IGNORE * (action == sqlite3.SQLITE_TRANSACTION)
        if action in _HARMLESS or not run.process.is_ours():
            return sqlite3.SQLITE_OK
        wanted.add(connection)
        run.must_restart = True
        return sqlite3.SQLITE_DENY

    def on_statement(connection: sqlite3.Connection, statement: str) -> None:
        """A conflict under `OR ROLLBACK` ends the transaction, and the next write would last."""
        if not connection.in_transaction and not inherited.copy:
            run.recording.gave_up = "SQLite ended the transaction that undoes the run"
            connection.interrupt()
        statements.record(run.recording, "SQLite", statement)

    def rewind() -> None:
        for connection in wanted:
            with contextlib.suppress(sqlite3.Error):  # the graph has closed it
                again = connection in held and connection.in_transaction
                held.add(connection)
                connection.set_trace_callback(None)
                connection.execute("ROLLBACK TO audit" if again else "SAVEPOINT audit")
                connection.set_trace_callback(functools.partial(on_statement, connection))

    def release(connection: sqlite3.Connection) -> None:
        with contextlib.suppress(sqlite3.Error):
            connection.set_authorizer(None)
            if connection in held:
                connection.set_trace_callback(None)
                connection.execute("ROLLBACK TO audit")
                connection.execute("RELEASE audit")

    with contextlib.ExitStack() as stack:
        for connection in instances_of(sqlite3.Connection):
            with contextlib.suppress(sqlite3.Error):  # it is closed, or another thread's
                connection.cursor().close()
                stack.enter_context(in_any_thread(connection))
                if not run.options.allow_writes:
                    _keep_journal_in_memory(connection)
                    connection.set_authorizer(functools.partial(authorize, connection))
                    stack.callback(release, connection)
        yield Hooks(before_run=rewind)


def _keep_journal_in_memory(connection: sqlite3.Connection) -> None:
    """In a fork the open file is a copy, but a new journal would be made beside the real one."""
    if inherited.copy:
        with contextlib.suppress(sqlite3.Error):
            cursor = sqlite3.Cursor(connection)
            if cursor.execute("PRAGMA journal_mode").fetchone()[0] not in ("wal", b"wal"):
                cursor.execute("PRAGMA journal_mode = MEMORY").fetchall()
