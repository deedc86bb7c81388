"""CI runs on .ci/locks/lowest.txt, which proves the lower bounds only while it pins them."""

import ast
import tomllib
from itertools import pairwise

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


def pinned_langgraphs():
    files = [ROOT / ".ci/langgraphs.txt", *(ROOT / ".ci/locks").iterdir()]
    words = (word for file in files for word in file.read_text("utf-8").split())
    return [Version(word.partition("==")[2]) for word in words if word.startswith("langgraph==")]


def test_ci_has_every_minor_version_of_langgraph_from_the_lowest_on():
    minors = sorted({(version.major, version.minor) for version in pinned_langgraphs()})
    last_of_a_major = [(0, 6)]
    for (major, minor), following in pairwise(minors):
        is_last = (major, minor) in last_of_a_major
        assert following == ((major + 1, 0) if is_last else (major, minor + 1))


@pytest.mark.parametrize(
    "pin", ["langchain-core==0.3.58", "langsmith==0.3.45", "pytest==7.0.0", "pytest-cov==4.0.0"]
)
def test_what_langchain_0_3_25_and_older_test_tools_need_is_allowed(pin):
    name, version = pin.split("==")
    [needed] = (need for need in map(Requirement, PROJECT["dependencies"]) if need.name == name)
    assert version in needed.specifier


def test_each_dependency_is_imported():
    imported = set()
    for file in (ROOT / "properties").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported |= {getattr(node, "module", None) or alias.name for alias in node.names}
    # pytest loads pytest-cov, for the coverage of a user's own tests.
    for name in {Requirement(line).name for line in PROJECT["dependencies"]} - {"pytest-cov"}:
        module = name.removeprefix("python-").removesuffix("-py").replace("-", "_")
        assert any(found.replace(".", "_").startswith(module) for found in imported), name
