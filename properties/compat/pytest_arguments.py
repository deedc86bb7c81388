"""Let `pytest --submission FOLDER` and `--lab FILE.py` name paths, in a checkout or without one.

pytest takes any path on its command line for a test before it reads conftest.py, and then looks
for conftest.py beside that path. Only an installed plugin runs early enough to put that right.
It is installed as `graphlaws_pytest`, and imports nothing of `properties` (a project may have its
own). Outside a checkout it does nothing, unless `-m properties` comes with one of those options or
is run in a learner's folder.
"""

from collections.abc import Generator
from itertools import pairwise
from pathlib import Path

import pytest

_OPTIONS = ("--submission", "--lab")
LABS = ("state", "stream", "approve", "resume")
_PLUGIN = "properties.pytest_plugin"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    call = early_config.invocation_params
    given = [str(argument) for argument in call.args]
    arguments = _joined(given)
    if not (call.dir / "properties/compat/pytest_arguments.py").exists():
        named = any(each.partition("=")[0] in _OPTIONS for each in given)
        asked = ("-m", "properties") in pairwise(given) and _PLUGIN not in given
        ours = asked and (named or _is_a_learners(call.dir, early_config))
        tests = ["-p", _PLUGIN, "--noconftest", "--pyargs", f"{_PLUGIN}.cases"]
        arguments = [*arguments, *tests] if ours else given
    if arguments != given:
        raise SystemExit(pytest.main(arguments))
    yield


def _is_a_learners(folder: Path, config: pytest.Config) -> bool:
    """Whether it holds a lab's module, and no project of its own has a use for the marker.

    Many LangGraph projects have a `state.py`.
    """
    if not any(
        (folder / lab).with_suffix(end).is_file() for lab in LABS for end in (".py", ".ipynb")
    ):
        return False
    if any(marker.startswith("properties") for marker in config.getini("markers")):
        return False
    patterns = ("*.py", "*/*.py", "test*/**/*.py")
    files = (file for pattern in patterns for file in folder.glob(pattern) if file.is_file())
    return not any(b"mark.properties" in file.read_bytes() for file in files)


def _joined(given: list[str]) -> list[str]:
    arguments = list(given)
    for option in _OPTIONS:
        if option in arguments[:-1]:
            place = arguments.index(option)
            arguments[place : place + 2] = [f"{option}={arguments[place + 1]}"]
    return arguments
