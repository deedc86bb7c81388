"""A copy of a SQLite file of checkpoints, and each thread in it."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from properties.errors import UsageError

_NEEDED = {
    "checkpoints": {"thread_id", "checkpoint_ns", "checkpoint_id", "checkpoint"},
    "writes": {"thread_id", "task_id", "channel", "value"},
}


def copy(path: Path, folder: Path) -> tuple[Path, int]:
    """The copy, and how many threads it has.

    SQLite never opens the user's file, since even a reader leaves files beside it.
    """
    copied = folder / "checkpoints.sqlite"
    try:
        shutil.copyfile(path, copied)
        for log in ("-wal", "-journal"):
            if (beside := Path(f"{path.resolve()}{log}")).is_file():
                shutil.copyfile(beside, f"{copied}{log}")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror or error}.") from None
    try:
        with closing(sqlite3.connect(copied)) as database:
            database.execute("PRAGMA journal_mode=DELETE")
            [(state,)] = database.execute("PRAGMA quick_check(1)")
            lacking = [t for t, wanted in _NEEDED.items() if not wanted <= _columns(database, t)]
            count = "SELECT 0" if lacking else "SELECT count(DISTINCT thread_id) FROM checkpoints"
            [(total,)] = database.execute(count)
    except sqlite3.Error as error:
        raise UsageError(f"{path} is not a SQLite file of checkpoints: {error}.") from None
    if state != "ok":
        raise UsageError(f"{path} is damaged, or was being written. Give a backup of it.")
    if lacking:
        raise UsageError(
            f"{path} is not a SQLite file of checkpoints: it has no table {lacking[0]!r} as "
            "SqliteSaver writes it."
        )
    return copied, total


def threads(database: sqlite3.Connection, latest: int | None) -> Iterator[tuple[str, bytes]]:
    """Each one's id, and a database that holds it alone: all, or so many of the `latest`."""
    schemas = database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'")
    tables = {n: sql for n, sql in schemas.fetchall() if "thread_id" in _columns(database, n)}
    order = f"max(checkpoint_id) DESC LIMIT {latest}" if latest else "1"
    for (id,) in database.execute(f"SELECT thread_id FROM checkpoints GROUP BY 1 ORDER BY {order}"):
        with closing(sqlite3.Connection(":memory:")) as alone:
            for name, sql in tables.items():
                alone.execute(sql)
                rows = database.execute(f"SELECT * FROM {_quoted(name)} WHERE thread_id=?", [id])
                marks = ", ".join("?" * len(rows.description))
                alone.executemany(f"INSERT INTO {_quoted(name)} VALUES ({marks})", rows)
            alone.commit()
            data = alone.serialize()
        yield str(id), data


def _columns(database: sqlite3.Connection, table: str) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])}


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
