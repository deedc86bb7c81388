"""One run of a command: a signal or an error ends its work, but not the writing of its results."""

import os
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from typing import Self

from properties.cli.streams import complain
from properties.errors import UsageError

_INTERRUPTED = 130
_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
_PATIENCE = 5.0


class Invocation:
    """Inside its `with`, a signal interrupts nothing but `work`.

    If the work sets `wind_down`, the first signal calls that, and leaves it a moment to end.
    """

    def __init__(self) -> None:
        self.finished = False
        self.wind_down: Callable[[], None] | None = None
        self._working = self._signalled = self._failed = False
        self._timer: threading.Timer | None = None
        self._restore = ExitStack()

    def __enter__(self) -> Self:
        for number in (getattr(signal, name) for name in _SIGNALS if hasattr(signal, name)):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                self._restore.callback(signal.signal, number, signal.signal(number, self._stop))
        return self

    def __exit__(self, *_: object) -> None:
        self._restore.close()

    def work(self, task: Callable[[ExitStack], None]) -> None:
        """Run `task` until it ends, however it ends, then close what it put on the stack."""
        try:
            with ExitStack() as stack:
                try:
                    self._working = True
                    task(stack)
                    self.finished = not self._signalled
                finally:
                    # No call comes first, so Python handles no further signal before this.
                    self._working = False
        except KeyboardInterrupt:
            self._signalled = True
        except (Exception, SystemExit) as error:
            self.fail(error)

    def fail(self, error: BaseException) -> None:
        """Say what went wrong and go on. The command will exit with 2."""
        self._failed = True
        if isinstance(error, UsageError):
            complain(error)
        else:
            traceback.print_exception(error)

    def allow_giving_up(self) -> None:
        """From here on a signal ends the command a little later, since a reader may never read."""
        self._timer = threading.Timer(_PATIENCE, os._exit, [_INTERRUPTED])
        self._restore.callback(self._disarm, self._timer)

    @property
    def interrupted(self) -> bool:
        return self._signalled and not self.finished

    def exit_code(self, verdict: int) -> int:
        if self.interrupted:
            return _INTERRUPTED
        return 2 if self._failed else verdict

    def _disarm(self, timer: threading.Timer) -> None:
        self._timer = None
        timer.cancel()

    def _interrupt_work(self, number: int) -> None:
        if self._working:
            os.kill(os.getpid(), number)

    def _stop(self, number: int, *_: object) -> None:
        first, self._signalled = not self._signalled, True
        if self._working and first and self.wind_down:
            self.wind_down()
            impatient = threading.Timer(_PATIENCE, self._interrupt_work, [number])
            self._restore.callback(impatient.cancel)
            impatient.start()
            return
        if self._working:
            raise KeyboardInterrupt
        timer, self._timer = self._timer, None
        if timer:
            timer.start()
