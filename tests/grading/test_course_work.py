"""What surrounds the mark: starters, the course's own files, excerpts, and a class's likenesses."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from langgraph.types import Command

from properties import UsageError, assert_vector, oracle_vectors
from properties.authoring import starter
from properties.compat import pytest_arguments
from properties.grading import grader
from properties.grading.likeness import fingerprint
from properties.grading.plan import Plan
from properties.grading.registry import LABS
from properties.language import speaking
from properties.reports.grades import feedback, render
from properties.reports.grades.summary import summarise
from tests.grading.test_blocked import with_mistakes
from tests.grading.test_notebooks import RESUME, cells
from tests.reports import samples
from tests.support import COMMAND, edited, grade, run, statuses

pytestmark = pytest.mark.any_langgraph


def collected(folder, **options):
    return grader.collect([folder], folder.parent / "zips", Plan(**options))


@pytest.mark.parametrize(("name", "language"), [("resume", "en"), ("Untitled3", "ko")])
def test_notebook_wins_over_the_untouched_starter(name, language, grading_pool, tmp_path):
    with speaking(language):
        starter.write(LABS["resume"], tmp_path / "work")
    module = tmp_path / "work" / "resume.py"
    module.write_bytes(module.read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "work" / f"{name}.ipynb").write_text(cells(RESUME), "utf-8")
    assert grade(grading_pool, tmp_path / "work", steps={1}).passed
    module.write_bytes(module.read_bytes() + b"begun = True\n")
    assert collected(tmp_path / "work")[0].files["resume.py"] == module


def test_report_that_a_notebook_writes_wins_over_the_starters(tmp_path):
    starter.write(LABS["state"], tmp_path / "work")
    notebook = cells("x = 1", "%%writefile state_report.md\nmine")
    (tmp_path / "work" / "state.ipynb").write_text(notebook, "utf-8")
    [upload] = collected(tmp_path / "work")
    assert upload.files["state_report.md"].read_text() == "mine\n"


def test_with_adds_the_courses_files_in_place_of_the_learners(grading_pool, tmp_path):
    uses = "EMAILS: list[str] = []", "from mail import EMAILS\nfrom shared.texts import SUBJECT"
    folder = edited(tmp_path / "work", "resume", uses)
    (folder / "mail.py").write_text("raise ImportError('an old copy')")
    (folder / "shared").write_text("a file where the course has a folder")
    (tmp_path / "course" / "shared").mkdir(parents=True)
    (tmp_path / "course" / "mail.py").write_text("EMAILS = []")
    (tmp_path / "course" / "shared" / "texts.py").write_text("SUBJECT = 'hello'")
    assert grade(grading_pool, folder, steps={1}, helpers=tmp_path / "course").passed


@pytest.mark.parametrize(
    ("files", "words"),
    [(None, "not a folder"), ([], "holds no files"), (["Resume.py"], "in place of each learner")],
)
def test_with_refuses_a_folder_that_cannot_be_meant(files, words, tmp_path):
    if files is not None:
        (tmp_path / "course").mkdir()
        for name in files:
            (tmp_path / "course" / name).touch()
    with pytest.raises(UsageError, match=words):
        collected(edited(tmp_path / "work", "resume"), helpers=tmp_path / "course")


def test_page_shows_the_learners_own_lines_as_text(grading_pool, tmp_path):
    edit = "return max(old, new)", "return min(old, new)  # <b>"
    result = grade(grading_pool, edited(tmp_path / "work", "state", edit), steps={5})
    lines = result.first_failure.excerpt.split("\n")
    assert lines[0].startswith(">  21  def keep_max(")
    assert lines[2:] == ["   23      return min(old, new)  # <b>"]
    [(_, page)] = feedback.pages(samples.report(result))
    assert "return min(old, new)  # &lt;b&gt;" in page


def test_lines_of_a_notebook_are_numbered_within_their_cell(grading_pool, tmp_path):
    (tmp_path / "work").mkdir()
    notebook = cells(RESUME, "def notify(state):\n    x = 1\n    return x / 0")
    (tmp_path / "work" / "resume.ipynb").write_text(notebook, "utf-8")
    excerpt = grade(grading_pool, tmp_path / "work", steps={1}).first_failure.excerpt
    assert excerpt == "    1  def notify(state):\n    2      x = 1\n>   3      return x / 0"


def test_locale_that_cannot_encode_a_name_loses_no_page(tmp_path, light_processes):
    edited(tmp_path / "class" / "김하나", "resume")
    edited(tmp_path / "class" / "lee", "resume")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    ran = run("grade", "class", "--steps=1", "--feedback=pages", cwd=tmp_path, env=ascii_only)
    assert ran.returncode == 0, ran.stderr
    assert {path.name for path in (tmp_path / "pages").iterdir()} == {"김하나.html", "lee.html"}


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_watch_grades_again_on_a_save_and_not_on_its_own_report(tmp_path, light_processes):
    folder = with_mistakes(tmp_path, "resume", "flag_never_written")
    command = [*COMMAND, "grade", "--watch", "--steps=1", "--lang=en", "--output=marks.json"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=folder, text=True, encoding="utf-8", **streams) as watching:
        try:
            rounds = (line for line in watching.stdout if line.startswith(("Score", "Waiting")))
            assert [next(rounds)[:10], next(rounds)[:7]] == ["Score: 0/1", "Waiting"]
            (folder / "resume.py").write_text(RESUME, "utf-8")
            assert [next(rounds)[:10], next(rounds)[:7]] == ["Score: 1/1", "Waiting"]
        finally:
            watching.send_signal(signal.SIGINT)
        assert list(rounds) == []
    assert watching.returncode == 130
    assert json.loads((folder / "marks.json").read_bytes())["results"][0]["passed"]


def pytest_in(folder, *options):
    """With the plugin of this checkout, since the installed one is a copy."""
    command = [sys.executable, "-m", "pytest", "-m", "properties", "-p", "no:cacheprovider"]
    plugin = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    plugin["PYTEST_PLUGINS"] = f"{pytest_arguments.__name__},_hypothesis_pytestplugin"
    ran = subprocess.run(
        [*command, *options], cwd=folder, env=os.environ | plugin, capture_output=True
    )
    return ran.returncode, ran.stdout.decode()


def test_pytest_needs_no_flag_in_a_learners_folder(tmp_path, light_processes):
    assert tuple(LABS) == pytest_arguments.LABS
    folder = with_mistakes(tmp_path, "resume", "no_guard")
    code, out = pytest_in(folder, "-k", "step1 or step2", "--lang", "ko")
    assert code == 1 and "1 failed, 3 passed" in out and "중복 발송을 막는 것이 없습니다" in out


def test_pytest_leaves_a_project_with_its_own_marker_alone(tmp_path, light_processes):
    (tmp_path / "state.py").touch()
    (tmp_path / "test_own.py").write_text("import pytest\n@pytest.mark.properties\ndef test(): ...")
    code, out = pytest_in(tmp_path)
    assert code == 0 and "1 passed" in out


def test_vector_of_a_node_accepts_a_command():
    vector = next(vector for vector in oracle_vectors("state") if vector["call"] == "node")
    assert_vector(vector, Command(goto="lookup", update=vector["expected"]))
    with pytest.raises(AssertionError, match="peak_ms"):
        assert_vector(vector, Command(goto="lookup", update=vector["expected"] | {"peak_ms": 0}))
    with pytest.raises(AssertionError):
        assert_vector(vector | {"call": "function"}, Command(update=vector["expected"]))


def test_class_is_grouped_by_what_the_code_does(grading_pool, tmp_path):
    """The first two have one mistake in other words, and the rest others with the same hint."""
    start = 'name in state["question"]', 'state["question"].startswith(name)'
    edited(tmp_path / "class" / "a", "state", start)
    renamed = '"사과": 12, "배": 0, "포도": 7', '"pear": 12, "fig": 0, "plum": 7'
    edited(
        tmp_path / "class" / "b", "state", (start[0], 'state["question"].find(name) == 0'), renamed
    )
    edited(tmp_path / "class" / "c", "state", (start[0], 'state["question"].find(name) > 0'))
    edited(tmp_path / "class" / "d", "state", (start[0], 'name in state["question"].split()'))
    plan = Plan(steps={1}, is_class=True)
    results = sorted(
        grader.grade(collected(tmp_path / "class"), plan, grading_pool), key=lambda r: r.submission
    )
    assert {statuses(result) for result in results} == {"f"}
    assert len({result.first_failure.hint for result in results}) == 1
    [summary] = summarise(results)
    assert [[name[-1] for name in row.submissions] for row in summary.mistakes] == [
        ["a", "b"],
        ["c"],
        ["d"],
    ]
    assert "## 무엇을 상태에 두었나" in render(samples.report(*results), "html")


@pytest.mark.parametrize(
    ("other", "alike"),
    [
        (
            b'def total(xs):\n  """Adds."""\n  t = 0  # start\n  for x in xs: t += x\n  return t',
            True,
        ),
        (b"def add(items):\n  n = 1\n  for item in items: n += item\n  return n", False),
        (b"def add(items):\n  n = 0\n  for item in items: n += item\n  return items", False),
        (b"def add(", False),
    ],
)
def test_fingerprint_ignores_names_and_comments_and_nothing_else(other, alike):
    own = b"def add(items):\n    n = 0\n    for item in items:\n        n += item\n    return n\n"
    assert (fingerprint([own]) == fingerprint([other])) == alike
    assert fingerprint([b"x = min(1, 2)"]) != fingerprint([b"x = max(1, 2)"])


def test_same_submissions_are_told_to_the_teacher_alone(grading_pool, tmp_path):
    edited(tmp_path / "class" / "kim", "resume")
    edited(tmp_path / "class" / "lee", "resume", ("# A crash here", "# Stopping here"))
    edited(tmp_path / "class" / "park", "resume", ('"skipped"', '"done"'))
    for name in ("idle", "absent"):
        starter.write(LABS["resume"], tmp_path / "class" / name)
    plan = Plan(steps={1}, is_class=True)
    results = list(grader.grade(collected(tmp_path / "class"), plan, grading_pool))
    [group] = summarise(results)[0].alike
    assert sorted(name.rpartition("/")[2] for name in group) == ["kim", "lee"]
    report = samples.report(*results)
    for format in ("text", "html"):
        assert "The same code but for names and comments" in render(report, format)
    assert "lee" not in dict(feedback.pages(report))["kim.html"]


def test_written_report_stays_text_on_the_class_page():
    result = replace(samples.right(), written_reports=(("state_report.md", samples.HOSTILE),))
    page = render(samples.report(result), "html")
    assert "&lt;script&gt;window.ran" in page and "<script>window.ran" not in page
