"""An output file is replaced whole or not at all, and never if it is an input."""

import errno
import json
import os
import resource
import shutil
import stat
import sys
from pathlib import Path

import pytest

from properties import files
from properties.reports import grades
from tests.reports import samples
from tests.support import edited

pytestmark = [pytest.mark.any_langgraph, pytest.mark.usefixtures("running_pool")]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(params=["swapped", "mounted"])
def marks(request, tmp_path, monkeypatch):
    """A file that can be swapped for another, and one that can only be written."""

    def busy(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    if request.param == "mounted":
        monkeypatch.setattr(files, "_swap", busy)
    (tmp_path / "marks.csv").write_bytes(b"yesterday")
    return tmp_path / "marks.csv"


def test_write_that_fails_halfway_leaves_the_old_file(marks):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            files.replace(marks, b"x" * 200)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(marks.parent) == {marks: b"yesterday"}


@pytest.mark.parametrize("data", [b"today", b"the day after tomorrow"])
def test_link_and_permissions_stay(data, marks):
    marks.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(marks, 12, 34)
    before = marks.stat()
    (link := marks.with_name("latest.csv")).symlink_to(marks.name)
    files.replace(link, data)
    assert link.is_symlink() and contents(marks.parent) == {marks: data, link: data}
    after = marks.stat()
    assert all(
        getattr(after, key) == getattr(before, key) for key in ("st_mode", "st_uid", "st_gid")
    )


def test_new_file_gets_the_usual_permissions(tmp_path):
    (tmp_path / "usual").touch()
    files.replace(tmp_path / "new", b"")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_named_pipe_is_written_into(graphlaws, grading):
    grading(samples.right())
    os.mkfifo("pipe.json")
    with os.fdopen(os.open("pipe.json", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        assert graphlaws("grade", "--output", "pipe.json").code == 0
        assert json.load(reader)["results"] and stat.S_ISFIFO(Path("pipe.json").stat().st_mode)


@pytest.mark.parametrize("is_stdout", [True, False])
def test_open_descriptor_is_added_to(is_stdout, graphlaws, grading, monkeypatch):
    grading(samples.right())
    with Path("log").open("w") as log:
        print("before", file=log, flush=True)
        Path("stdout").symlink_to(f"/dev/fd/{log.fileno()}")  # what /dev/stdout is
        if is_stdout:
            monkeypatch.setattr(sys, "stdout", log)
        name = "stdout" if is_stdout else Path("stdout").readlink()
        assert graphlaws("grade", "--format", "json", "--output", name).code == 0
    assert json.loads(Path("log").read_text().removeprefix("before\n"))["results"]
    assert Path("log").read_text().startswith("before\n")


def test_format_that_crashes_costs_no_other_file(graphlaws, grading, monkeypatch):
    monkeypatch.setattr("properties.reports.grades.html.render", None)
    grading(samples.right())
    ran = graphlaws("grade", "--output", "a.html", "--output", "a.csv")
    assert ran.code == 2 and "Score: 3/3" in ran.out and "TypeError" in ran.err
    assert Path("a.csv").exists() and not Path("a.html").exists()


def test_loop_of_links_is_refused_before_the_work(graphlaws):
    Path("loop.csv").symlink_to("loop.csv")
    ran = graphlaws("grade", "--output", "loop.csv")
    assert (ran.code, ran.out) == (2, "") and "Cannot write loop.csv" in ran.err


@pytest.mark.parametrize(
    ("path", "output"),
    [
        ("class", "class/ann/state_report.json"),
        ("class", "class/bob/../ann/state.py"),
        ("class", "class/ann/stock.csv"),
        ("class", "class/bob/state_report (1).json"),
        ("class", "class/cho.zip"),
        ("class", "soft.json"),
        ("class", "hard.json"),
        ("linked", "class/ann/stock.csv"),
        ("class/ann/state.py", "class/ann/state_report.json"),
        ("class.zip", "class.zip"),
        ("notes.txt", "notes.txt"),
    ],
)
def test_grade_replaces_no_input(path, output, graphlaws, tmp_path):
    ann = edited(tmp_path / "class" / "ann", "state")
    (ann / "stock.csv").write_text("apple,3")
    (edited(tmp_path / "class" / "bob", "state") / "state_report (1).json").write_text("{}")
    shutil.make_archive("class/cho", "zip", ann)
    shutil.make_archive("class", "zip", "class")
    Path("soft.json").symlink_to(ann / "state_report.json")
    Path("hard.json").hardlink_to(ann / "state_report.json")
    Path("linked").symlink_to("class")
    Path("notes.txt").write_text("mine")
    before = contents(tmp_path)
    ran = graphlaws("grade", path, "--format", "json", "--output", output)
    assert (ran.code, ran.out) == (2, "") and "would replace an input" in ran.err
    assert contents(tmp_path) == before


@pytest.mark.parametrize("format", grades.FORMATS)
def test_report_in_the_graded_folder_is_replaced_each_time(format, graphlaws, grading, tmp_path):
    edited(tmp_path, "state")
    Path("marks.out").touch()
    for name, paths in (("first", []), ("second", []), ("third", ["state.py", "marks.out"])):
        grading(samples.wrong(name), samples.hostile(), *map(samples.right, map(str, range(99))))
        assert graphlaws("grade", *paths, "--format", format, "--output", "marks.out").code == 1
        assert name in Path("marks.out").read_text("utf-8")


def test_file_beside_the_learners_is_no_input(graphlaws, grading, tmp_path):
    for name in ("ann", "bob"):
        edited(tmp_path / name, "state")
    Path("marks.csv").write_text("edited in a spreadsheet")
    grading(samples.right())
    assert graphlaws("grade", "--output", "marks.csv").code == 0


@pytest.mark.parametrize(
    ("target", "output"),
    [
        ("my-graph.txt:graph", "my-graph.txt"),
        ("app:graph", "app.py"),
        ("app:graph", "link.json"),
        ("app:graph", "inputs.json"),
        (".", "langgraph.json"),
        ("langgraph.json:shop", "settings.txt"),
    ],
)
def test_audit_replaces_no_input(target, output, graphlaws, tmp_path):
    for name in ("app.py", "my-graph.txt", "inputs.json", "settings.txt"):
        Path(name).write_text("{}")
    Path("link.json").symlink_to("app.py")
    Path("langgraph.json").write_text('{"graphs": {"shop": "app:graph"}, "env": "settings.txt"}')
    ran = graphlaws("audit", target, "--inputs=inputs.json", "--format=json", "--output", output)
    assert ran.code == 2 and "would replace an input" in ran.err
