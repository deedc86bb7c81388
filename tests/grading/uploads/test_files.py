"""Which file stands for which, and what goes with it."""

import os
import sys
from pathlib import Path

import pytest

from properties.grading.uploads import limits
from tests.grading.uploads.shelf import find, found, held, write, zipped

pytestmark = pytest.mark.any_langgraph
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs links, FIFOs and raw names")

CLEAN = {"state.py": "code", "state_report.json": "{}", "helpers.py": "help"}


@pytest.mark.parametrize(
    "names",
    [
        ("State.py", "STATE_REPORT.JSON", "helpers.py"),
        ("state (1).py", "state_report (2).json", "helpers (1).py"),
        ("state - 복사본.py", "state-report.json", "helpers.py"),
        ("Copy of state.py", "state_report 2.json", "helpers.py"),
        ("state.py.txt", "state_report.json.json", "helpers.py"),
        ("state_final.py", "reports/state_report.json", "helpers.py"),
        ("src/state.py", "state_report.json", "src/helpers.py"),
        ("s17_1_2_state-1.py", "s17_1_3_state_report-1.json", "s17_1_4_helpers-1.py"),
        ("s17_LATE_1_2_state.py", "s17_1_3_state_report.json", "s17_LATE_1_4_helpers.py"),
        ("2026_홍길동_state.py", "state_report.json", "2026_홍길동_helpers.py"),
    ],
    ids=lambda names: names[0],
)
def test_renamed_files_are_the_same_as_clean_ones(names):
    write("clean", CLEAN)
    write("up", dict(zip(names, CLEAN.values(), strict=True)))
    clean, upload = find("clean", "up")
    assert CLEAN.items() <= held(upload).items()
    assert (upload.sha256, upload.problem, upload.file_problems) == (clean.sha256, None, {})


def test_the_hash_follows_the_labs_files_and_helpers_only():
    changes = [{}, {"stream.py": "", "out.csv": ""}, *({name: "new"} for name in CLEAN)]
    for number, change in enumerate(changes):
        write(f"s{number}", CLEAN | change)
    hashes = [upload.sha256 for upload in find(".", only="state")]
    assert hashes[0] == hashes[1]
    assert len(set(hashes)) == 4


def test_each_learner_in_an_export_gets_their_own_files_only():
    inner = zipped({"w/state.py": "b"})
    write("x", {"a_1_2_state.py": "a", "a_1_3_util.py": "au", "b_4_5_hw.zip": inner})
    write("x", {"b_4_6_state_report.md": "br", "state_report.json": "loose"})
    assert {upload.submission: held(upload) for upload in find("x")} == {
        "x/a_1": {"state.py": "a", "util.py": "au"},
        "x/b_4/hw.zip/w": {"state.py": "b", "state_report.md": "br"},
    }


def test_a_loose_module_in_a_class_gets_no_learners_files():
    write("c", ["state.py", "s1/state.py", "s2/state.py", "s3/state_report.md"])
    assert list(find("c")[0].files) == ["state.py"]


@pytest.mark.parametrize(
    "names",
    [
        ("state (1).py", "state.py"),
        ("state_v1.py", "state_v2.py"),
        ("agstate/state.py", "state.py"),
        ("a_1_2_state.py", "a_1_3_state-1.py"),
    ],
)
def test_two_candidates_are_named_unless_they_are_the_same(names):
    write("up", names)
    assert f"candidates for state.py, and they differ: {', '.join(names)}." in find("up")[0].problem
    write("up", dict(zip(names, ["a\nb\n", "\ufeffa\r\nb"], strict=True)))
    assert [upload.problem for upload in find("up")] == [None]


def test_a_learners_own_zip_beside_their_work_is_not_a_candidate():
    write("c", {"s1/state.py": "new", "s1/mine.zip": zipped(["state.py"]), "s2/state.py": ""})
    assert [(upload.submission, upload.problem) for upload in find("c")] == [
        ("c/s1", None),
        ("c/s2", None),
    ]


def test_two_differing_reports_cost_that_report_only():
    write("up", ["state.py", "state_report.md", "state_report (1).md", "state_report.json"])
    (upload,) = find("up")
    assert (upload.problem, set(upload.files)) == (None, {"state.py", "state_report.json"})
    assert "state_report (1).md, state_report.md" in upload.file_problems["state_report.md"]


def test_helpers_keep_their_names_and_junk_is_left_out():
    kept = ["state.py", "test_state.py", "state_utils.py", "deep_copy.py", "pkg/a.py", "data/a.csv"]
    junk = [".env", "._state.py", ".git/HEAD", "__pycache__/a.pyc", "venv/a.py", "checkpoints.db"]
    write("up", kept + junk)
    assert held(find("up")[0]) == {name: name for name in kept}


