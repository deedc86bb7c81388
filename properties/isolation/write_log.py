"""Undo the changes to a large SQLite file, at the cost of what was changed."""

import contextlib
import sqlite3
from pathlib import Path

_INDEX_HEADER = 136
"""The bytes at the start of the `-shm` file that say how much of the log is valid."""


class WriteLog:
    """Keeps every change to a database in its write-ahead log, so that the file stays as it is.

    SQLite moves no page from the log to the file while a reader still sees the file alone, so
    this holds such a reader open. Raises `sqlite3.Error` if the database is locked, or is none.
    """

    def __init__(self, database: Path) -> None:
        self._log, self._index = Path(f"{database}-wal"), Path(f"{database}-shm")
        self._reader = sqlite3.Connection(database, timeout=0, check_same_thread=False)
        try:
            (mode,) = self._reader.execute("PRAGMA journal_mode = WAL").fetchone()
            is_busy, _, _ = self._reader.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if mode != "wal" or is_busy:
                raise sqlite3.OperationalError("The database cannot keep a log.")
            self._begin_reading()
        except sqlite3.Error:
            self._reader.close()
            raise

    def has_changes(self) -> bool:
        return self._log.exists() and self._log.stat().st_size > 0

    def undo(self) -> None:
        """Empty the log. No other connection may be within a transaction or a query.

        With its index blanked, SQLite reads the log anew, as it does after a crash.
        """
        if self.has_changes():
            self._reader.rollback()
            self._log.write_bytes(b"")
            with self._index.open("r+b") as index:
                index.write(bytes(_INDEX_HEADER))
            self._begin_reading()

    def close(self, *, keep_changes: bool) -> None:
        with contextlib.closing(self._reader), contextlib.suppress(sqlite3.Error, OSError):
            if keep_changes:
                self._reader.rollback()
                self._reader.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            else:
                self.undo()

    def _begin_reading(self) -> None:
        self._reader.execute("BEGIN")
        self._reader.execute("SELECT count(*) FROM sqlite_master").fetchall()
