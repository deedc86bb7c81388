"""The local copy of a database's threads, and which of them a search starts from."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from properties.audit.stored import sqlite

if TYPE_CHECKING:
    from properties.compat.langgraph.stored_threads import StoredThread

MOST_SEEDS = 1_000


@dataclass(frozen=True)
class ThreadCopy:
    """`file` is a copy of a SQLite file, or else has one row for each thread that was copied.

    The database holds `total` threads. One that `is_sample` has the most recently active,
    the latest first. Any other has all of them, by id.
    """

    file: Path
    total: int
    is_sample: bool
    is_sqlite: bool

    def threads(self) -> Iterator["StoredThread"]:
        """One at a time. Nothing of them has been deserialized."""
        from properties.compat.langgraph.stored_threads import StoredThread

        # Not by `connect`, which a stand-in would take for the graph's own call.
        uri = f"{self.file.as_uri()}?immutable=1"
        with closing(sqlite3.Connection(uri, uri=True, check_same_thread=False)) as database:
            if self.is_sqlite:
                for id, data in sqlite.threads(database, MOST_SEEDS if self.is_sample else None):
                    yield StoredThread(id, data, "sqlite")
            else:
                for id, data in database.execute("SELECT id, data FROM threads ORDER BY rowid"):
                    yield StoredThread(id, data, "listed")
