import pytest

from tests.isolation.support import new_pool


@pytest.fixture(scope="module")
def pool():
    with new_pool(3) as pool:
        yield pool
