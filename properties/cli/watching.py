"""`grade --watch`: notice that a learner has saved their work."""

import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from properties.grading.uploads.disk import own_files

_POLL_SECONDS = 0.05

_Stamps = dict[Path, tuple[int, int]]


def saves(paths: Sequence[Path], ignored: Iterable[Path]) -> Iterator[None]:
    """Yields at once, and then after each change of a file under `paths` or beside one of them.

    A change that is made while the caller is busy counts too. `ignored` has our own outputs.
    """
    passed_over = [path.resolve() for path in ignored]
    graded = previous = _stamps(paths, passed_over)
    yield
    while True:
        time.sleep(_POLL_SECONDS)
        now = _stamps(paths, passed_over)
        if now != graded and now == previous:  # an editor may take several writes to save
            graded = now
            yield
        previous = now


def _stamps(paths: Sequence[Path], ignored: Sequence[Path]) -> _Stamps:
    stamps = {}
    for path in map(Path.resolve, paths):
        files = (
            own_files(path).values()
            if path.is_dir()
            else [path, *own_files(path.parent, 1).values()]
        )
        for file in files:
            try:
                status = file.stat()
            except OSError:  # it is being replaced
                continue
            if not any(map(file.is_relative_to, ignored)):
                stamps[file] = status.st_mtime_ns, status.st_size
    return stamps
