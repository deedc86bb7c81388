"""Follow the manual with a built wheel, away from the checkout: python -m tests.from_wheel WHEEL

It installs packages, so CI runs it and pytest does not.
"""

import base64
import json
import os
import shutil
import sys
import tempfile
import textwrap
from pathlib import Path

from tests.manual import bash, blocks, write_retry_lab
from tests.support import ROOT


def gradescope(wheel, folder):
    for name in ("source", "results"):
        (folder / name).mkdir()
    shutil.copy(wheel, folder / "source")
    shutil.copytree(ROOT / "labs" / "approve", folder / "submission")
    setup, run = (
        script.replace("/autograder", str(folder)) for script in blocks("platforms.md", "bash")
    )
    bash(setup, folder)
    (folder / "submission" / "approve_report.md").unlink()
    bash(f"set +e\n{run}", folder)
    assert json.loads((folder / "results" / "results.json").read_bytes())["score"] == 7


def classroom(folder, env):
    shutil.copytree(ROOT / "labs" / "state", folder / "repository")
    (folder / "repository" / "state_report.md").unlink()
    [workflow] = blocks("platforms.md", "yaml")
    script = textwrap.dedent(workflow.partition("run: |\n")[2].partition("      - uses")[0])
    env = {**env, "RUNNER_TEMP": str(folder), "GITHUB_OUTPUT": str(folder / "output")}
    bash(script, folder / "repository", env=env)
    result = json.loads(base64.b64decode((folder / "output").read_text().removeprefix("result=")))
    assert [test["score"] for test in result["tests"]] == [1] * 7 + [0]
    assert (result["max_score"], result["status"]) == (8, "fail")


def own_lab(folder, env):
    write_retry_lab(folder)
    prove, use = blocks("adding-a-lab.md", "bash")
    assert bash(prove, folder, env=env) == blocks("adding-a-lab.md", "")[0]
    printed = bash(use, folder, env=env)
    assert "Score: 2/2" in printed and "2 passed" in printed and '"positional"' in printed


def main(wheel):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        gradescope(wheel, folder)
        env = {**os.environ, "PATH": f"{folder}/venv/bin:{os.environ['PATH']}", "PYTHONPATH": ""}
        classroom(folder, env)
        own_lab(folder / "course", env)
    print("The manual's Gradescope set-up, Classroom workflow and own lab work from the wheel.")


if __name__ == "__main__":
    main(sys.argv[1])