@pytest.mark.parametrize("helper", ["state", "State", "graph_state", "a.state", "a.graph_state"])
def test_a_helper_named_like_a_lab_is_not_graded(helper):
    name = helper.replace(".", "/") + ".py"
    write("up", {"approve.py": f"from {helper} import State", name: "helper"})
    (upload,) = find("up")
    assert (upload.lab, held(upload)[name]) == ("approve", "helper")


@pytest.mark.parametrize("module", ["state.py", "2026_홍길동_state.py"])
def test_a_package_goes_with_its_module(module):
    write("up", [module, "graph/__init__.py", "graph/nodes.py"])
    assert [set(u.files) for u in find("up")] == [
        {"state.py", "graph/__init__.py", "graph/nodes.py"}
    ]


def test_a_package_may_hold_a_file_named_like_the_module():
    write("up", names := ["state.py", "graph/__init__.py", "graph/state.py"])
    assert [held(upload) for upload in find("up")] == [{name: name for name in names}]


def test_an_imported_lab_is_graded_if_it_has_a_report_or_is_asked_for():
    write("up", {"approve.py": "import state", "state.py": ""})
    assert found("up", only="state") == [("up", "state")]
    write("up", ["state_report.md"])
    assert found("up") == [("up", "state"), ("up", "approve")]
    write("both", {"approve.py": "import state", "state.py": "import approve"})
    assert len(found("both")) == 2


def test_a_file_over_the_limit_costs_only_what_needs_it():
    write("c", ["s1/state.py", "s2/state.py", "s2/state_report.md", "s2/video.mp4"])
    for name in ("s1/state.py", "s2/state_report.md", "s2/video.mp4"):
        os.truncate(f"c/{name}", 11 * limits.MIB)
    first, second = find("c")
    assert first.problem == "state.py is 11 MiB, over the limit of 10 MiB."
    assert list(second.files) == ["state.py"]
    assert "over the limit" in second.file_problems["state_report.md"]


@pytest.mark.parametrize(("limit", "value"), [("SUPPORT_FILES", 2), ("SUPPORT_BYTES", 14)])
def test_past_the_limits_python_is_kept_before_data(monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    write("up", ["state.py", "a.csv", "bigger.csv", "pkg/z.py"])
    assert set(find("up")[0].files) == {"state.py", "pkg/z.py", "a.csv"}


def test_folders_nested_too_deep_are_named():
    deep = ["d/" * 30 + "state.py"]
    write("up", deep)
    write(".", {"up.zip": zipped(deep)})
    assert ["24 folders" in upload.problem for upload in find("up", "up.zip")] == [True, True]


@on_linux
def test_links_and_special_files_neither_hang_nor_spread():
    write(".", ["c/s1/state.py", "c/s2/", "c/s3/", "c/s5/", "elsewhere/state.py"])
    os.mkfifo("c/s1/pipe.py")
    os.mkfifo("c/s2/state.py")
    os.mkfifo("c/s6.zip")
    Path("c/s1/loop").symlink_to("..")
    Path("c/s1/peer").symlink_to("../../elsewhere")
    Path("c/s3/state.py").symlink_to("state.py")
    Path("c/s4").symlink_to("../elsewhere")
    Path("c/s5/state.py").symlink_to("../../elsewhere/state.py")
    uploads = find("c")
    assert [upload.problem for upload in uploads] == [
        None,
        "state.py is not a regular file.",
        "state.py cannot be read: Too many levels of symbolic links.",
        None,
        None,
        "s6.zip is not a regular file.",
    ]
    assert list(uploads[0].files) == ["state.py"]


@on_linux
def test_names_that_unzip_left_in_cp949_or_with_backslashes():
    write("c", {os.fsdecode("김하나".encode("cp949")) + "/state.py": "", "s2\\state.py": ""})
    assert found("c") == [("c/s2", "state"), ("c/김하나", "state")]


def test_what_cannot_be_read_is_named_and_spares_the_rest(monkeypatch):
    # Permissions do not stop root, which tests often run as.
    def refusing(function, name):
        def call(path, *args):
            if name in Path(path).parts:
                raise PermissionError(13, "Permission denied")
            return function(path, *args)

        return call

    write("c", [f"s{number}/state.py" for number in range(4)])
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing(os.scandir, "s0"))
        patch.setattr(os, "access", lambda path, mode: "s1" not in Path(path).parts)
        patch.setattr(Path, "read_bytes", refusing(Path.read_bytes, "s2"))
        problems = [upload.problem for upload in find("c")]
    assert problems == [
        "s0 cannot be read: Permission denied.",
        "state.py cannot be read: Permission denied.",
        "state.py cannot be read.",
        None,
    ]
