"""Make measuring a fork cheap. Importing this module arranges that for the process's forks.

A fork goes on with its parent's measurement, and the tests make hundreds of them. coverage.py's
own `fork` patch starts afresh in each, which costs a second where a graded step costs a tenth.
"""

import os
import sys


def leave_the_rest_to_the_parent():
    """The parent stores what ran before the fork, and lists the files that never ran."""
    if coverage := sys.modules.get("coverage"):
        for measuring in coverage.Coverage._instances:
            for arcs in measuring._collector.data.values():
                arcs.clear()
            measuring._post_save_work = lambda: None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=leave_the_rest_to_the_parent)
