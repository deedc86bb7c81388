"""CI runs on .ci/locks/lowest.txt, which proves the lower bounds only while it pins them."""

import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from tests.support import ROOT

pytestmark = pytest.mark.any_langgraph
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


@pytest.mark.parametrize("needed", list(map(Requirement, PROJECT["dependencies"])), ids=str)
def test_lowest_lock_pins_the_lower_bound(needed):
    lock = map(Requirement, (ROOT / ".ci/locks/lowest.txt").read_text("utf-8").splitlines())
    pinned = {Version(s.version) for pin in lock if pin.name == needed.name for s in pin.specifier}
    (bound,) = (Version(each.version) for each in needed.specifier if each.operator == ">=")
    assert min(pinned) == bound
