"""Hypothesis profiles, and the options of `pytest -m properties`."""

import os
import random
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from properties.grading.options import DEFAULT_SEED, start_pool

# A property runs its own number of examples for every hundred in the profile.
PROFILES = {"quick": 25, "standard": 100, "ci": 100, "thorough": 1000}
for name, examples in PROFILES.items():
    settings.register_profile(
        name,
        max_examples=examples,
        derandomize=name == "ci",
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )
settings.load_profile("ci" if os.environ.get("CI") else "standard")


def pytest_addoption(parser):
    group = parser.getgroup("graphlaws")
    group.addoption("--submission", metavar="FOLDER", help="check this work in place of labs/")
    group.addoption("--seed", type=int, help="the seed of the labs' properties")


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    if hasattr(config, "workerinput"):
        config.option.seed = config.workerinput["seed"]
    elif config.option.seed is None:
        drawn = DEFAULT_SEED if settings.default.derandomize else random.randrange(10**6)
        config.option.seed = int(config.getoption("hypothesis_seed") or drawn)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["seed"] = node.config.option.seed


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.write_line(f"graphlaws: repeat these inputs with --seed {config.option.seed}")


def pytest_ignore_collect(collection_path, config):
    """A learner has none of the test extras, and a submission's own files are not our tests."""
    if config.option.markexpr == "properties" or config.option.submission:
        wanted = Path(__file__).parent / "tests" / "test_properties.py"
        return not wanted.is_relative_to(collection_path) or None
    return None


@pytest.fixture(scope="session")
def grading_pool():
    with start_pool() as pool:
        yield pool
