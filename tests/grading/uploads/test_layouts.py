"""Which folders are submissions. Every layout gives the same answer on disk and in a zip."""

import pickle
from pathlib import Path

import pytest

from properties.errors import UsageError
from tests.grading.uploads.shelf import find, found, held, write, zipped

pytestmark = pytest.mark.any_langgraph

# The files, then each result as "folder:lab". A folder is relative to PATH.
LAYOUTS = {
    "nothing": ("", ":None"),
    "no module": ("notes.txt docs/a.md misc/b.md", ":None"),
    "only look-alikes": ("test_state.py state_utils.py estate.py state_report.py", ":None"),
    "data and docs": ("state.py data/a.csv docs/a.md misc/b.png", ":state"),
    "several labs": ("resume.py state.py approve.py", ":state :approve :resume"),
    "a folder for each lab": (
        "__init__.py reports.py state/__init__.py state/state.py resume/resume.py misc/a.md",
        "resume:resume state:state",
    ),
    "the course's folders": (
        "agstate/state.py aghitl/approve.py agstream/ misc/a.md",
        "aghitl:approve agstate:state",
    ),
    "wrappers": ("a/b/state.py __MACOSX/a/b/._state.py", "a/b:state"),
    "a class": (
        "s1/state.py s2/notes.txt s3/ s4/.DS_Store roster.csv docs/a.md",
        "s1:state s2:None s3:None s4:None",
    ),
    "a wrapped class": ("all/kim/state.py all/lee/", "all/kim:state all/lee:None"),
    "a class where nobody has a module": ("all/kim/a.txt all/lee/", "all/kim:None all/lee:None"),
    "a class with a loose module": (
        "state.py kim/state.py lee/state.py park/",
        ":state kim:state lee:state park:None",
    ),
    "a class of one with a loose module": ("state.py s1/state.py s2/", ":state s1:state s2:None"),
    "learners with odd names": (
        "app/state.py old/state.py data/state.py",
        "app:state data:state old:state",
    ),
    "a class in a folder named like data": (
        "state.py data/kim/state.py data/lee/state.py",
        ":state data/kim:state data/lee:state",
    ),
    "one loose learner": ("kim_state.py lee/state.py", "kim:state lee:state"),
    "sections": (
        "a/kim/state.py a/lee/state.py a/park/ b/s1/state.py b/s2/",
        "a/kim:state a/lee:state a/park:None b/s1:state b/s2:None",
    ),
    "learners with several folders": (
        "s1/one/state.py s1/two/stream.py s1/misc/ s2/agstate/state.py s2/misc/",
        "s1/one:state s1/two:stream s2/agstate:state",
    ),
    "backups": ("state.py old/state.py tests/state.py .ipynb_checkpoints/state.py", ":state"),
    "versions": ("s1/v1/state.py s1/v2/state.py s2/state.py", "s1:state s2:state"),
    "a package": ("approve.py graph/__init__.py graph/state.py", ":approve"),
    "a lab below another": ("state.py next/stream.py next/minutes.txt", ":state next:stream"),
    "environments": (
        "s1/state.py e/pyvenv.cfg e/lib/state.py c/conda-meta/a c/x/state.py "
        "s2/pyvenv.cfg s2/Lib/stream.py s2/state.py properties/py.typed "
        "properties/grading/specs/state.py",
        "s1:state s2:state",
    ),
    "a learner who handed in only an environment": (
        "s1/state.py s2/e/pyvenv.cfg s2/e/lib/state.py",
        "s1:state s2:None",
    ),
    "decomposed Hangul": ("\u1100\u1161/state.py", "가:state"),
    "Canvas": (
        "kim_1_10_state-1.py lee_LATE_2_11_State.py park_3_12_essay.pdf kim_4_13_state.py state.py",
        ":state kim_1:state kim_4:state lee_2:state park_3:None",
    ),
    "Moodle and Blackboard": (
        "kim_7_assignsubmission_file_state.py hw_lee_attempt_2026-03-02-10-00-00_state.py",
        "hw_lee:state kim_7:state",
    ),
    "names before or after": (
        "2026_김_state.py state_lee.py park_state_report.md",
        "2026_김:state lee:state park:None",
    ),
    "names beside a loose module": (
        "state.py kim_state.py lee_state.py park_state.py",
        ":state kim:state lee:state park:state",
    ),
    "ids that look like Canvas": (
        "s_26_1_state.py s_26_2_state.py s_26_3_state.py",
        "s_26_1:state s_26_2:state s_26_3:state",
    ),
    "roll numbers": ("01_state.py 02_state.py 03_state.py", "01:state 02:state 03:state"),
    "one learner's name": ("kim_state.py", ":state"),
    "one learner's id": ("s017_state.py docs/a.md", "s017:state"),
    "numbered labs": ("01_state.py 02_stream.py", ":state :stream"),
    "not an export": ("state.py IMG_2026_01_02.png graph_state.py state_old.py", ":state"),
}
WITH_LAB = {
    "other labs are left out": ("state/state.py stream/stream.py", "state:state"),
    "only another lab": ("s1/state.py s2/stream.py s2/main.py", "s1:state s2:None"),
    "any name": ("solution.py helpers.py test_it.py", ":state"),
    "any name in a class": (
        "s1/a.py s2/w/b.py s2/docs/a.md s3/ roster.py",
        "s1:state s2/w:state s3:None",
    ),
    "a file for each learner": ("s1.py s2.py", "s1.py:state s2.py:state"),
    "an export": ("kim_1_10_hw.py lee_2_11_hw.py", "kim_1:state lee_2:state"),
}
CASES = [(*case, None) for case in LAYOUTS.values()] + [(*c, "state") for c in WITH_LAB.values()]


