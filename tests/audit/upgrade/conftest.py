import pytest

from properties.audit.core import search


@pytest.fixture
def unshrunk(monkeypatch):
    """For a test of the verdict alone, since shrinking takes as long as the search."""
    monkeypatch.setattr(search, "shrink_all", lambda *_, **__: None)
