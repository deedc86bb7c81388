import pytest


@pytest.fixture
def light_processes(monkeypatch):
    """For a test that starts Python anew, to run code that other tests measure.

    Measuring coverage, or rewriting the asserts of pytest's plugins, doubles the time to start.
    """
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)
    monkeypatch.setenv("PYTEST_ADDOPTS", "--assert=plain")
