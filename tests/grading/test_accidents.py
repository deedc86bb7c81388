"""An accident fails the step that met it, names the input, and touches nothing else."""

import os
import signal
import subprocess
import time

import psutil
import pytest

from properties.grading import grader
from properties.grading.options import start_pool
from properties.grading.plan import Plan
from properties.isolation.jobs import Done
from tests.support import COMMAND, at_import, edited, grade, in_keep_max, statuses

pytestmark = pytest.mark.any_langgraph

SLEEPER = "import subprocess, sys\nsubprocess.Popen([sys.executable, '-c', {!r}], {})"
ACCIDENTS = {
    "loop": ("while True: pass", "time limit of 0.5 s of CPU"),
    "loop that catches all": (
        "while True:\n    try:\n        while True: pass\n    except BaseException: pass",
        "time limit",
    ),
    "sleep": ("import time; time.sleep(1e6)", "time limit of 2.5 s"),
    "input": ("input()", "EOFError"),
    "sys.exit": ("import sys; sys.exit(0)", "SystemExit"),
    "os._exit": ("import os; os._exit(0)", "exit code 0"),
    "crash": ("import ctypes; ctypes.string_at(0)", "crashed the interpreter"),
    "huge allocation": ("bytearray(10**11)", "MemoryError"),
    "endless prints": ("while True: print('x' * 10**5)", "printed more than"),
    "many prints": ("print('x' * 10**7)", "printed more than 1 MB"),
    "chdir": ("import os; os.chdir('..')", "changed the working folder"),
    "deleted folder": ("import os, shutil; shutil.rmtree(os.getcwd())", "working folder"),
    "patch": ("import json; json.dumps = lambda *a, **k: '{}'", "replaced json.dumps"),
    "patched class": ("CompiledStateGraph.invoke = print", "replaced CompiledStateGraph.invoke"),
    "child": (SLEEPER.format("import time; time.sleep(60)", ""), "left a child process"),
}


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_accident_fails_its_step_alone(accident, grading_pool, tmp_path):
    code, message = ACCIDENTS[accident]
    folder = edited(tmp_path / "work", "state", in_keep_max(code))
    result = grade(grading_pool, folder, steps={5, 7}, timeout=0.5 if "time" in message else 5)
    assert statuses(result) == "fp"
    assert message in result.first_failure.message
    assert result.first_failure.input["new"] == 10
    assert "keep_max(" in result.first_failure.reproduce


def test_growing_memory_is_stopped(grading_pool, tmp_path):
    code = "hoard = []\nwhile True: hoard.append(b'x' * 10**7)"
    folder = edited(tmp_path / "work", "state", in_keep_max(code))
    result = grade(grading_pool, folder, steps={5}, timeout=30)
    assert "memory" in result.first_failure.message.lower()


def test_endless_log_fails_its_step_alone_and_names_its_line(grading_pool, tmp_path):
    code = (
        "import logging; logging.basicConfig(filename='debug.log', force=True)\n"
        "while True: logging.error('x' * 10**6)"
    )
    folder = edited(tmp_path / "work", "state", in_keep_max(code))
    result = grade(grading_pool, folder, steps={5, 7}, timeout=30)
    failure = result.first_failure
    assert (statuses(result), failure.input["new"]) == ("fp", 10)
    assert failure.message == "Your code wrote more than 64 MB to files."
    assert "a log inside a loop" in failure.hint and failure.location.startswith("state.py:")


def test_files_that_were_handed_in_are_not_counted_as_written(grading_pool, monkeypatch, tmp_path):
    # With room for the files that coverage.py has each second process write.
    monkeypatch.setattr(grader, "DISK", 8 * 2**20)
    folder = edited(tmp_path / "work", "resume")
    for name in "abc":
        (folder / f"{name}.txt").write_text("x" * 7_000_000)
    assert grade(grading_pool, folder, steps={4}).passed


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import os; os.kill(os.getpid(), 9)", "killed from outside"),
        ("import errno; raise OSError(errno.ENOSPC, 'No space')", "ran out of room"),
    ],
)
def test_the_machines_fault_is_an_error_of_that_step(code, reason, grading_pool, tmp_path):
    folder = edited(tmp_path / "work", "state", in_keep_max(code))
    result = grade(grading_pool, folder, steps={5, 7})
    assert (statuses(result), result.score) == ("ep", None)
    assert reason in result.first_failure.message and "again" in result.first_failure.hint


def test_on_a_full_disk_only_a_pass_counts(grading_pool, tmp_path):
    class FullDisk:
        def run(self, jobs):
            return ((job, Done(done.value, "Full.")) for job, done in grading_pool.run(jobs))

    folder = edited(tmp_path / "work", "state", in_keep_max("return -1"))
    assert statuses(grade(FullDisk(), folder, steps={5, 7})) == "ep"


