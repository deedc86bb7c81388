"""`pytest -m properties --submission`, as a learner runs it."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from properties.compat.pytest_arguments import pytest_load_initial_conftests
from tests.support import ROOT, at_import, edited, in_keep_max

pytestmark = pytest.mark.any_langgraph


def pytest_on(folder, *options):
    command = [sys.executable, "-m", "pytest", "-m", "properties", "-p", "no:cacheprovider"]
    command += ["--submission", str(folder), "--hypothesis-profile", "quick", "-rA", *options]
    command += ["--assert=plain"]  # rewriting the plugins' asserts doubles the time to start
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    return ran.returncode, ran.stdout


def test_only_the_lab_found_is_run_and_an_accident_fails_its_step(tmp_path):
    code, out = pytest_on(
        edited(tmp_path, "state", in_keep_max("import os; os._exit(0)")), "--seed=5"
    )
    verdicts = [
        line.split()[:2] for line in out.splitlines() if line.startswith(("PASSED", "FAILED"))
    ]
    assert code == 1 and "--seed 5" in out and "ended the process" in out
    assert all("[state-step" in name for _, name in verdicts)
    assert all((verdict == "FAILED") == ("step5" in name) for verdict, name in verdicts)


def test_module_that_does_not_import_is_explained_once(tmp_path):
    code, out = pytest_on(edited(tmp_path, "state", at_import("import nowhere")), "-rN")
    assert code == 1 and out.count("No module named 'nowhere'") == 1


def test_folder_with_no_module_does_not_pass(tmp_path):
    assert pytest_on(tmp_path)[0] == 1
    assert pytest_on(tmp_path / "absent")[0] == 2


@pytest.mark.usefixtures("light_processes")
def test_another_projects_run_is_left_alone(tmp_path):
    (tmp_path / "properties.py").write_text("OWN = 1")
    (tmp_path / "conftest.py").write_text(
        "def pytest_addoption(parser): parser.addoption('--submission')"
    )
    (tmp_path / "test_own.py").write_text(
        "import properties\ndef test_own(): assert properties.OWN"
    )
    command = [sys.executable, "-m", "pytest", "--submission", "theirs"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode == 0


def test_path_is_joined_to_its_option_before_pytest_takes_it_for_a_test(monkeypatch):
    monkeypatch.setattr(pytest, "main", lambda arguments: arguments)
    call = SimpleNamespace(args=("--submission", "/a b", "-q"), dir=ROOT)
    with pytest.raises(SystemExit) as stop:
        next(pytest_load_initial_conftests(SimpleNamespace(invocation_params=call)))
    assert stop.value.code == ["--submission=/a b", "-q"]
