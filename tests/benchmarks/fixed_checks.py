"""Eight hand-picked checks of the state lab: what check50 and plain pytest run in the benchmark."""

import importlib
import json
import sys
from pathlib import Path

# Imported once, before check50 forks, as a course that cares for speed would.
import langgraph.graph  # noqa: F401

sys.path.insert(0, "")
QUESTION = {"question": "사과 있나요?"}


def lab():
    return importlib.import_module("state")


def test_answer():
    assert lab().build_graph().invoke(QUESTION)["found"] == 12


def test_overwrite():
    assert lab().overwrite_demo(["a", "b"])["state_after"] == ["b"]


def test_trace():
    assert lab().build_graph().invoke(QUESTION)["trace"] == ["intake", "lookup", "finish"]


def test_sources():
    assert lab().merge_sources(["a"], ["b", "a"]) == ["a", "b"]


def test_peak():
    assert lab().build_graph().invoke(QUESTION)["peak_ms"] == 17


def test_recent():
    assert lab().keep_recent(["a", "b"], ["c", "d"]) == ["b", "c", "d"]


def test_public():
    assert list(lab().build_public().invoke(QUESTION)) == ["answer"]


def test_report():
    assert json.loads(Path("state_report.json").read_text("utf-8"))["used_calls"] == 3
