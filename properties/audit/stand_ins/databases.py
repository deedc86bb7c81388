"""Stand in for SQLite's files: a connection opens a copy, which each run finds as it was."""

import contextlib
import functools
import gc
import sqlite3
import weakref
from pathlib import Path
from typing import Any

from properties.audit import source
from properties.audit.core.run import Run
from properties.audit.stand_ins import statements
from properties.isolation.hooks import direct
from properties.isolation.jobs import MEGABYTE
from properties.isolation.redirection import Redirection, database_file
from properties.isolation.write_log import WriteLog

_ENDINGS = ("", "-wal", "-shm", "-journal")
_LARGE = MEGABYTE
_ENDING_THE_LOG = ("journal_mode", "locking_mode", "wal_checkpoint")


class _Tracked:
    """Mixed into a connection's class, which cannot be referred to weakly and hides its cursors."""

    @functools.cached_property
    def _cursors(self) -> weakref.WeakSet[sqlite3.Cursor]:
        return weakref.WeakSet()

    def cursor(self, *args: Any, **options: Any) -> Any:
        self._cursors.add(cursor := super().cursor(*args, **options))  # type: ignore[misc]
        return cursor

    def execute(self, *args: Any, **options: Any) -> Any:
        self._cursors.add(cursor := super().execute(*args, **options))  # type: ignore[misc]
        return cursor


