"""Carry coverage.py's measurements out of a process that may not write to the data file."""

import contextlib
import functools
import os
import sys
from pathlib import Path
from typing import Any

_NAME = "measured"


def divert(folder: Path) -> None:
    """Have this process, and its forks, store what they measure in `folder`."""
    if _current():
        _store_in(folder)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=functools.partial(_store_in, folder))


def save() -> None:
    """Store what has been measured so far."""
    if measuring := _current():
        measuring._collector.flush_data()


def gather(folder: Path) -> None:
    """Add to this process's measurements those that were diverted to `folder`."""
    if not (measuring := _current()):
        return
    coverage = sys.modules["coverage"]
    for file in folder.glob(f"{_NAME}.*"):
        with contextlib.suppress(coverage.CoverageException):  # it was killed as it wrote
            data, ours = coverage.CoverageData(str(file)), measuring._collector.covdata
            data.read()
            if data.has_arcs():
                ours.add_arcs({name: data.arcs(name) for name in data.measured_files()})
            elif data.measured_files():
                ours.add_lines({name: data.lines(name) for name in data.measured_files()})


def _store_in(folder: Path) -> None:
    if measuring := _current():
        measuring._data = sys.modules["coverage"].CoverageData(str(folder / _NAME), suffix=True)
        measuring._collector.use_data(measuring._data, None)


def _current() -> Any:
    coverage = getattr(sys.modules.get("coverage"), "Coverage", None)
    return coverage and coverage.current()
