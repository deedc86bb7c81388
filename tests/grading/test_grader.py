"""What decides a verdict, and what must not."""

import shutil
import unicodedata
import zipfile

import pytest

from properties.grading import grader
from properties.grading.plan import Plan
from properties.isolation.jobs import Bug
from tests.support import at_import, edited, grade, in_keep_max, statuses

pytestmark = pytest.mark.any_langgraph


def resave(path, encoding="utf-8", form="NFC", newline="\n"):
    text = unicodedata.normalize(form, path.read_text("utf-8"))
    path.write_bytes(text.replace("\n", newline).encode(encoding))


@pytest.mark.parametrize(
    "saved",
    [{"encoding": "cp949"}, {"encoding": "utf-16"}, {"encoding": "utf-8-sig"}, {"form": "NFD"}],
    ids=str,
)
def test_files_as_people_save_them_get_the_same_marks(saved, grading_pool, tmp_path):
    reads_minutes = "REDUCERS = {", 'open("minutes.txt", encoding="utf-8").read()\nREDUCERS = {'
    folder = edited(tmp_path / "김 학생", "stream", reads_minutes)
    for path in folder.iterdir():
        if path.suffix != ".py" or saved.get("encoding", "utf-8").startswith("utf-8"):
            resave(path, newline="\r\n", **saved)
    (folder / "stream.py").rename(folder / "Stream (1).py")
    assert grade(grading_pool, folder, steps={6, 8}).passed


def test_module_may_read_its_minutes_in_their_own_encoding(grading_pool, tmp_path):
    reads_minutes = "REDUCERS = {", 'open("minutes.txt", encoding="utf-16").read()\nREDUCERS = {'
    folder = edited(tmp_path / "work", "stream", reads_minutes)
    resave(folder / "minutes.txt", "utf-16")
    assert grade(grading_pool, folder, steps={8}).passed


@pytest.mark.parametrize("encoding", ["cp949", "utf-16"])
def test_source_that_python_cannot_decode_is_named(encoding, grading_pool, tmp_path):
    folder = edited(tmp_path / "work", "state")
    resave(folder / "state.py", encoding)
    assert "cannot decode state.py" in grade(grading_pool, folder, steps={1}).reason


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[]", "not hold a JSON object"),
        (b"{", "not valid JSON"),
        (b"\x80\xff\0", "state_report.json is not text in UTF-8"),
    ],
)
def test_broken_report_is_named(content, message, grading_pool, tmp_path):
    folder = edited(tmp_path / "work", "state")
    (folder / "state_report.json").write_bytes(content)
    assert message in grade(grading_pool, folder, steps={8}).first_failure.message


def test_zip_is_graded(grading_pool, tmp_path):
    with zipfile.ZipFile(tmp_path / "work.zip", "w") as archive:
        for path in edited(tmp_path / "source", "state").iterdir():
            archive.write(path, f"과제/{path.name}")
    assert grade(grading_pool, tmp_path / "work.zip", steps={8}).passed


def test_two_candidates_fail_every_step_for_one_reason(grading_pool, tmp_path):
    folder = edited(tmp_path / "work", "state")
    (folder / "state (1).py").write_text("CATALOG = {}")
    result = grade(grading_pool, folder)
    assert statuses(result) == "f" * 8
    assert "state (1).py" in result.reason


def test_learners_files_are_not_changed_though_the_import_rewrites_one(grading_pool, tmp_path):
    rewrite = (
        "import pathlib\npathlib.Path(__file__).with_name('state_report.json').write_text('{}')"
    )
    folder = edited(tmp_path / "work", "state", at_import(rewrite))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert not grade(grading_pool, folder, steps={8}).passed
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_failure_that_never_repeats_is_advice(grading_pool, tmp_path):
    once = f"import os\nif not os.path.exists({str(tmp_path / 'once')!r}):\n"
    once += f"    os.mkdir({str(tmp_path / 'once')!r})\n    return -1"
    result = grade(grading_pool, edited(tmp_path / "work", "state", in_keep_max(once)), steps={5})
    assert result.passed
    assert "failed once and not again" in result.advice[0]


