import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

from properties.grading import grader
from tests.grading.test_blocked import with_mistakes
from tests.manual import blocks
from tests.support import ROOT, edited, in_keep_max, run

pytestmark = [pytest.mark.any_langgraph, pytest.mark.usefixtures("running_pool")]
SCHEMA = json.loads((ROOT / "properties/reports/grades/report.schema.json").read_text("utf-8"))


def test_class_is_written_in_every_format(graphlaws, tmp_path):
    for number in range(8):
        edited(tmp_path / "class" / f"s{number}", "state")
    edited(tmp_path / "class" / "s8", "state", in_keep_max("print('noise')\nreturn object()"))
    (tmp_path / "class" / "s9").mkdir()
    (tmp_path / "class" / "s9" / "essay.pdf").touch()
    files = [f"--output=out/report.{kind}" for kind in ("json", "xml", "csv", "html")]
    ran = graphlaws("grade", "class", "--steps", "5", "--examples", "5", *files)
    report = json.loads(Path("out/report.json").read_text("utf-8"))
    jsonschema.validate(report, SCHEMA)
    assert ran.code == 1 and "Commonest" in ran.out and "Graded 10 of 10" in ran.err
    assert [result["score"] for result in report["results"]] == [1] * 8 + [0, 0]
    assert report["results"][9]["lab"] is None
    assert ElementTree.parse("out/report.xml").getroot().get("failures") == "2"
    assert len(Path("out/report.csv").read_text("utf-8-sig").split("class/s")) == 11
    assert "noise" in Path("out/report.html").read_text("utf-8")


def test_current_folder_is_graded_and_left_alone(graphlaws, tmp_path):
    before = sorted(edited(tmp_path, "resume").iterdir())
    ran = graphlaws("grade", "--format", "json", "--steps", "1-2, 4")
    assert ran.code == 0
    assert [step["step"] for step in json.loads(ran.out)["results"][0]["steps"]] == [1, 2, 4]
    assert sorted(tmp_path.iterdir()) == before


@pytest.mark.usefixtures("light_processes")
def test_learner_reads_a_failure_on_a_terminal_that_is_not_utf8(tmp_path):
    folder = edited(tmp_path / "과제", "state", ("개입니다", "개"))
    ran = run("grade", folder, "--steps", "1", env={"PYTHONIOENCODING": "ascii"})
    assert ran.returncode == 1
    assert b"The update of finish is wrong" in ran.stdout and not ran.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "nowhere"),
        (["--lab", "nope"], "no lab 'nope'"),
        (["--steps", "4-1"], "--steps takes"),
        (["--steps", "one"], "--steps takes"),
        (["--steps", "7"], "resume has steps 1-4"),
        (["--output", "."], "is a folder"),
        (["--output", "resume.py/a.json"], "Cannot make the folder"),
        (["--output", "a.pdf"], "--format"),
        (["--jobs", "0"], "jobs"),
    ],
)
def test_wrong_call_exits_2_and_names_the_cause(arguments, message, graphlaws, tmp_path):
    edited(tmp_path, "resume")
    ran = graphlaws("grade", *arguments)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err


def test_results_are_not_lost_with_a_file_that_cannot_be_written(graphlaws, tmp_path):
    edited(tmp_path, "resume")
    Path("lost.json").symlink_to("nowhere/at/all")
    ran = graphlaws("grade", "--steps", "1", "--output", "lost.json", "--output", "kept.csv")
    assert ran.code == 2 and "Cannot write lost.json" in ran.err
    assert "Score: 1/1" in ran.out and Path("kept.csv").exists()


def test_checkers_own_crash_is_no_verdict(graphlaws, monkeypatch):
    monkeypatch.setattr(grader, "collect", None)
    assert graphlaws("grade").code == 2


def test_command_speaks_korean_but_for_ids_keys_and_statuses(graphlaws, monkeypatch, tmp_path):
    with_mistakes(tmp_path, "resume", "threads_in_global")
    monkeypatch.setenv("LANGUAGE", "ko")
    ran = graphlaws("grade", "work", "--steps=4", "--output=marks.json", "--feedback=pages")
    assert "4단계: 두 번째 프로세스는 보내지 않는다" in ran.out
    [step] = json.loads(Path("marks.json").read_bytes())["results"][0]["steps"]
    [failure] = step["failures"]
    assert step["status"] == "failed"
    assert failure["property"] == "resume.second_process_sends_nothing"
    assert "1통 보냈습니다" in failure["message"] and "새 프로세스" in failure["hint"]
    page = Path("pages/work.html").read_text("utf-8")
    assert '<html lang="ko">' in page and "<dt>힌트</dt>" in page and "언어 모델" in page


def test_labs_lists_steps_names_and_properties(graphlaws):
    assert "approve  8 steps" in graphlaws("labs").out
    listing = graphlaws("labs", "state").out
    assert "Needs CATALOG, build_graph, merge_sources" in listing
    assert "(state.sources_keep_first_seen_order)" in listing
    assert graphlaws("--version").out.startswith("graphlaws 0.")


def run_autograder(home):
    _, recipe = blocks("platforms.md", "bash")
    (home / "venv").symlink_to(sys.prefix)
    return subprocess.run(["bash", "-c", recipe.replace("/autograder", str(home))]).returncode


@pytest.mark.usefixtures("light_processes")
def test_gradescope_recipe_in_the_docs_works(tmp_path):
    edited(tmp_path / "submission", "approve", ("approve_report.md", None, None))
    assert run_autograder(tmp_path) == 0
    results = json.loads((tmp_path / "results" / "results.json").read_text("utf-8"))
    assert results["score"] == 7 and len(results["tests"]) == 8


@pytest.mark.usefixtures("light_processes")
def test_gradescope_recipe_leaves_no_score_from_an_earlier_run(tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "results" / "results.json").write_text('{"score": 8}')
    assert run_autograder(tmp_path) != 0
    assert not (tmp_path / "results" / "results.json").exists()
