"""A lab's properties as pytest tests: the options and profiles. The tests are in `cases`."""

import os
import random
from collections.abc import Iterator
from typing import Any, get_args

import pytest
from hypothesis import HealthCheck, settings

from properties.grading.options import DEFAULT_SEED, start_pool
from properties.isolation.pool import Pool
from properties.language import Language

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


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("graphlaws")
    group.addoption("--submission", metavar="FOLDER", help="check this work in place of labs/")
    group.addoption("--lab", metavar="ID|FILE.py", help="check only this lab, or your own")
    group.addoption("--lang", choices=get_args(Language), help="the language of the failures")
    group.addoption("--seed", type=int, help="the seed of the labs' properties")


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "properties: the labs' properties, on labs/ or --submission")
    if hasattr(config, "workerinput"):
        config.option.seed = config.workerinput["seed"]
    elif config.option.seed is None:
        drawn = DEFAULT_SEED if settings().derandomize else random.randrange(10**6)
        config.option.seed = int(config.getoption("hypothesis_seed") or drawn)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput["seed"] = node.config.option.seed


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    terminalreporter.write_line(f"graphlaws: repeat these inputs with --seed {config.option.seed}")


@pytest.fixture(scope="session")
def grading_pool() -> Iterator[Pool]:
    with start_pool() as pool:
        yield pool
