"""Let `pytest --submission FOLDER` and `--lab FILE.py` name paths, in a checkout or without one.

pytest takes any path on its command line for a test before it reads conftest.py, and then looks
for conftest.py beside that path. Only an installed plugin runs early enough to put that right.
It is installed as `graphlaws_pytest`, and imports nothing of `properties` (a project may have its
own). Outside a checkout it does nothing, unless `-m properties` comes with one of those options.
"""

from collections.abc import Generator
from itertools import pairwise

import pytest

_OPTIONS = ("--submission", "--lab")
_PLUGIN = "properties.pytest_plugin"


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    call = early_config.invocation_params
    given = [str(argument) for argument in call.args]
    arguments = _joined(given)
    if not (call.dir / "properties/compat/pytest_arguments.py").exists():
        named = any(each.partition("=")[0] in _OPTIONS for each in given)
        ours = named and ("-m", "properties") in pairwise(given) and _PLUGIN not in given
        tests = ["-p", _PLUGIN, "--noconftest", "--pyargs", f"{_PLUGIN}.cases"]
        arguments = [*arguments, *tests] if ours else given
    if arguments != given:
        raise SystemExit(pytest.main(arguments))
    yield


def _joined(given: list[str]) -> list[str]:
    arguments = list(given)
    for option in _OPTIONS:
        if option in arguments[:-1]:
            place = arguments.index(option)
            arguments[place : place + 2] = [f"{option}={arguments[place + 1]}"]
    return arguments