class Databases:
    """Rewinds the overlay too, since a file cannot be replaced under an open connection.

    A small database is put back whole. A large one keeps each run's changes in a `WriteLog`.
    """

    def __init__(self, run: Run, files: Redirection) -> None:
        self._run, self._files, self._overlay = run, files, files.overlay
        self._open = weakref.WeakKeyDictionary[sqlite3.Connection, str]()
        self._lasting: dict[sqlite3.Connection, str] = {}
        self._in_memory: dict[sqlite3.Connection, sqlite3.Connection] = {}
        self._logs: dict[str, WriteLog] = {}
        self._written: set[str] = set()
        self._places: set[str] = set()
        self._new_place = False

    def connect(self, original: Any, database: Any, *args: Any, **options: Any) -> Any:
        # The graph is imported in one thread and runs in another.
        names = ("timeout", "detect_types", "isolation_level", "check_same_thread", "factory")
        options |= dict(zip(names, args, strict=False)) | {"check_same_thread": False}
        factory = options.get("factory", sqlite3.Connection)
        options["factory"] = type("Connection", (_Tracked, factory), {})
        path = database_file(database)
        with direct():
            on_disk = self._overlay.covers(path)
            copy = self._files.copy_of_database(path) if path else ""
            if on_disk and self._overlay.is_unchanged(Path(copy)):
                self._start_log(copy)
        connection = self._files.connect(original, database, **options)
        connection.set_authorizer(functools.partial(self._authorize, copy))
        connection.set_trace_callback(lambda sql: self._on_statement(copy, sql, on_disk))
        self._open[connection] = copy
        self._new_place |= (place := source.called_from()) not in self._places
        self._places.add(place)
        return connection

    def before_reading(self, place: str) -> None:
        """Code that reads a database as a file, such as to copy it, has to find all of it there."""
        if place in self._logs and self._logs[place].has_changes():
            self._logs.pop(place).close(keep_changes=True)

    def before_changing(self, path: str) -> None:
        """A log holds its database open, and would not fit one that is replaced."""
        for copy in list(self._logs):
            if self._overlay.holds(path, Path(copy)):
                self._logs.pop(copy).close(keep_changes=True)

    def mark(self) -> None:
        """From now on, each run starts from the present files and open databases."""
        kept = {
            connection: copy for connection, copy in self._kept().items() if _is_open(connection)
        }
        self._lasting |= kept
        self._end_transactions(keep=True)
        self._open.clear()
        self._written.clear()
        self._new_place = False
        with direct():
            self._close_logs(keep_changes=True)
            for connection, copy in self._lasting.items():
                if not (copy and self._start_log(copy)):
                    with contextlib.suppress(sqlite3.Error):  # it is closed
                        saved = sqlite3.Connection(":memory:", check_same_thread=False)
                        connection.backup(self._in_memory.setdefault(connection, saved))
            self._overlay.mark(without=self._logs_own_files())

    def rewind(self) -> None:
        # Code that connects at its first call keeps the connection, and sets its tables up once.
        if self._new_place and any(map(_is_open, self._kept())):
            self.mark()
        self._new_place = False
        self._end_transactions(keep=False)
        with direct():
            for copy in list(self._logs):
                if self._overlay.is_unchanged(Path(copy)):
                    self._logs[copy].undo()
                else:
                    self._logs.pop(copy).close(keep_changes=False)
            for connection, copy in self._lasting.items():
                if copy in self._written and copy not in self._logs:
                    with contextlib.suppress(sqlite3.Error):
                        self._restore(connection, copy)
            self._written.clear()
            in_use = [copy for copy in (*self._lasting.values(), *self._logs) if copy]
            self._overlay.rewind(spare={copy + end for copy in in_use for end in _ENDINGS})

    def close(self) -> None:
        """A connection to a copy must not outlive it, or later writes would be lost unseen."""
        scratch = self._run.process.scratch.resolve()
        for connection, copy in [*self._open.items(), *self._lasting.items()]:
            if Path(copy).is_relative_to(scratch) and not self._run.process.guard.has_stopped:
                connection.close()
        with direct():
            self._close_logs(keep_changes=False)
        for saved in self._in_memory.values():
            saved.close()

    def _start_log(self, copy: str) -> bool:
        """Whether the copy has a log now. It gets one if it is large, and not locked."""
        if copy not in self._logs and Path(copy).is_file() and Path(copy).stat().st_size > _LARGE:
            with contextlib.suppress(sqlite3.Error):
                self._logs[copy] = WriteLog(Path(copy))
                self._overlay.accept(Path(copy))
        return copy in self._logs

    def _logs_own_files(self) -> set[str]:
        return {copy + ending for copy in self._logs for ending in _ENDINGS if ending}

    def _close_logs(self, *, keep_changes: bool) -> None:
        while self._logs:
            self._logs.popitem()[1].close(keep_changes=keep_changes)

    def _restore(self, connection: sqlite3.Connection, copy: str) -> None:
        if connection in self._in_memory:
            self._in_memory[connection].backup(connection)
            return
        address = f"{self._overlay.first_state(Path(copy)).as_uri()}?immutable=1"
        with contextlib.closing(sqlite3.Connection(address, uri=True)) as saved:
            saved.backup(connection)
        self._start_log(copy)

    def _end_transactions(self, *, keep: bool) -> None:
        """A query whose rows were not all fetched holds the database too."""
        for connection in [*self._open, *self._lasting]:
            with contextlib.suppress(sqlite3.Error):
                for cursor in list(vars(connection).get("_cursors", ())):
                    with contextlib.suppress(sqlite3.Error):
                        sqlite3.Cursor.execute(cursor, "")
                if keep:
                    connection.commit()
                else:
                    connection.rollback()

    def _kept(self) -> dict[sqlite3.Connection, str]:
        if self._open:
            gc.collect()  # a connection refers to itself, so one that was let go is still there
        return dict(self._open)

    def _authorize(self, copy: str, action: int, name: str | None, value: Any, *_: object) -> int:
        if action == sqlite3.SQLITE_PRAGMA and copy in self._logs:
            is_harmless = str(value).lower() in ("none", "wal", "normal", "passive")
            if str(name).lower() in _ENDING_THE_LOG and not is_harmless:
                return sqlite3.SQLITE_IGNORE
        return self._files.authorize(action, name)

    def _on_statement(self, copy: str, statement: str, on_disk: bool) -> None:
        if statements.is_write(statement):
            self._written.add(copy)
            if on_disk:
                statements.record(self._run.recording, "SQLite", statement)


def _is_open(connection: sqlite3.Connection) -> bool:
    try:
        return connection.total_changes >= 0
    except sqlite3.Error:
        return False
