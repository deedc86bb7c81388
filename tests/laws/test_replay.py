import operator

import pytest

from properties.laws.replay import Divergence, Superstep, replay

pytestmark = pytest.mark.any_langgraph
UPDATES = [{"log": ["a"], "n": 1}, {"log": ["b"]}]


def test_updates_that_explain_the_state_replay():
    steps = [Superstep(UPDATES, {"log": ["a", "b"], "n": 1})]
    assert replay({"n": 0}, steps, {"log": operator.add}) is None


def test_change_that_no_update_carries_is_found():
    steps = [Superstep(UPDATES, {"log": ["b"], "n": 1}), Superstep([], {"log": ["b"], "n": 2})]
    assert replay({}, steps, {}) == Divergence(2, "n", 1, 2)
