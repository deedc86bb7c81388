"""What the command and a worker tell each other while an audit runs: progress, and to stop."""

import contextlib
import time
from dataclasses import dataclass
from pathlib import Path

_STOP = "stop"
_EVERY = 0.25


@dataclass
class Status:
    """Of one audit, in a `folder` that all share."""

    folder: Path
    number: int
    _told: float = 0.0

    def cancel_all(self) -> None:
        (self.folder / _STOP).touch()

    def is_cancelled(self) -> bool:
        return (self.folder / _STOP).exists()

    def tell(self, words: str) -> None:
        if (now := time.monotonic()) - self._told > _EVERY:
            self._told = now
            with contextlib.suppress(OSError):
                (self.folder / str(self.number)).write_text(words, "utf-8")

    def latest(self) -> str:
        with contextlib.suppress(OSError):
            return (self.folder / str(self.number)).read_text("utf-8")
        return ""
