"""Show how far the running audits are: live on a terminal, and now and then in a log."""

import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from properties.safe_values import printable

_LOG_EVERY = 10.0


@contextmanager
def shown(latest: Callable[[], Mapping[str, str]]) -> Iterator[None]:
    """`latest` gives a few words for each audit, or none for one that has not begun."""

    def lines() -> list[str]:
        return [printable(f"{name}: {words}") for name, words in latest().items() if words]

    if sys.stderr.isatty():
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        def text() -> Text:
            return Text("\n".join(lines()) or "Loading", "dim")

        with Live(get_renderable=text, console=Console(stderr=True), transient=True):
            yield
        return
    over = threading.Event()

    def log() -> None:
        while not over.wait(_LOG_EVERY):
            print(*lines() or ["Loading"], sep="\n", file=sys.stderr)

    (logger := threading.Thread(target=log, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        logger.join(_LOG_EVERY)
