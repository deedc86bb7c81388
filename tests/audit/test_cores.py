"""The command spreads one graph over the cores, and no report shows it."""

import json
import sys
import tempfile
import textwrap
from collections import Counter
from pathlib import Path

import pytest

from tests.audit.support import graphlaws

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux has scouts"),
    pytest.mark.any_langgraph,
]

APP = """
import json, os, posix, sqlite3, tempfile, threading
from pathlib import Path
from typing_extensions import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    code: str

HOME = os.getpid()

def in_a_fork():
    return os.getpid() != HOME

def log(state):
    with open(os.environ["RUNS"], "a") as runs:
        runs.write(json.dumps([in_a_fork(), state["code"]]) + "\\n")

def check(state):
    return None

def second(state):
    return None

{code}

builder = StateGraph(State).add_edge(START, "n0")
for number, node in enumerate([log, check, second, *[lambda state: None] * 9]):
    builder.add_node(f"n{{number}}", node)
    if number:
        builder.add_edge(f"n{{number - 1}}", f"n{{number}}")
graph = builder.compile()
"""

NATIVE_THREAD = """
    import _thread, ctypes

    def work(named):
        ctypes.CDLL(None).prctl(15, b"tokio-worker", 0, 0, 0)  # PR_SET_NAME
        named.set()
        threading.Event().wait()

    _thread.start_new_thread(work, (named := threading.Event(),))
    named.wait()
"""


class Audit:
    """`here` and `elsewhere` count the inputs that ran in the audit's process and in its forks."""

    def __init__(self, code="", *options):
        Path("app.py").write_text(APP.format(code=textwrap.dedent(code)))
        # An audit lets writes through to shared memory.
        with tempfile.NamedTemporaryFile("r", dir="/dev/shm") as runs:
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("RUNS", runs.name)
                done = graphlaws("audit", "app.py:graph", "--seed=1", "--format=json", *options)
            logged = list(map(json.loads, runs))
        self.report, [self.result] = done.stdout, json.loads(done.stdout)["results"]
        self.here = Counter(code for forked, code in logged if not forked)
        self.elsewhere = Counter(code for forked, code in logged if forked)

    @property
    def scouted(self):
        return [code for code in self.elsewhere if code not in self.here]

    @property
    def failures(self):
        return [each for each in self.result["findings"] if each["severity"] != "note"]

    @property
    def is_whole(self):
        counts = self.result["examples"], self.result["finished"]
        return self.result["verdict"] == "passed" and counts == (100, 100)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_what_only_a_scout_has_met_is_found_with_any_number_of_jobs(monkeypatch):
    code = """
        def check(state):
            return {"cdoe": 1} if json.dumps(state["code"]) == os.environ["RARE"] else None
    """
    monkeypatch.setenv("RARE", "none")
    sound = Audit(code)
    assert sound.is_whole and len(sound.scouted) > 30
    monkeypatch.setenv("RARE", json.dumps(rare := sound.scouted[-1]))
    alone, spread = Audit(code, "--jobs=1"), Audit(code, "--jobs=3")
    assert [(each["law"], each["input"]) for each in spread.failures] == [
        ("keys-declared", {"code": rare})
    ]
    assert alone.report == spread.report


def test_a_rule_that_only_a_scout_has_tried_counts_as_tried():
    Path("rules.py").write_text(
        textwrap.dedent("""
            import json, os
            from hypothesis import assume
            from properties import rule

            @rule
            def rare_input_is_kept(history):
                assume(json.dumps(history.turns[0].input["code"]) == os.environ["RARE"])
        """)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RARE", "none")
        never = Audit("", "--rules=rules.py")
        assert never.result["untried"] == ["rare_input_is_kept"]
        patch.setenv("RARE", json.dumps(never.scouted[-1]))
        assert Audit("", "--rules=rules.py").is_whole


def test_findings_are_shrunk_side_by_side():
    audit = Audit(
        """
        def check(state):
            return {"cdoe": 1} if len(set(state["code"])) > 1 else None

        def second(state):
            return {"coed": 1} if len(set(state["code"])) > 2 else None
        """,
        "--examples=30",
    )
    smallest = [each["input"]["code"] for each in audit.failures]
    assert sorted(map(len, smallest)) == [2, 3] and set("".join(smallest)) <= set("012abc")
    assert all(code in audit.elsewhere for code in smallest)


@pytest.mark.parametrize(
    "mishap", ["return {'cdoe': 1}", "posix._exit(3)", "threading.Event().wait()"]
)
def test_what_goes_wrong_only_in_a_fork_is_no_finding_and_costs_no_input(mishap):
    audit = Audit(f"def check(state):\n    if in_a_fork():\n        {mishap}", "--timeout=0.5")
    assert audit.is_whole and audit.elsewhere and not audit.scouted


def test_what_a_scout_has_done_when_the_time_to_search_ends_still_counts():
    code = """
        import time

        END_OF_SEARCH = time.monotonic() + 14

        def check(state):
            if in_a_fork():
                threading.Event().wait(END_OF_SEARCH - time.monotonic())
    """
    audit = Audit(code, "--jobs=1", "--max-time=20", "--timeout=20")
    assert audit.result["interrupted"]
    assert (audit.result["examples"], audit.elsewhere.total()) == (31, 1)


def test_each_scout_has_files_and_an_event_loop_of_its_own():
    audit = Audit("""
        Path("from import").write_text("kept")

        async def check(state):
            assert Path("from import").read_text() == "kept"
            Path("from a run").touch(exist_ok=False)
            (mine := Path(tempfile.gettempdir(), "mine")).write_text(str(os.getpid()))

        async def second(state):
            assert Path(tempfile.gettempdir(), "mine").read_text() == str(os.getpid())
            assert Path("from a run").exists()
    """)
    assert audit.is_whole and len(audit.scouted) > 30
    assert [each.name for each in Path().iterdir()] == ["app.py"]


@pytest.mark.parametrize(
    ("code", "options"),
    [
        ("database = sqlite3.connect('shop.db')", []),
        ("threading.Thread(target=threading.Event().wait, daemon=True).start()", []),
        (NATIVE_THREAD, []),
        ("", ["--allow-writes"]),
    ],
)
def test_a_graph_that_a_fork_cannot_copy_stays_in_one_process(code, options):
    audit = Audit(code, *options)
    assert audit.is_whole and not audit.elsewhere
