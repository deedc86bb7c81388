import os
import signal
from unittest import mock

import pytest

from properties.grading import options
from properties.isolation.pool import Pool
from tests import forks


@pytest.fixture(scope="session", autouse=True)
def cheap_forks_in_grading_hosts():
    """A host is a new process, so it has to import tests/forks.py itself."""

    def pool(jobs, preload):
        return Pool(jobs, [*preload, forks.__name__])

    with mock.patch.object(options, "Pool", pool):
        yield


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_reaches_commands():
    """A shell starts a background job with Ctrl-C ignored, and each command would inherit that."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def postgres_variable():
    """Taken out of the environment, or an audit would mask each address that is like its own."""
    return os.environ.pop("GRAPHLAWS_TEST_POSTGRES", None)


@pytest.fixture
def postgres_server(postgres_variable):
    """The URL of the server for tests."""
    if not postgres_variable:
        pytest.skip("GRAPHLAWS_TEST_POSTGRES names no PostgreSQL server")
    return postgres_variable


@pytest.fixture
def light_processes(monkeypatch):
    """For a test that starts Python anew, to run code that other tests measure.

    Measuring coverage, or rewriting the asserts of pytest's plugins, doubles the time to start.
    """
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)
    monkeypatch.setenv("PYTEST_ADDOPTS", "--assert=plain")
