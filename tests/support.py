"""What tests of the grader share: edited copies of the labs, and ways to grade them."""

import os
import subprocess
import sys
from pathlib import Path

from properties.grading import grader
from properties.grading.plan import Plan
from tests.mistakes.mistake import maker

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-P", "-c", "from properties.cli import main; main()"]


def edited(folder, lab, *edits):
    """A copy of a reference lab. An edit is (old, new) in its module, or (file, old, new)."""
    return maker(lab)(0, "edited", *edits).write(folder)


def in_keep_max(code):
    """An edit of the state lab that runs `code` when keep_max gets 10, which no node writes."""
    body = "".join(f"        {line}\n" for line in code.split("\n"))
    return "    return max(old, new)", f"    if new == 10:\n{body}    return max(old, new)"


def at_import(code):
    """An edit of the state lab that runs `code` while it is imported."""
    return "RECENT_KEEP = 3\n", f"RECENT_KEEP = 3\n{code}\n"


def grade(pool, folder, **options):
    plan = Plan(**options)
    (result,) = grader.grade(grader.collect([folder], folder.parent / "zips", plan), plan, pool)
    return result


def statuses(result):
    return "".join(step.status[0] for step in result.steps)


def run(*arguments, env=None, **options):
    """The command, in a process of its own."""
    command = [*COMMAND, *map(str, arguments)]
    environment = {**os.environ, **(env or {})}
    return subprocess.run(command, env=environment, capture_output=True, check=False, **options)
