"""How long an audit may go on."""

import math
import time
from collections.abc import Callable

_TO_PREPARE = 0.1
_TO_SEARCH = 0.7
_TO_WIND_DOWN = 2.0


class Budget:
    """The last part of the time is kept for confirming and shrinking what has been found."""

    def __init__(
        self, seconds: float | None, is_cancelled: Callable[[], bool] = lambda: False
    ) -> None:
        now, seconds = time.monotonic(), seconds or math.inf
        self._search_until, self._deadline = now + _TO_SEARCH * seconds, now + seconds
        self._prepare_until = math.inf
        self._is_cancelled = is_cancelled
        self.ran_out = False

    def may_prepare(self) -> bool:
        """Whether there is time for more trial runs. Their time starts with the first question."""
        now = time.monotonic()
        self._prepare_until = min(
            self._prepare_until, now + _TO_PREPARE * self.seconds_left_to_search()
        )
        return now <= self._prepare_until

    def seconds_left_to_search(self) -> float:
        return self._search_until - time.monotonic()

    def part(self, share: float) -> Callable[[], bool]:
        """A test of whether there is time, for work that may take that share of what is left."""
        until = time.monotonic() + share * self.seconds_left_to_search()
        return lambda: self.may_search() and time.monotonic() < until

    def may_search(self) -> bool:
        return not self._is_past(lambda: self._search_until)

    def is_spent(self) -> bool:
        return self._is_past(lambda: self._deadline)

    def _is_past(self, moment: Callable[[], float]) -> bool:
        now = time.monotonic()
        if self._is_cancelled():
            self._search_until, self._deadline = now, min(self._deadline, now + _TO_WIND_DOWN)
        past = now >= moment()
        self.ran_out |= past
        return past
