import pytest

from properties import UsageError
from properties.grading.results import Learner
from properties.reports.grades import feedback, render
from properties.reports.grades.explain import INTERRUPTED
from tests.reports.samples import CRASH, report, result, step

pytestmark = pytest.mark.any_langgraph


def handed(platform, name, id, *steps, home=None, **more):
    learner = Learner(platform, name, id, None)
    return result(f"c/{id}", *steps or [step(1)], learner=learner, home=home or f"c/{id}", **more)


def lines(format, *results, **more):
    return render(report(*results, **more), format).removeprefix("\ufeff").splitlines()


def test_canvas_gets_a_column_for_each_lab_and_only_its_own_ids():
    assert lines(
        "canvas",
        handed("Canvas", "=a", "1"),
        handed("Canvas", "=a", "1", home="d/1", lab="resume"),
        handed("Canvas", None, "2abcd"),
        handed("Moodle", "b", "3", lab="resume"),
    ) == [
        "Student,ID,SIS User ID,SIS Login ID,Section,state,resume",
        "'=a,1,,,,1,1",
        "c/2abcd,,,,,1,",
        "b,,,,,,1",
    ]


def test_moodle_gets_the_sum_where_it_is_whole():
    results = [handed("Moodle", "A B", "1", lab=lab) for lab in ("state", "resume")]
    results += [
        handed("Moodle", "C", "2"),
        handed("Moodle", "C", "2", step(1, "error", CRASH), lab="resume"),
    ]
    assert lines("moodle", *results) == [
        "Identifier,Full name,Grade,Last modified (grade)",
        "Participant 1,A B,2,",
        "Participant 2,C,,",
    ]
    assert lines("moodle", *results, interrupted=True)[1] == "Participant 1,A B,,"


def test_canvas_is_not_told_to_erase_a_mark_that_could_not_be_given():
    results = [handed("Canvas", "a", "1", lab=lab) for lab in ("state", "resume")]
    results += [handed("Canvas", "b", "2", step(1, "error", CRASH)), handed("Canvas", "c", "3")]
    assert lines("canvas", *results)[1:] == ["a,1,,,,1,1", "c,3,,,,1,"]
    assert lines("canvas", *results, interrupted=True)[1:] == [f"{INTERRUPTED},,,,,,"]


def test_every_identifier_for_moodle_ends_in_a_number():
    assert lines("moodle", result("c/loose", step(1)), interrupted=True)[1:] == [
        "Participant 0,c/loose,1,",
        f"Participant 0,{INTERRUPTED},,",
    ]


def test_one_learner_in_two_exports_is_not_marked_twice():
    with pytest.raises(UsageError, match="one learner's"):
        lines("moodle", handed("Moodle", "A", "1"), handed("Moodle", "A", "1", home="d/1"))


def test_each_learner_has_one_page_with_a_safe_name_of_its_own():
    homes = ["a/Kim", "b/kim", "b/kim", "c/..", "d/x:y?.zip"]
    pages = feedback.pages(report(*(result(home, step(1), home=home) for home in homes)))
    assert [name for name, _ in pages] == ["Kim.html", "kim.2.html", "feedback.html", "x_y.html"]
