"""Each platform's export gives one upload for each learner and lab, with all their files."""

from dataclasses import astuple

import pytest

from tests.grading.uploads.shelf import find, held, write, zipped

pytestmark = pytest.mark.any_langgraph
BOTH = ["state.py", "state_report.json"]
AT = "attempt_2026-03-02"

EXPORTS = {
    "Canvas": (
        ["s1_LATE_101_9001_state.py", "s1_LATE_101_9002_state_report.json", "s2_102_text.html"],
        [("Canvas", "s1", "101", True, BOTH), ("Canvas", "s2", "102", False, [])],
    ),
    "Canvas, anonymous": (
        [
            "LATE_anon_Qw9zK_9003_state.py",
            "LATE_anon_Qw9zK_9004_state_report.json",
            "anon_12345_9005_state.py",
        ],
        [("Canvas", None, "12345", False, BOTH[:1]), ("Canvas", None, "Qw9zK", True, BOTH)],
    ),
    "Canvas, the learner's own numbers": (
        [
            "s1_101_9001_20231234_state.py",
            "s1_101_9002_state_report.json",
            "s2_102_9003_1_2_state.py",
            "s2_102_9004_20231235_state_report.json",
        ],
        [("Canvas", "s1", "101", False, BOTH), ("Canvas", "s2", "102", False, BOTH)],
    ),
    "Canvas, two learners of one name": (
        ["김_1_9001_state.py", "김_2_9002_state.py"],
        [("Canvas", "김", "1", False, BOTH[:1]), ("Canvas", "김", "2", False, BOTH[:1])],
    ),
    "Moodle, in folders": (
        [f"S 1_11_assignsubmission_file/{name}" for name in BOTH]
        + [f"S {n}_1{n}_assignsubmission_onlinetext/onlinetext.html" for n in (1, 2)]
        + ["S 3_13_assignsubmission_file_/work/state.py"],
        [
            ("Moodle", "S 1", "11", None, BOTH),
            ("Moodle", "S 2", "12", None, []),
            ("Moodle", "S 3", "13", None, BOTH[:1]),
        ],
    ),
    "Moodle, flat": (
        [f"S 1_11_assignsubmission_file_{name}" for name in BOTH]
        + ["S 1_11_assignsubmission_onlinetext_onlinetext.html"],
        [("Moodle", "S 1", "11", None, BOTH)],
    ),
    "Blackboard": (
        [f"Lab_1_a_b_{AT}-{hour}-00-00_state.py" for hour in (10, 11, 12)]
        + [f"Lab_1_a_b_{AT}-10-00-00_state_report.json", f"Lab_1_a_b_{AT}-13-00-00.txt"]
        + [f"Lab_1_c_{AT}-10-00-00_{name}" for name in BOTH]
        + [f"Lab_1_d_{AT}-10-00-00.txt"],
        [
            ("Blackboard", "a_b", "a_b", None, BOTH[:1]),
            ("Blackboard", "c", "c", None, BOTH),
            ("Blackboard", "d", "d", None, []),
        ],
    ),
}


@pytest.mark.parametrize(("files", "learners"), EXPORTS.values(), ids=EXPORTS)
def test_export(files, learners):
    write("up", files)
    write(".", {"up.zip": zipped([f"wrapper/{name}" for name in files])})
    for path in ("up", "up.zip"):
        assert [(*astuple(each.learner), sorted(each.files)) for each in find(path)] == learners


def test_the_latest_attempt_counts():
    write("up", [f"Lab 1_s1_{AT}-{hour}-00-00_state.py" for hour in (11, 12, 10)])
    [upload] = find("up")
    assert (upload.learner.id, held(upload)) == (
        "s1",
        {"state.py": f"Lab 1_s1_{AT}-12-00-00_state.py"},
    )


def test_a_learners_zip_is_never_a_class():
    inner = zipped(["a/state.py", "b/state.py", "c/notes.txt", "x_1_2_state.py"])
    write("up", {"s1_101_9001_work.zip": inner})
    [upload] = find("up")
    assert upload.learner.id == "101" and "candidates" in upload.problem


def test_text_that_was_typed_in_is_named_in_the_reason():
    write("up", ["s1_101_9001_state.py", "s2_102_text.html"])
    assert "It holds s2_102_text.html" in find("up")[1].problem


def test_all_that_a_learner_hands_in_is_theirs_whatever_they_call_it():
    write("up", ["s_1_2_2023_state.py", "s_1_3_lab_two_resume.py", "s_1_4_state_report.json"])
    state, resume = find("up")
    assert set(BOTH) <= set(state.files)
    assert (state.submission, resume.submission) == ("up/s_1", "up/s_1")
