"""The options and Hypothesis profiles of `pytest -m properties` come with the package."""

from pathlib import Path

pytest_plugins = ["properties.pytest_plugin"]


def pytest_ignore_collect(collection_path, config):
    """A learner has none of the test extras, and a submission's own files are not our tests."""
    if config.option.markexpr == "properties" or config.option.submission or config.option.lab:
        wanted = Path(__file__).parent / "tests" / "test_properties.py"
        return not wanted.is_relative_to(collection_path) or None
    return None
