import pytest

from properties.audit.search import loop


@pytest.fixture(autouse=True)
def no_injected_faults(request, monkeypatch):
    """They take most of the time, and only the bulk tests are about them."""
    if not request.node.get_closest_marker("bulk"):
        monkeypatch.setattr(loop.FaultInjection, "next_case", lambda _: None)
