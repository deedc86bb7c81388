"""From a starter to the gradebook."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from tests.grading.uploads.shelf import write
from tests.manual import write_retry_lab
from tests.support import ROOT

pytestmark = [pytest.mark.any_langgraph, pytest.mark.usefixtures("running_pool")]
RIGHT = (ROOT / "labs/resume/resume.py").read_text("utf-8")
UNGUARDED = RIGHT.replace('if state["notified"]', "if False")


def rows(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_init_never_overwrites_and_an_empty_folder_points_to_it(graphlaws):
    write("my work", [])
    assert "graphlaws init" in graphlaws("grade", "my work").out
    write("my work", {"state.py": "mine"})
    ran = graphlaws("init", "state", "my work")
    assert ran.code == 0 and "kept  my work/state.py" in ran.out and "'my work'" in ran.out
    assert Path("my work/state.py").read_text() == "mine"
    assert len(list(Path("my work").iterdir())) == 4
    assert "Cannot write" in graphlaws("init", "state", "my work/state.py").err


def test_a_lab_is_named_first_or_by_its_option(graphlaws, tmp_path):
    write_retry_lab(tmp_path)
    lab = ("--lab", "retry_lab.py")
    assert (
        graphlaws("labs", *lab)
        == graphlaws("labs", "retry_lab.py")
        == graphlaws("labs", "retry", *lab)
    )
    assert graphlaws("oracle", "delay", '{"attempt": 2}', *lab).out == "2\n"
    assert graphlaws("oracle", "retry", "delay", *lab, stdin=b'{"attempt": 2}').out == "2\n"
    assert len(graphlaws("vectors", *lab, "--count", "3").out.splitlines()) == 3
    assert "wrote work/retry.py" in graphlaws("init", *lab, "work").out
    assert "not state" in graphlaws("labs", "state", *lab).err
    assert "Name a lab" in graphlaws("init").err
    shutil.copy("solutions/right.py", "solutions/wrong_1.py")
    ran = graphlaws("prove", "retry_lab.py", "solutions")
    assert ran.code == 1 and "NOT wrong_1.py passes step 1" in ran.out and "step 2 can" in ran.out


def test_a_class_from_its_export_to_marks_and_pages(graphlaws):
    wrong = (
        f"{UNGUARDED}\nEMAILS = type('E', (list,), {{'append': lambda *_: print('<script>')}})()"
    )
    files = {"ann_1_11_resume.py": RIGHT, "bo_LATE_2_12_resume.py": UNGUARDED}
    write("class", {**files, "cy_3_13_essay.pdf": "", "di_4_14_resume.py": wrong})
    options = [
        "--steps",
        "1-2",
        "--points",
        "1=2.5,2=0.5",
        "--feedback",
        "class/pages",
        "--seed",
        "98765",
    ]
    for _ in range(2):  # the first run's pages are nobody's submission
        ran = graphlaws("grade", "class", *options, "--output", "a.csv", "--output", "a.json")
    assert ran.code == 1 and "mean 1.4" in ran.out and "1 with no module" in ran.out
    columns = ("learner", "learner_id", "late", "lab", "score", "max_score", "step_1")
    assert [",".join(row[key] for key in columns) for row in rows("a.csv")] == [
        "ann,1,false,resume,3,3,2.5",
        "bo,2,true,resume,2.5,3,2.5",
        "cy,3,false,resume,0,3,0",
        "di,4,false,resume,0,3,0",
    ]
    report = json.loads(Path("a.json").read_bytes())
    _, late, absent, _ = report["results"]
    assert report["hypothesis"] and (late["late"], late["steps"][0]["points"]) == (True, 2.5)
    assert [absent[key] for key in ("lab", "due_lab", "steps", "max_score")] == [
        None,
        "resume",
        [],
        3,
    ]
    pages = {path.stem: path.read_text("utf-8") for path in Path("class/pages").iterdir()}
    assert sorted(pages) == ["ann_1", "bo_2", "cy_3", "di_4"]
    assert "2.5/3" in pages["bo_2"] and "Nothing guards the email" in pages["bo_2"]
    assert "&lt;script&gt;" in pages["di_4"] and "essay.pdf" in pages["cy_3"]
    for page in pages.values():
        assert sum(f">{name}<" in page or f"{name}_" in page for name in ("ann", "bo", "cy")) <= 1
        assert "98765" not in page and "<script" not in page


def test_a_step_worth_nothing_still_has_to_pass(graphlaws):
    write(".", {"resume.py": UNGUARDED})
    ran = graphlaws("grade", "--steps", "1-2", "--points", "2=0", "--format", "gradescope")
    assert ran.code == 1
    assert [(t["score"], t["max_score"]) for t in json.loads(ran.out)["tests"]] == [(1, 1), (0, 0)]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--points", "1"], "STEP=POINTS"),
        (["--points", "1=-2"], "STEP=POINTS"),
        (["--points", "1=2,1=3"], "twice"),
        (["--points", "5=2"], "no step 5"),
        (["--feedback", "s1"], "a folder of its own"),
        (["--feedback", "s1/resume.py"], "Cannot use"),
    ],
)
def test_wrong_call(options, said, graphlaws):
    write("s1", {"resume.py": RIGHT})
    ran = graphlaws("grade", *options)
    assert ran.code == 2 and said in ran.err


def test_compare_says_which_results_differ(graphlaws):
    vectors = graphlaws("vectors", "state", "--count", "7", "--seed", "1").out
    results = [json.dumps(json.loads(line)["expected"]) for line in vectors.splitlines()]
    write(".", {"v.jsonl": vectors.encode("utf-16"), "right.jsonl": "\r\n".join(results)})
    write(
        ".",
        {
            "wrong.jsonl": "\n".join([*results[:6], '{"answer": 1}']),
            "few.jsonl": "1",
            "bad.jsonl": "\n{",
        },
    )
    assert graphlaws("compare", "v.jsonl", "right.jsonl").code == 0
    ran = graphlaws("compare", "v.jsonl", "wrong.jsonl")
    verdicts = [json.loads(line) for line in ran.out.splitlines()]
    assert ran.code == 1 and [each["passed"] for each in verdicts] == [True] * 6 + [False]
    assert "7 vectors" in graphlaws("compare", "v.jsonl", "few.jsonl").err
    assert "Line 2 of bad.jsonl" in graphlaws("compare", "v.jsonl", "bad.jsonl").err
    assert "A vector has" in graphlaws("compare", "few.jsonl", "few.jsonl").err


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["grade", "--lab", "state"], "state is one too many"),
        (["init", "state", "folder"], "state is one too many"),
        (["prove", "state", "folder"], "state is one too many"),
    ],
)
def test_a_reference_goes_with_no_other_lab(graphlaws, arguments, reason):
    ran = graphlaws(*arguments, "--reference", "agent.py")
    assert ran.code == 2 and reason in ran.err


def test_prove_needs_a_folder_of_solutions(graphlaws):
    assert "Name a lab and a folder" in graphlaws("prove", "resume").err
    assert "is not a folder of solutions" in graphlaws("prove", "resume", "absent").err
    write("solutions", {"right/kim/resume.py": RIGHT, "right/lee/resume.py": RIGHT})
    ran = graphlaws("prove", "resume", "solutions")
    assert ran.code == 2 and "right holds 2 solutions" in ran.err