def test_loop_in_a_parallel_node_names_its_line(grading_pool, tmp_path):
    head = "def actions(state: State) -> State:\n"
    folder = edited(tmp_path / "work", "stream", (head, f"{head}    while True: pass\n"))
    line = (folder / "stream.py").read_text("utf-8").split("\n").index("    while True: pass") + 1
    failure = grade(grading_pool, folder, steps={2}, timeout=0.3).first_failure
    assert (failure.location, failure.input["text"]) == (f"stream.py:{line}", "")


@pytest.fixture(scope="module")
def one_worker():
    with start_pool(1) as pool:
        yield pool


def test_death_during_import_is_met_once_and_explained_once(one_worker, tmp_path):
    code = "import os, time\nprint('bye', time.time_ns())\nos._exit(3)"
    result = grade(one_worker, edited(tmp_path / "work", "state", at_import(code)))
    assert statuses(result) == "f" * 8
    assert (
        result.reason == "state.py does not import. Your code ended the process with exit code 3."
    )
    (output,) = {step.failures[0].output for step in result.steps}
    assert output.startswith("bye")


def test_death_in_the_second_process_fails_that_step(grading_pool, tmp_path):
    skip = '        return {"notified": True, "step": "skipped"}'
    die = f"        import os\n        EMAILS or os._exit(4)\n{skip}"
    result = grade(grading_pool, edited(tmp_path / "work", "resume", (skip, die)))
    assert statuses(result) == "pppf"
    assert "exit code 4" in result.first_failure.message


@pytest.mark.parametrize(
    ("code", "status", "message"),
    [
        ("os.kill(os.getpid(), 9)", "e", "killed from outside"),
        ("open('log', 'wb').write(bytes(10**8))", "f", "wrote more than 64 MB"),
    ],
)
def test_the_second_process_has_the_same_rules(code, status, message, grading_pool, tmp_path):
    skip = '        return {"notified": True, "step": "skipped"}'
    edit = skip, f"        import os\n        EMAILS or {code}\n{skip}"
    result = grade(grading_pool, edited(tmp_path / "work", "resume", edit), steps={4})
    assert statuses(result) == status and message in result.first_failure.message


def test_a_second_process_that_cannot_start_is_an_error(grading_pool, tmp_path):
    folder = edited(tmp_path / "work", "resume")
    with (folder / "resume.py").open("a") as module:
        module.write(
            "\nimport os, properties.isolation.processes as p\np.start = lambda *_: os.close(-1)\n"
        )
    result = grade(grading_pool, folder, steps={4})
    assert statuses(result) == "e" and "No second process" in result.first_failure.message


def test_deleting_the_scratch_files_gives_no_pass(grading_pool, tmp_path):
    code = "import os, shutil\nshutil.rmtree(os.path.abspath('../..'))\nos._exit(0)"
    result = grade(
        grading_pool, edited(tmp_path / "work", "state", in_keep_max(code)), steps={5, 7}
    )
    assert statuses(result) == "fp"


def test_what_an_import_disturbs_is_undone_and_costs_nothing(grading_pool, tmp_path):
    code = "import json, os\njson.loads = None\nos.chdir('/')"
    result = grade(grading_pool, edited(tmp_path / "work", "state", at_import(code)), steps={8})
    assert result.passed
    assert len(result.advice) == 2


@pytest.mark.usefixtures("light_processes")
def test_workers_have_no_keys_and_no_tracing(monkeypatch, tmp_path):
    for name in ("OPENAI_API_KEY", "MY_SECRET", "LANGSMITH_TRACING"):
        monkeypatch.setenv(name, "true")
    code = (
        "import os, langsmith.utils\n"
        "assert not {'OPENAI_API_KEY', 'MY_SECRET'} & set(os.environ)\n"
        "os.environ['LANGSMITH_TRACING'] = 'true'\n"
        "langsmith.utils.get_env_var.cache_clear()\n"
        "assert not langsmith.utils.tracing_is_enabled()"
    )
    with start_pool(1) as pool:
        assert grade(pool, edited(tmp_path / "work", "state", at_import(code)), steps={3}).passed


