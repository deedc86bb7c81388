"""Lab `resume`: one email for each thread, however often it is entered."""

from collections.abc import Mapping, Sequence
from typing import Any

from properties.oracles.arguments import field


def notify(actions: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A scenario. Each action, {"thread": name}, enters the graph and leaves the flag alone."""
    threads = [field(action, "thread", str) for action in actions]
    return [
        {"sent": int(thread not in threads[:place]), "notified": True}
        for place, thread in enumerate(threads)
    ]
