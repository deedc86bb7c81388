"""A program is answered and not run."""

import asyncio
import json
import os
import subprocess
from collections import UserList

import pytest

from properties.audit.core.options import Options
from properties.audit.targets.installing import simulating
from tests.audit.support import acting, brief, flawless, only, quick

pytestmark = pytest.mark.any_langgraph


def test_a_program_is_answered_and_not_run(tmp_path):
    async def act():
        made = subprocess.run(["touch", tmp_path / "a"], capture_output=True, text=True, check=True)
        assert json.loads(made.stdout)["files"][0]["size"] + 1
        assert os.system(f"touch {tmp_path}/b") == 0
        child = await asyncio.create_subprocess_shell(f"touch {tmp_path}/c", stdout=subprocess.PIPE)
        await child.communicate()
        with pytest.raises(PermissionError):
            os.posix_spawnp("touch", ["touch", tmp_path / "d"], {})

    assert flawless(result := brief(acting(act), ignore=["non-blocking"]))
    assert not [*tmp_path.iterdir()]
    assert "the program touch" in only(result, "crash-window").message


def test_a_programs_output_can_be_given_and_its_failure_is_tried():
    seen = UserList()

    def act():
        done = subprocess.run("git status", shell=True, capture_output=True, check=False)
        seen.append((done.stdout, done.returncode))

    quick(acting(act), stubs={"program:git": "clean"}, examples=20)
    assert set(seen) == {(b"clean", 0), (b"clean", 1)}


def test_where_writes_are_allowed_only_a_stubbed_program_is_not_run(tmp_path):
    with simulating(Options(seed=0, allow_writes=True, stubs={"program:mkdir": "given"})):
        subprocess.run(map(str, ["touch", tmp_path / "a"]), check=True)
        os.system(f"touch {tmp_path}/b")
        assert subprocess.check_output(["mkdir", tmp_path / "c"]) == b"given"
        os.system(f"mkdir {tmp_path}/d")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a", "b"]
