"""Protect the SQLite connections that a calling program already has open.

They cannot be led to a copy. One that the graph writes to is put in a transaction that no commit
ends, and rolled back after each run.
"""

import contextlib
import functools
import gc
import sqlite3
from collections.abc import Iterator

from properties.audit.core.recording import Environment
from properties.audit.stand_ins.databases import record_statement

_HARMLESS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION}


@contextlib.contextmanager
def installed(environment: Environment) -> Iterator[None]:
    wanted: set[sqlite3.Connection] = set()
    held: set[sqlite3.Connection] = set()

    def authorize(connection: sqlite3.Connection, action: int, *_: object) -> int:
        if connection in held:
            return sqlite3.SQLITE_IGNORE * (action == sqlite3.SQLITE_TRANSACTION)
        if action in _HARMLESS or not environment.is_ours():
            return sqlite3.SQLITE_OK
        wanted.add(connection)
        environment.adapted = True
        return sqlite3.SQLITE_DENY

    def rewind() -> None:
        for connection in wanted:
            with contextlib.suppress(sqlite3.Error):  # the graph has closed it
                again = connection in held
                held.add(connection)
                connection.execute("ROLLBACK TO audit" if again else "SAVEPOINT audit")
                connection.set_trace_callback(functools.partial(record_statement, environment))

    found = [] if environment.owns_process or environment.options.allow_writes else _connections()
    for connection in found:
        with contextlib.suppress(sqlite3.Error):  # closed, or of another thread
            connection.set_authorizer(functools.partial(authorize, connection))
    environment.before_run.append(rewind)
    try:
        yield
    finally:
        for connection in found:
            with contextlib.suppress(sqlite3.Error):
                connection.set_authorizer(None)
                if connection in held:
                    connection.set_trace_callback(None)
                    connection.execute("ROLLBACK TO audit")
                    connection.execute("RELEASE audit")


def _connections() -> list[sqlite3.Connection]:
    kinds = {sqlite3.Connection, *sqlite3.Connection.__subclasses__()}
    return [each for each in gc.get_referrers(*kinds) if type(each) in kinds]