@pytest.mark.usefixtures("light_processes")
def test_grading_works_without_fork(monkeypatch, tmp_path):
    monkeypatch.setenv("GRAPHLAWS_NO_FORK", "1")
    looping = edited(tmp_path / "work", "state", in_keep_max("while True: pass"))
    with start_pool(2) as pool:
        assert statuses(grade(pool, looping, steps={5, 7}, timeout=0.5)) == "fp"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_command_leaves_nothing_behind(sign, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    daemon = SLEEPER.format("import time; time.sleep(60)", "start_new_session=True")
    stuck = f"{daemon}\nopen('reached', 'w').close()\nwhile True: pass"
    edited(tmp_path / "class" / "a", "state")
    edited(tmp_path / "class" / "b", "state", in_keep_max(stuck))
    options = ["--steps", "5", "--jobs", "1", "--timeout", "60", "--format", "csv"]
    command = subprocess.Popen(
        [*COMMAND, "grade", "class", *options],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        # A job in the background, as CI may be, starts with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: any("reached" in names for _, _, names in os.walk(scratch)))
    # The host goes on to the next step before the command has taken the last one's result in.
    wait_for(lambda: psutil.Process(command.pid).cpu_percent(0.5) < 5)
    family = psutil.Process(command.pid).children(recursive=True)
    command.send_signal(sign)
    printed = command.communicate()[0].decode()
    assert len(family) == 3
    wait_for(lambda: all(map(has_ended, family)))
    if sign == signal.SIGINT:
        assert command.returncode == 130
        assert "class/a,state,1,1" in printed and "class/b" not in printed
        assert not list(scratch.iterdir())


@pytest.mark.parametrize("name", ["state.py", "state_report.md"])
def test_a_file_that_vanishes_is_an_error(name, grading_pool, tmp_path):
    folder, plan = edited(tmp_path / "work", "state"), Plan(steps={5})
    uploads = grader.collect([folder], tmp_path / "zips", plan)
    (folder / name).unlink()
    (result,) = grader.grade(uploads, plan, grading_pool)
    assert (statuses(result), result.score) == ("e", None)
    assert f"{name} has vanished" in result.first_failure.message


@pytest.fixture(scope="module")
def without_the_kernel():
    with pytest.MonkeyPatch.context() as patches:
        patches.setenv("GRAPHLAWS_NO_KERNEL", "1")
        pool = start_pool(1)
    with pool:
        yield pool


@pytest.mark.parametrize("pool_name", ["one_worker", "without_the_kernel"])
@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("shutil.rmtree(CLASS)", "p"),
        ("shutil.rmtree(POOL, ignore_errors=True)", "p"),
        ("open(FILE, 'a').write('!'); assert open(FILE).read().startswith('marks!')", "p"),
        ("sqlite3.connect(CLASS + '/made.db').execute('CREATE TABLE IF NOT EXISTS t (n)')", "p"),
        ("os.system(f'rm {FILE}')", "p"),
        ("io.FileIO(FILE, 'w')", "f"),
        ("subprocess.run(['rm', FILE], check=True)", "fe"),
        ("import pyarrow; pyarrow.OSFile(FILE, 'w')", "fe"),
    ],
)
def test_a_step_writes_only_within_its_own_folder(code, status, pool_name, tmp_path, request):
    """Of two statuses, the second is where the kernel cannot confine."""
    (marks := tmp_path / "marks.txt").write_text("marks")
    if "pyarrow" in code:
        pytest.importorskip("pyarrow")
    start = "import io, os, shutil, sqlite3, subprocess\n"
    start += f"CLASS, FILE = {str(tmp_path)!r}, {str(marks)!r}"
    start += "\nPOOL = os.path.abspath('../../..')"
    start += "\nassert os.path.basename(POOL).startswith('graphlaws-')"
    once = f"{start}\nif os.path.exists(FILE):\n    {code}"
    careless = edited(tmp_path / "careless", "state", at_import(once))
    right = edited(tmp_path / "right", "state")
    pool = request.getfixturevalue(pool_name)
    expected = status[-1] if pool_name == "without_the_kernel" else status[0]
    assert statuses(grade(pool, careless, steps={5}, examples=1)) == expected
    assert grade(pool, right, steps={5}, examples=1).passed
    assert marks.read_text() == "marks" and not (tmp_path / "made.db").exists()


@pytest.mark.usefixtures("light_processes")
def test_a_second_process_that_is_no_fork_works_and_is_confined_too(monkeypatch, tmp_path):
    for name in ("GRAPHLAWS_NO_FORK", "GRAPHLAWS_NO_KERNEL"):
        monkeypatch.setenv(name, "1")
    folder = edited(tmp_path / "work", "resume")
    with (folder / "resume.py").open("a") as module:
        module.write(f"\nopen({str(tmp_path / 'made')!r}, 'w').close()\n")
    with start_pool(1) as pool:
        assert grade(pool, folder, steps={4}, examples=1).passed
    assert not (tmp_path / "made").exists()
