import operator

import pytest

from properties.reducers import algebra

pytestmark = pytest.mark.any_langgraph


def latest(old, new):
    return new


@pytest.mark.parametrize(
    ("law", "obeys", "breaks", "values", "breach"),
    [
        (algebra.identity, operator.add, operator.sub, (0, 2), (2, -2)),
        (algebra.identity, operator.add, latest, (0, 2), (2, 0)),
        (algebra.associative, operator.add, operator.sub, (5, 2, 1), (2, 4)),
        (algebra.commutative, max, latest, (1, 2), (2, 1)),
        (algebra.idempotent, max, operator.add, (1, 2), (3, 5)),
        (algebra.bounded, latest, operator.add, (1, [], [[1], [2]]), ("at most 1 items", [1, 2])),
        (algebra.pure, operator.add, operator.iadd, ([1], [2]), ([1], [1, 2])),
        (algebra.pure, operator.add, lambda old, new: new.pop(), ([1], [2]), ([2], [])),
    ],
)
def test_law_tells_reducers_apart(law, obeys, breaks, values, breach):
    assert law(obeys, *values) is None
    found = law(breaks, *values)
    assert (found.expected, found.actual) == breach


def test_reducer_that_works_in_place_is_judged_on_its_results():
    assert algebra.associative(operator.iadd, [1], [2], [3]) is None
