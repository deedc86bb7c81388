"""Keep generated runs out of the user's traces."""

from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from langchain_core.callbacks import manager
from langsmith import tracing_context


@contextmanager
def without_tracing() -> Iterator[None]:
    """Nor does LangChain look, at every call, for the variables that turn other tracers on."""
    with (
        tracing_context(enabled=False),
        patch.object(manager, "env_var_is_set", lambda _: False, create=True),
    ):
        yield
