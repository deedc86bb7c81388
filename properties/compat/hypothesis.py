"""Make Hypothesis draw the same inputs in every process, and leave no files where it runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hypothesis import configuration
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

_HOME = "__hypothesis_home_directory"


@contextmanager
def isolated_generation() -> Iterator[None]:
    """Hypothesis mixes the literals of every loaded local module into what it draws: stop that.

    Its tables of Unicode go to the user's cache, not to a `.hypothesis` in the current folder.
    """
    collect, home = providers._get_local_constants, getattr(configuration, _HOME)
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    none = Constants()
    providers._get_local_constants = lambda: none
    providers.CONSTANTS_CACHE.cache.clear()
    configuration.set_hypothesis_home_dir(Path(cache, "graphlaws"))
    try:
        yield
    finally:
        providers._get_local_constants = collect
        providers.CONSTANTS_CACHE.cache.clear()
        configuration.set_hypothesis_home_dir(home)
