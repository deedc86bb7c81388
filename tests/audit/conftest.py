import gc
import importlib
import sys
import textwrap
from types import FunctionType

import pytest
from langchain_core.tools import BaseTool

from properties.isolation import instances


@pytest.fixture(autouse=True)
def small_heap():
    """Each audit looks through the heap for open handles, and need not see what came before."""
    gc.collect()
    kinds = {FunctionType, BaseTool, *instances._frozen}
    found = {kind: instances.also_frozen(kind) for kind in kinds}
    gc.freeze()
    instances._frozen.update(found)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a module that counts as an installed package, and imports it."""
    (folder := tmp_path / "site-packages").mkdir()
    monkeypatch.syspath_prepend(folder)
    names = []

    def install(name, code):
        (folder / f"{name}.py").write_text(textwrap.dedent(code))
        importlib.invalidate_caches()
        names.append(name)
        return importlib.import_module(name)

    yield install
    for name in names:
        del sys.modules[name]