@pytest.mark.parametrize(("files", "results", "only"), CASES, ids=[*LAYOUTS, *WITH_LAB])
def test_layout(files, results, only):
    write("up", files.split())
    write(".", {"up.zip": zipped(files.split())})
    for path in ("up", "up.zip"):
        got = [f"{at.removeprefix(path).lstrip('/')}:{lab}" for at, lab in found(path, only=only)]
        assert got == results.split()


def test_the_current_folder_is_graded_without_the_scratch_folder_in_it():
    write(".", ["s1/state.py", "scratch/s2/state.py"])
    assert found(".") == [("s1", "state")]


def test_a_module_takes_what_lies_beside_it_and_wins_over_other_candidates():
    write("my work", ["state.py", "state (1).py", "state_report.md", "helpers.py", "s2/state.py"])
    (upload,) = find("my work/state (1).py")
    assert (upload.submission, upload.lab) == ("my work", "state")
    assert held(upload) == {
        "state.py": "state (1).py",
        "state_report.md": "state_report.md",
        "helpers.py": "helpers.py",
    }
    assert pickle.loads(pickle.dumps(upload)) == upload


def test_a_module_of_any_name_needs_its_lab():
    write("a", ["s1.py", "s2.py", ".hidden"])
    assert "--lab" in find("a/s1.py")[0].problem
    assert "--lab" in find("a")[0].problem
    assert held(find("a/s1.py", only="stream")[0]) == {"stream.py": "s1.py"}
    assert held(find("a/.hidden", only="stream")[0]) == {"stream.py": ".hidden"}
    assert found("a/s1.py", "a/s2.py", only="state") == [("a/s1.py", "state"), ("a/s2.py", "state")]


def test_a_shell_pattern_over_an_export_gives_what_the_folder_gives():
    write("x", ["a_1_2_state.py", "a_1_3_state_report.md", "b_4_5_state.py", "roster.csv"])
    assert find(*Path("x").iterdir()) == find("x") == find("x", "x")
    assert [lab for _, lab in found("x/roster.csv", "x/a_1_3_state_report.md")] == [None, None]


def test_folders_that_read_the_same_are_kept_apart():
    write("c", ["가/state.py", "\u1100\u1161/state.py"])
    assert len(set(found("c"))) == len(list(Path("c").iterdir()))


def test_a_wrong_call_is_a_usage_error():
    with pytest.raises(UsageError, match="nowhere does not exist"):
        find("nowhere")
