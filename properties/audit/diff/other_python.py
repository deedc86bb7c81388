"""The old version in a process of another environment's Python, with that one's libraries."""

import contextlib
import io
import multiprocessing
import os
import pickle
import subprocess
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from properties.audit.upgrade.successor import Gone, Prepare, Serve, Successor, answer_calls
from properties.errors import UsageError

_PACKAGE = Path(__file__).resolve().parents[2] / "__init__.py"
_TO_END = 2.0
# Both sides run this very package. It is loaded by its file, since its folder on the path would
# bring along the libraries that are installed beside it.
_START = """
import importlib.util, multiprocessing.connection, sys
pipe = multiprocessing.connection.Connection(int(sys.argv[2]))
try:
    spec = importlib.util.spec_from_file_location("properties", sys.argv[1])
    sys.modules["properties"] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    import properties.audit.targets.worker
    from properties.audit.diff.other_python import serve
except Exception as error:
    pipe.send((f"{type(error).__name__}: {error}", ()))
else:
    serve(pipe)
"""


@contextlib.contextmanager
def started(python: str, prepare: Prepare, serve: Serve) -> Iterator[Successor]:
    """As `successor.started`. Raises UsageError if that environment cannot run graphlaws."""
    mine, theirs = multiprocessing.Pipe()
    command = [python, "-P", "-c", _START, str(_PACKAGE), str(theirs.fileno())]
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONHOME"}
    try:
        process = subprocess.Popen(command, env=variables, pass_fds=[theirs.fileno()])
    except OSError as error:
        raise UsageError(f"{python} does not start: {error.strerror}.") from None
    theirs.close()
    try:
        other = Successor(mine, is_fork=False)
        _require_ready(other, python)
        work = io.BytesIO()
        _Pickler(work).dump((prepare, serve))
        mine.send_bytes(work.getvalue())
        yield other
    finally:
        mine.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_TO_END)
        process.kill()
        process.wait()


def serve(pipe: Connection) -> None:
    """In the other process, once this package is loaded."""
    pipe.send(("", ()))
    prepare, serve = pipe.recv()
    answer_calls(prepare, serve, pipe)


def _require_ready(other: Successor, python: str) -> None:
    try:
        problem = other.answer()
    except Gone:
        raise UsageError(f"{python} ended at once. It has to be Python 3.11 or later.") from None
    if problem:
        raise UsageError(
            f"{python} cannot run the old version: {problem}. Install graphlaws in its environment."
        )


class _Pickler(pickle.Pickler):
    """Python 3.13 pickles a path under a module that other versions lack."""

    def reducer_override(self, value: Any) -> Any:
        return (_path, (str(value),)) if isinstance(value, Path) else NotImplemented


def _path(text: str) -> Path:
    return Path(text)