def test_globals_of_a_helper_do_not_outlive_an_example(grading_pool, tmp_path):
    guard = '    if state["notified"]:', "    import helper\n    if helper.sent():"
    folder = edited(tmp_path / "work", "resume", guard)
    (folder / "helper.py").write_text("import itertools\nsent = itertools.count().__next__\n")
    assert statuses(grade(grading_pool, folder)) == "ppff"


def test_module_that_imports_only_once_fails_and_says_so(grading_pool, tmp_path):
    once = at_import(f"import os\nos.mkdir({str(tmp_path / 'once')!r})")
    folder = edited(tmp_path / "work", "state", once, in_keep_max("return 0"))
    assert "FileExistsError" in grade(grading_pool, folder, steps={5}).first_failure.message


def test_failure_has_the_prints_and_the_line_of_the_last_input(grading_pool, tmp_path):
    folder = edited(tmp_path / "work", "state", in_keep_max("print('보는 중', old)\n1 / 0"))
    failure = grade(grading_pool, folder, steps={5}).first_failure
    line = (folder / "state.py").read_text("utf-8").split("\n").index("        1 / 0") + 1
    assert failure.input == {"old": 0, "new": 10}
    assert (failure.output, failure.location) == ("보는 중 0\n", f"state.py:{line}")


def test_seed_gives_the_same_result_alone_and_in_a_class(grading_pool, tmp_path):
    unordered = "list(dict.fromkeys([*(old or []), *new]))", "list({*(old or []), *new})"
    alone = edited(tmp_path / "class" / "b", "state", unordered)
    shutil.copytree(edited(tmp_path / "class" / "a", "state"), tmp_path / "class" / "c")
    plan = Plan(seed=11, steps={4})
    batch = grader.grade(
        grader.collect([alone.parent], tmp_path / "zips", plan), plan, grading_pool
    )
    assert grade(grading_pool, alone, seed=11, steps={4}) in list(batch)


def test_checkers_own_fault_withholds_the_score(tmp_path):
    class BrokenPool:
        def run(self, jobs):
            return ((job, Bug("Traceback")) for job in jobs)

    result = grade(BrokenPool(), edited(tmp_path / "work", "resume"))
    assert (statuses(result), result.score, result.passed) == ("eeee", None, False)


ASYNC = """
import asyncio

def run_values(text):
    async def gather():
        return [event async for event in build_graph().astream(start(text), stream_mode="values")]
    return asyncio.run(gather())

def run_updates(text):
    return build_graph().invoke(start(text), stream_mode="updates")

def compare_invoke(text):
    values, updates = run_values(text), run_updates(text)
    same = values[-1] == asyncio.run(build_graph().ainvoke(start(text)))
    counts = {"values_events": len(values), "updates_events": len(updates)}
    return {"same": same, "first_node": next(iter(updates[0])), **counts}
"""


def test_any_way_of_running_a_graph_counts(grading_pool, tmp_path):
    folder = edited(tmp_path / "work", "stream")
    with (folder / "stream.py").open("a", encoding="utf-8") as module:
        module.write(ASYNC)
    assert statuses(grade(grading_pool, folder, steps={1, 2, 7})) == "ppp"


def test_reducer_may_return_a_tuple_without_taking_one(grading_pool, tmp_path):
    edit = "[*old, *new][-RECENT_KEEP:]", "tuple((list(old) + new)[-RECENT_KEEP:])"
    assert grade(grading_pool, edited(tmp_path / "work", "state", edit), steps={6}).passed


def test_waiting_case_need_not_store_its_blanks(grading_pool, tmp_path):
    edits = [
        ('decision="", outcome="", paid=-1, trace=[])', 'decision="")'),
        ('snapshot.values["outcome"]', 'snapshot.values.get("outcome", "")'),
        ('snapshot.values["paid"]', 'snapshot.values.get("paid", -1)'),
    ]
    assert grade(grading_pool, edited(tmp_path / "work", "approve", *edits), steps={3, 4}).passed
