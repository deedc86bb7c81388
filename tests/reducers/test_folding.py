import operator

import pytest

from properties.reducers.folding import Divergence, StreamedStep, find_divergence

pytestmark = pytest.mark.any_langgraph
UPDATES = [{"log": ["a"], "n": 1}, {"log": ["b"]}]


def test_updates_that_explain_the_state_replay():
    steps = [StreamedStep(UPDATES, {"log": ["a", "b"], "n": 1})]
    assert find_divergence({"n": 0}, steps, {"log": operator.add}) is None


def test_change_that_no_update_carries_is_found():
    steps = [
        StreamedStep(UPDATES, {"log": ["b"], "n": 1}),
        StreamedStep([], {"log": ["b"], "n": 2}),
    ]
    assert find_divergence({}, steps, {}) == Divergence(2, "n", 1, 2)
