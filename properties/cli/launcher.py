"""Start the `graphlaws` command. It is installed as a module of its own, outside `properties`."""

import importlib.util
import sys
from pathlib import Path


def main() -> None:
    """A project's own `properties` can hide ours, whose name is fixed."""
    found = importlib.util.find_spec("properties")
    folders = found and found.submodule_search_locations
    if not any(Path(folder, "audit", "stand_ins").is_dir() for folder in folders or ()):
        where = (found.origin or ", ".join(folders or ())) if found else "nowhere"
        print(
            f"graphlaws cannot start: its package is named `properties`, and Python finds that "
            f"name at {where}. Take that folder off PYTHONPATH (`graphlaws audit` finds your "
            "project without it), or give graphlaws an environment in which it is not installed.",
            file=sys.stderr,
        )
        sys.exit(2)
    from properties import cli

    cli.main()
