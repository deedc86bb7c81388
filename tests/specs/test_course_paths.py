"""A path through the course's folder means the worker's copy."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import ROOT, at_import, edited, grade, in_keep_max, run, statuses

pytestmark = pytest.mark.any_langgraph

JSON, MD = "state_report.json", "state_report.md"
REPORTS = {name: (ROOT / "labs" / "state" / name).read_text("utf-8") for name in (JSON, MD)}

EVERY_WAY = r"""
import glob, os, shelve, shutil, sqlite3
from pathlib import Path

here = Path(__file__).parent
absent = os.path.join(REAL + "-absent", "agstate")
elsewhere = "~/agstate", "~/agstate/labs/agstate", r"C:\course\agstate", "D:/agstate/"
for base in (REAL, absent, "../agstate", *elsewhere):
    os.makedirs(base, exist_ok=True)
    os.makedirs(os.path.join(base, "out", "deep"))
    Path(base, "out", "other", "deep").mkdir(parents=True)
    with open(file=f"{base}/out/a.txt", mode="w") as file:
        file.write(base)
    assert (here / "out" / "a.txt").read_text() == base
    assert Path(base, "out", "a.txt").resolve(strict=True).read_text() == base
    assert open(os.path.abspath(base + "\\out\\a.txt")).read() == base
    os.replace(f"{base}/out/a.txt", Path(base, "out", "b.txt"))
    shutil.copy2(f"{base}/out/b.txt", f"{base}/out/c.txt")
    shutil.copytree(f"{base}/out/other", f"{base}/out/again")
    shutil.move(f"{base}/out/c.txt", f"{base}/out/deep")
    assert os.path.exists(f"{base}/out/deep/c.txt") and os.stat(f"{base}/out/b.txt").st_size
    assert b"out" in os.listdir(os.fsencode(base))
    assert len(glob.glob(f"{base}/out/*.txt")) == 1
    assert len(list(Path(base, "out").rglob("*.txt"))) == 2
    sqlite3.connect(f"{base}/out/a.db").execute("create table t (c)")
    sqlite3.connect(f"file:{base}/out/a.db?mode=ro", uri=True).execute("select * from t")
    shelve.open(f"{base}/out/shelf").close()
    os.chdir(base)
    assert Path.cwd() == here
    os.mkdir("out/agstate")
    assert (here / "out" / "agstate").exists()
    shutil.rmtree(f"{base}/out")
    assert not (here / "out").exists()
"""
HELPERS = r"""
import importlib.util, sys

sys.path.insert(0, REAL)
import helper
spec = importlib.util.spec_from_file_location("again", REAL + "/helper.py")
assert helper.__file__ == spec.origin == __file__.replace("state.py", "helper.py")


class Files:
    opener = open


assert Files().opener(REAL + "/note.txt").read() == "given and more"
"""


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_every_way_to_a_file_leads_to_the_copy(grading_pool, tmp_path):
    folder = tmp_path / "agstate"
    edited(folder, "state", at_import(f"REAL = {str(folder)!r}\n{EVERY_WAY}{HELPERS}"))
    note = str(folder / "note.txt")
    (folder / "helper.py").write_text(f"open({note!r}, 'a').write(' and more')")
    (folder / "note.txt").write_text("given")
    before = contents(folder)
    result = grade(grading_pool, folder, steps={8})
    assert (statuses(result), result.first_failure, result.advice) == ("p", None, ())
    assert contents(folder) == before
    assert not (tmp_path / "agstate-absent").exists()


def test_a_call_is_redirected_and_each_import_starts_from_the_original(grading_pool, tmp_path):
    folder = tmp_path / "agstate"
    code = f"open({str(folder / 'log')!r}, 'x').close(); return -1"
    edited(folder, "state", in_keep_max(code))
    result = grade(grading_pool, folder, steps={5})
    assert result.first_failure.actual == -1
    assert not (folder / "log").exists()


def writes(name, text, mode="w", encoding="utf-8"):
    """Code that leaves its file open, as a script may."""
    handle = name.replace(".", "_")
    opened = f"open('/nowhere/agstate/{name}', {mode!r}, encoding={encoding!r})"
    return f"{handle} = {opened}\n{handle}.write({text!r})\n"


BOTH = writes(JSON, REPORTS[JSON], "x") + writes(MD, REPORTS[MD], "x")
DOCUMENTS = {
    "only written": (dict.fromkeys(REPORTS), BOTH, "p"),
    "one is not written": (dict.fromkeys(REPORTS), writes(JSON, REPORTS[JSON]), "m"),
    "stale file": ({JSON: "{}"}, writes(JSON, REPORTS[JSON], encoding="cp949"), "p"),
    "written wrong": ({}, writes(JSON, "{}"), "f"),
    "written as binary": ({JSON: None}, writes(JSON, "\0" * 8), "f"),
    "emptied": ({}, writes(JSON, ""), "p"),
    "garbled": ({}, writes(JSON, "\0" * 8), "p"),
    "appended to itself": ({}, writes(JSON, REPORTS[JSON], "a"), "p"),
}


@pytest.mark.parametrize("case", DOCUMENTS)
def test_what_the_import_writes_is_handed_in(case, grading_pool, tmp_path):
    files, code, status = DOCUMENTS[case]
    folder = edited(tmp_path / "work", "state", at_import(code))
    for name, text in files.items():
        (folder / name).unlink()
        if text:
            (folder / name).write_text(text)
    result = grade(grading_pool, folder, steps={8})
    assert statuses(result) == status
    assert status != "f" or result.first_failure.location == JSON


@pytest.mark.usefixtures("light_processes")
def test_the_temporary_folder_and_libraries_may_lie_in_the_courses_folder(tmp_path):
    folder = tmp_path / "agstream"
    minutes = f"open({str(folder / 'minutes.txt')!r}, encoding='utf-8').read()"
    code = f"import library\nassert library.DATA and '결정' in {minutes}\n"
    edited(folder, "stream", ("def split(", f"{code}def split("))
    libraries, temporary = folder / ".venv" / "lib", folder / ".tmp"
    libraries.mkdir(parents=True)
    temporary.mkdir()
    (libraries / "library.py").write_text("DATA = open(__file__).read()")
    env = {"TMPDIR": str(temporary), "PYTHONPATH": str(libraries), "GRAPHLAWS_NO_FORK": "1"}
    done = run("grade", folder, "--steps", "8", "--format", "json", env=env)
    (step,) = json.loads(done.stdout)["results"][0]["steps"]
    assert (step["status"], step["failures"]) == ("passed", [])


SECOND_PROCESS = """
import operator, sys
from pathlib import Path
from types import SimpleNamespace
from properties.authoring.loader import HandIn
from properties.authoring.second_process import in_new_process

folder = Path(sys.argv[1])
hand_in = HandIn("lab", {"lab.py": folder / "lab.py"}, {}, {}, "agstate")
lab = SimpleNamespace(hand_in=hand_in, scratch=folder)
print(in_new_process(lab, operator.attrgetter("module.SEEN")))
"""


@pytest.mark.parametrize("no_fork", ["", "1"])
def test_a_second_process_has_its_own_copy(no_fork, tmp_path):
    folder = tmp_path / "agstate"
    folder.mkdir()
    (folder / "original").touch()
    (folder / "lab.py").write_text(f"import os\nSEEN = 'original' in os.listdir({str(folder)!r})")
    command = [sys.executable, "-c", SECOND_PROCESS, str(folder)]
    env = {**os.environ, "GRAPHLAWS_NO_FORK": no_fork}
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert (done.stdout, done.stderr) == ("False\n", "")
