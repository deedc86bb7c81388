"""Keep generated runs out of the user's traces."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import langsmith
from langchain_core.callbacks import manager

_FOR_GOOD = ExitStack()


def switch_off_tracing() -> None:
    """For the rest of this process. Before langsmith 0.4.30, for this thread and its tasks."""
    if hasattr(langsmith, "configure"):
        langsmith.configure(enabled=False)
    else:
        _FOR_GOOD.enter_context(langsmith.tracing_context(enabled=False))


@contextmanager
def without_tracing() -> Iterator[None]:
    """Nor does LangChain look, at every call, for the variables that turn other tracers on."""
    with (
        langsmith.tracing_context(enabled=False),
        patch.object(manager, "env_var_is_set", lambda _: False, create=True),
    ):
        yield
