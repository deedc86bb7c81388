import importlib
import sys
import textwrap

import pytest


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
