"""Let `pytest --submission FOLDER` name a folder outside the checkout.

pytest takes any path on its command line for a test before it reads conftest.py, and then looks
for conftest.py beside that path. Only an installed plugin runs early enough to put that right.
It is installed as `graphlaws_pytest`, imports nothing of `properties` (a project may have its
own), and does nothing outside a checkout of graphlaws.
"""

from collections.abc import Generator

import pytest

_OPTION = "--submission"


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    call = early_config.invocation_params
    arguments = [str(argument) for argument in call.args]
    if _OPTION in arguments[:-1] and (call.dir / "properties/compat/pytest_arguments.py").exists():
        place = arguments.index(_OPTION)
        arguments[place : place + 2] = [f"{_OPTION}={arguments[place + 1]}"]
        raise SystemExit(pytest.main(arguments))
    yield
