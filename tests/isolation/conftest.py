import pytest

from properties.isolation.pool import Pool


@pytest.fixture(scope="module")
def pool():
    with Pool(3) as pool:
        yield pool
