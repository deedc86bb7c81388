import pytest

from properties.grading.options import start_pool


@pytest.fixture(scope="session")
def pool():
    with start_pool(1, for_a_reference=True) as started:
        yield started
