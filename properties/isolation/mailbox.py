"""The files through which the pool, the host and a worker speak about one job.

Files cannot fill up as a pipe does, they outlive a killed worker, and no print can reach them.
"""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from properties.isolation.hooks import direct

SUBMITTED = "submitted"
"""The file, beside the jobs' folders, whose size is the number of jobs. The host ends with it."""

HEARTBEAT_SIZE = 1 << 20

_KEPT_OUTPUT = 4_000


@dataclass(frozen=True)
class Mailbox:
    folder: Path

    def create(self) -> None:
        self.work.mkdir(parents=True)
        self.measured.mkdir()
        self.output.touch()
        self.stack.touch()
        with self.heartbeat.open("wb") as file:
            file.truncate(HEARTBEAT_SIZE)

    def put(self, name: str, value: object) -> None:
        """Store a value so that a reader finds all of it or none."""
        draft = self.folder / f"{name}.draft"
        content = pickle.dumps(value)
        with direct():
            draft.write_bytes(content)
            draft.replace(self.folder / name)

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def get(self, name: str) -> Any:
        return pickle.loads((self.folder / name).read_bytes())

    @property
    def heartbeat(self) -> Path:
        return self.folder / "heartbeat"

    @property
    def stack(self) -> Path:
        return self.folder / "stack"

    @property
    def output(self) -> Path:
        return self.folder / "output"

    @property
    def work(self) -> Path:
        return self.folder / "work"

    @property
    def measured(self) -> Path:
        """The folder for coverage.py's data."""
        return self.folder / "measured"

    def printed(self) -> str:
        """What the worker has printed since its last announcement: the end of it, if long."""
        with direct(), self.output.open("rb") as file:
            left_out = max(0, file.seek(0, 2) - _KEPT_OUTPUT)
            file.seek(left_out)
            text = file.read(_KEPT_OUTPUT).decode("utf-8", "replace")
        return f"[{left_out} bytes left out]\n{text}" if left_out else text
