import pytest

from properties.audit.search import loop


@pytest.fixture
def unshrunk(monkeypatch):
    """For a test of the verdict alone, since shrinking takes as long as the search."""
    monkeypatch.setattr(loop, "shrink_all", lambda *_, **__: None)
