import operator

import pytest

from properties.authoring.expect import Broken, expect_result, obeys
from properties.reducers import algebra

pytestmark = pytest.mark.any_langgraph


@pytest.mark.parametrize(
    ("result", "hint"),
    [
        ({"a": 1, "b": 0}, "About b."),
        ({"b": 2}, "About a."),
        ([1, 2], "Return a mapping with these keys: a, b."),
    ],
)
def test_the_hint_is_about_the_first_key_that_is_wrong(result, hint):
    with pytest.raises(Broken) as caught:
        expect_result("f", result, {"a": 1, "b": 2}, {"a": "About a.", "b": "About b."})
    assert caught.value.hint == hint


def test_a_broken_law_is_shown_with_both_of_its_sides():
    breaches = [algebra.commutative(reducer, 5, 2) for reducer in (max, operator.sub)]
    with pytest.raises(Broken) as caught:
        obeys("f", breaches)
    assert caught.value.message.startswith("f breaks the law")
    assert {caught.value.expected, caught.value.actual} == {3, -3}
